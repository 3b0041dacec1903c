// Package pathsearch splits, joins and searches lists of directories such as PATH.
//
// The syntax is a value, so a program on any system can handle the lists of both Unix and Windows.
package pathsearch

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/ospath"
)

// Syntax is the way in which an operating system writes lists, paths and names of variables.
type Syntax uint8

const (
	// Native acts as Windows in a Windows program, and as Unix in any other.
	Native Syntax = iota
	// Unix separates entries with ":", and has no way to quote one.
	Unix
	// Windows separates entries with ";", which double quotes protect. Letter case is ignored.
	Windows
)

// ErrInvalidEntry is matched by the error for an entry that a list cannot hold.
var ErrInvalidEntry = errors.New("cannot be an entry of a path list")

func (s Syntax) paths() ospath.Syntax {
	return ospath.Syntax{Windows: s == Windows || s == Native && runtime.GOOS == "windows"}
}

// Split returns the entries of a list, including empty ones. An empty list has none.
//
// In Windows syntax it removes quotes, and a ";" between two quotes is part of the entry. A stray quote does not join
// the entries after it: a ";" still separates if no closing quote follows, or if an absolute path such as C:\bin
// comes right after it.
func (s Syntax) Split(list string) []string {
	paths := s.paths()
	if list == "" {
		return nil
	}
	if !paths.Windows {
		return strings.Split(list, ":")
	}
	var entries []string
	start, quoted, lastQuote := 0, false, strings.LastIndexByte(list, '"')
	for i := range len(list) {
		switch {
		case list[i] == '"':
			quoted = !quoted
		case list[i] == ';' && (!quoted || i > lastQuote || startsAbsolute(list[i+1:])):
			entries = append(entries, strings.ReplaceAll(list[start:i], `"`, ""))
			start, quoted = i+1, false
		}
	}
	return append(entries, strings.ReplaceAll(list[start:], `"`, ""))
}

// startsAbsolute reports whether text starts with a drive or a share, perhaps after a quote.
func startsAbsolute(text string) bool {
	text = strings.TrimPrefix(text, `"`)
	return ospath.HasDrive(text) || strings.HasPrefix(text, `\\`)
}

// Join returns the list that Split turns back into entries. An entry that would come
// back changed, such as one with ":" in Unix syntax, is an error that matches [ErrInvalidEntry].
func (s Syntax) Join(entries []string) (string, error) {
	separator := ":"
	written := slices.Clone(entries)
	if s.paths().Windows {
		separator = ";"
	}
	for i, entry := range entries {
		if separator == ";" && strings.Contains(entry, ";") {
			written[i] = `"` + entry + `"`
		}
		if entry != "" && !slices.Equal(s.Split(written[i]), entries[i:i+1]) || strings.ContainsRune(entry, 0) {
			return "", fmt.Errorf("%q %w: it would be split or changed; rename it, or use a link to it", entry, ErrInvalidEntry)
		}
	}
	if len(entries) == 1 && entries[0] == "" {
		return "", fmt.Errorf("a single empty string %w: the result would be read as an empty list", ErrInvalidEntry)
	}
	return strings.Join(written, separator), nil
}

// LookupEnv is os.LookupEnv on a list of "NAME=value" strings. The last of several
// settings wins, as in os/exec. In Windows syntax "Path" and "PATH" are one variable.
func (s Syntax) LookupEnv(environ []string, name string) (value string, ok bool) {
	windows := s.paths().Windows
	for _, setting := range slices.Backward(environ) {
		key, value, ok := strings.Cut(setting, "=")
		if ok && (key == name || windows && strings.EqualFold(key, name)) {
			return value, true
		}
	}
	return "", false
}
