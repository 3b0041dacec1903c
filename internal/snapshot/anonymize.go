package snapshot

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/host"
)

// anonymizer replaces the user's home directory and name in a snapshot.
type anonymizer struct {
	anonymizeOptions
	paths    ospath.Syntax
	home     string   // What the home directory becomes.
	homes    []string // The real home directory, with and without links resolved. The longest comes first.
	names    []string // The user's names, to be replaced wherever they occur.
	profiles []string // Under WSL, each NAME of a path like /mnt/c/Users/NAME.
}

type anonymizeOptions struct {
	hideName      bool // Replace the user's name outside the home directory too.
	moveOtherHome bool // If a real /home/user exists, rename it to /home/user-other, so that it stays apart.
}

const plainName = "user"

func newAnonymizer(machine host.Machine, recorded *Snapshot, options anonymizeOptions) anonymizer {
	a := anonymizer{anonymizeOptions: options, paths: host.Paths(machine), home: "/home/" + plainName}
	if a.paths.Windows {
		a.home = `C:\Users\` + plainName
	} else {
		a.profiles = windowsProfiles(recorded)
	}
	names := []string{machine.Getenv("USER"), machine.Getenv("LOGNAME"), machine.Getenv("USERNAME"), machine.Getenv("SUDO_USER")}
	if home := cmp.Or(machine.Getenv(homeVariable(machine)), recorded.home); a.paths.IsAbs(home) {
		resolved, _ := machine.Resolve(home)
		for _, dir := range []string{a.paths.Clean(home), resolved} {
			// A service's home may be a system directory. That identifies nobody, and the search needs its name.
			if a.paths.Dir(dir) != dir && !slices.Contains([]string{"", "/opt", "/usr", "/usr/local"}, dir) {
				a.homes = append(a.homes, dir, strings.ReplaceAll(dir, a.paths.Separator(), "/"))
				names = append(names, a.paths.Base(dir))
			}
		}
	}
	slices.SortStableFunc(a.homes, func(a, b string) int { return len(b) - len(a) })
	if a.hideName {
		identifiesNobody := func(name string) bool { return name == "" || name == "root" || name == plainName }
		a.names = slices.DeleteFunc(append(names, a.profiles...), identifiesNobody)
	}
	return a
}

// text replaces the home directory where a path starts with it, and the user's name,
// in any letter case, where it is not part of a longer word.
func (a anonymizer) text(text string) string {
	isName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-", r) }
	var out strings.Builder
	for i := 0; i < len(text); {
		before, _ := utf8.DecodeLastRuneInString(text[:i])
		// The home directory counts only at the start of a path. That can be right after other text, as in
		// -I/home/ada and in a script's ${CUDA_HOME:-/home/ada}.
		lastTwo := text[max(i-2, 0):i]
		startsPath := !isName(before) || lastTwo == "-I" || lastTwo == "-L" || lastTwo == ":-"
		if length := match(text[i:], a.homes, a.paths.Windows, isName); length > 0 && startsPath {
			out.WriteString(a.home)
			i += length
		} else if length := match(text[i:], []string{a.home}, a.paths.Windows, isName); length > 0 && startsPath && a.moveOtherHome {
			out.WriteString(a.home + "-other")
			i += length
		} else if name := profileAt(text, i); slices.Contains(a.profiles, name) {
			out.WriteString(plainName)
			if number := slices.Index(a.profiles, name) + 1; number > 1 {
				out.WriteString(strconv.Itoa(number))
			}
			i += len(name)
		} else if length := match(text[i:], a.names, true, unicode.IsLetter); length > 0 && !unicode.IsLetter(before) {
			out.WriteString(plainName)
			i += length
		} else {
			out.WriteByte(text[i])
			i++
		}
	}
	return out.String()
}

// profileAt returns the NAME of /mnt/c/Users/NAME or C:\Users\NAME if it starts at text[i].
func profileAt(text string, i int) string {
	const users = "/users/"
	start := i - len(users)
	if start < 2 || text[start] != '/' && text[start] != '\\' {
		return ""
	}
	followsUsers := strings.EqualFold(strings.ReplaceAll(text[start:i], `\`, "/"), users)
	followsDrive := text[start-1] == ':' || text[start-2] == '/' // As in "C:" and "/mnt/c".
	if !followsUsers || !followsDrive {
		return ""
	}
	// Windows allows none of these characters in a name, and " -" starts the next option in a list of flags.
	name, _, _ := strings.Cut(text[i:], " -")
	if end := strings.IndexAny(name, "/\\:;,\""); end >= 0 {
		name = name[:end]
	}
	return name
}

// windowsProfiles returns the Windows users' names in a snapshot. WSL puts their directories on PATH.
func windowsProfiles(s *Snapshot) []string {
	texts := []string{s.cwd}
	for _, setting := range s.environ {
		if record, ok := strings.CutPrefix(setting, undo.Variable+"="); ok {
			undo.MapValues(record, func(_, text string) string {
				texts = append(texts, text)
				return text
			})
		} else {
			texts = append(texts, setting)
		}
	}
	for _, e := range s.entries {
		texts = append(append(texts, e.path, e.target), e.lines...)
	}
	var names []string
	for _, text := range texts {
		for i := range len(text) {
			if name := profileAt(text, i); !slices.Contains([]string{"", "public", "default", "all users"}, strings.ToLower(name)) {
				addNew(&names, name)
			}
		}
	}
	return names
}

// match returns the length of the first of words that text starts with, or 0. A word does not match if continues
// accepts the character after it: with unicode.IsLetter, "ada" matches "ada/bin" but not "adam".
func match(text string, words []string, anyCase bool, continues func(rune) bool) int {
	for _, word := range words {
		start := text[:min(len(text), len(word))]
		isWord := start == word || anyCase && len(start) == len(word) && strings.EqualFold(start, word)
		if !isWord {
			continue
		}
		if after, _ := utf8.DecodeRuneInString(text[len(word):]); !continues(after) {
			return len(word)
		}
	}
	return 0
}

func (a anonymizer) all(texts []string) []string {
	hidden := make([]string, len(texts))
	for i, text := range texts {
		hidden[i] = a.text(text)
	}
	return hidden
}

func (a anonymizer) answers(answers []ldcache.Entry) []ldcache.Entry {
	hidden := slices.Clone(answers)
	for i := range hidden {
		hidden[i].Path = a.text(hidden[i].Path)
	}
	return hidden
}

func (a anonymizer) apply(s *Snapshot) *Snapshot {
	hidden := &Snapshot{
		os:           s.os,
		arch:         s.arch,
		cwd:          a.text(s.cwd),
		home:         a.text(s.home),
		executable:   a.text(s.executable),
		cache:        a.answers(s.cache),
		cacheDamaged: s.cacheDamaged,
		probes:       a.answers(s.probes),
		loaded:       a.all(s.loaded),
		registry:     a.all(s.registry),
	}
	for _, setting := range s.environ {
		name, value, _ := strings.Cut(setting, "=")
		// The paths in CUDA_ENV_UNDO are escaped, so a plain replacement would miss them.
		if name == undo.Variable {
			value = undo.MapValues(value, func(_, text string) string { return a.text(text) })
		} else {
			value = a.text(value)
		}
		hidden.environ = append(hidden.environ, name+"="+value)
	}
	taken := map[string]bool{}
	for _, e := range s.entries {
		moved := a.entry(*e)
		// If /home is a link to /var/home, both spellings of the home directory have become /home/user.
		// Drop that link, or the files that are now below /home/user could not be written under it.
		_, aboveHome := a.paths.Within(moved.path, a.home)
		isObsoleteLink := moved.kind == kindLink && aboveHome && len(a.homes) > 0
		if key := a.paths.Fold(moved.path); !taken[key] && !isObsoleteLink {
			taken[key] = true
			hidden.entries = append(hidden.entries, moved)
		}
	}
	return hidden
}

func (a anonymizer) entry(e entry) *entry {
	path := a.text(e.path)
	if e.kind == kindLink && !a.paths.IsAbs(e.target) {
		// A relative link into or out of the home directory breaks when that directory moves. Make it absolute.
		absolute := a.paths.Join(a.paths.Dir(e.path), e.target)
		if a.text(absolute) != a.paths.Join(a.paths.Dir(path), a.text(e.target)) {
			e.target = absolute
		}
	}
	e.path, e.target = path, a.text(e.target)
	// Leave checksums alone. For a user called "ada", the checksum 3ada7f would become 3user7f.
	if !e.checksummed {
		e.lines = a.all(e.lines)
	}
	return &e
}
