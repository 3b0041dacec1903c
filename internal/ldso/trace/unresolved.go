package trace

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// Unresolved is a symbol, or a version of symbols, that a file needs and the loader could not find.
type Unresolved struct {
	NeededBy string
	Symbol   string // Empty if a whole version is missing.
	Version  string // Such as "GLIBC_2.38" or "libnvJitLink.so.12". Empty for a symbol that has none.
	Provider string // The library that should have it, if the loader says which.
}

func (u Unresolved) String() string {
	switch {
	case u.Symbol == "":
		return fmt.Sprintf("%s needs the version %s, which %s lacks", u.NeededBy, u.Version, u.Provider)
	case u.Version != "":
		return fmt.Sprintf("%s has the undefined symbol %s, version %s", u.NeededBy, u.Symbol, u.Version)
	}
	return fmt.Sprintf("%s has the undefined symbol %s", u.NeededBy, u.Symbol)
}

// errorPatterns are the messages of glibc's elf/dl-lookup.c and dl-version.c. A trace puts "error: ... error: " after
// the file's name. What a program prints has other text before the name, such as "ImportError: ".
var errorPatterns = sync.OnceValue(func() []*regexp.Regexp {
	const after = `: (?:error: [a-z ]+ error: )?`
	return []*regexp.Regexp{
		regexp.MustCompile(`(?P<neededBy>[^:]+)` + after + `undefined symbol: (?P<symbol>[\w$.@]+)(?:, version (?P<version>[\w.+-]+))?`),
		regexp.MustCompile(`(?P<provider>[^:]+)` + after + "version [`'](?P<version>[^']+)' not found \\(required by (?P<neededBy>.+?)\\)(?: \\(\\w+\\))?$"),
		regexp.MustCompile(`(?P<neededBy>[^:]+)` + after + `symbol (?P<symbol>[\w$.@]+),? version (?P<version>\S+) not defined in file (?P<provider>\S+)`),
	}
})

// ParseError reads the loader's message about a missing symbol or version, from a trace or from a program's output.
func ParseError(line string) (Unresolved, bool) {
	if !strings.Contains(line, "symbol") && !strings.Contains(line, "(required by ") {
		return Unresolved{}, false
	}
	for _, pattern := range errorPatterns() {
		match := pattern.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		group := func(name string) string {
			if index := pattern.SubexpIndex(name); index >= 0 {
				return strings.Clone(strings.TrimSpace(match[index]))
			}
			return ""
		}
		return Unresolved{NeededBy: group("neededBy"), Symbol: group("symbol"), Version: group("version"), Provider: group("provider")}, true
	}
	return Unresolved{}, false
}
