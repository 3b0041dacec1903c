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
	homes    []string // The spellings of the real one, longest first.
	names    []string // The user's names, to be replaced wherever they occur.
	profiles []string // The names of the Windows home directories that WSL shows.
}

type anonymizeOptions struct {
	hideName      bool // Replace the user's name outside the home directory too.
	moveOtherHome bool // Rename another person's /home/user, so that the two do not merge.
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
		// A path can also start right after other text: in -I/home/ada, and in a script's ${CUDA_HOME:-/home/ada}.
		startsPath := !isName(before) || strings.HasSuffix(text[:i], "-I") || strings.HasSuffix(text[:i], "-L") || strings.HasSuffix(text[:i], ":-")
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
	if start < 2 || text[start] != '/' && text[start] != '\\' || !strings.EqualFold(strings.ReplaceAll(text[start:i], `\`, "/"), users) {
		return ""
	}
	if isDrive := text[start-1] == ':' || text[start-2] == '/'; !isDrive {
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
			undo.MapValues(record, func(_, text string) string { texts = append(texts, text); return text })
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

// match returns the length of the word that text starts with, if nothing that continues it follows.
func match(text string, words []string, anyCase bool, continues func(rune) bool) int {
	for _, word := range words {
		if len(text) < len(word) || text[:len(word)] != word && (!anyCase || !strings.EqualFold(text[:len(word)], word)) {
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
		os: s.os, arch: s.arch, cwd: a.text(s.cwd), home: a.text(s.home),
		executable: a.text(s.executable),
		cache:      a.answers(s.cache), cacheDamaged: s.cacheDamaged, probes: a.answers(s.probes),
		loaded: a.all(s.loaded), registry: a.all(s.registry),
	}
	for _, setting := range s.environ {
		name, value, _ := strings.Cut(setting, "=")
		if name == undo.Variable { // The paths in this record are escaped, so a plain replacement would miss them.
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
	if !e.checksummed { // A user called "ada" must not change the checksum 3ada7f.
		e.lines = a.all(e.lines)
	}
	return &e
}
