package snapshot

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/host"
)

// disguise takes the user out of a snapshot.
type disguise struct {
	paths ospath.Syntax
	home  string   // What the home directory becomes.
	homes []string // The ways of writing the real one, longest first.
	names []string
	aside bool // Whether another person's home is where the user's will be, and must move.
}

const plainName = "user"

func newDisguise(machine host.Machine, askedHome string, hideName, aside bool) disguise {
	d := disguise{paths: host.Paths(machine), home: "/home/" + plainName, aside: aside}
	if d.paths.Windows {
		d.home = `C:\Users\` + plainName
	}
	names := []string{machine.Getenv("USER"), machine.Getenv("LOGNAME"), machine.Getenv("USERNAME"), machine.Getenv("SUDO_USER")}
	if home := cmp.Or(machine.Getenv(homeVariable(machine)), askedHome); d.paths.IsAbs(home) {
		resolved, _ := machine.Resolve(home)
		for _, dir := range []string{d.paths.Clean(home), resolved} {
			// A service's home may be a system directory, which names nobody and holds the usual places.
			if d.paths.Dir(dir) != dir && !slices.Contains([]string{"", "/opt", "/usr", "/usr/local"}, dir) {
				d.homes = append(d.homes, dir, strings.ReplaceAll(dir, d.paths.Separator(), "/"))
				names = append(names, d.paths.Base(dir))
			}
		}
	}
	slices.SortStableFunc(d.homes, func(a, b string) int { return len(b) - len(a) })
	if hideName {
		d.names = slices.DeleteFunc(names, func(name string) bool { return name == "" || name == "root" || name == plainName }) // These name nobody.
	}
	return d
}

// text replaces the home directory where a path starts with it, and the user's name,
// in any letter case, where it is no part of a longer word.
func (d disguise) text(text string) string {
	isName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-", r) }
	var out strings.Builder
	for i := 0; i < len(text); {
		before, _ := utf8.DecodeLastRuneInString(text[:i])
		// An option may be joined to its path, as in -I/home/ada, and a default to its variable.
		startsPath := !isName(before) || strings.HasSuffix(text[:i], "-I") || strings.HasSuffix(text[:i], "-L") || strings.HasSuffix(text[:i], ":-")
		if length := match(text[i:], d.homes, d.paths.Windows, isName); length > 0 && startsPath {
			out.WriteString(d.home)
			i += length
		} else if length := match(text[i:], []string{d.home}, d.paths.Windows, isName); length > 0 && startsPath && d.aside {
			out.WriteString(d.home + "-other")
			i += length
		} else if length := match(text[i:], d.names, true, unicode.IsLetter); length > 0 && !unicode.IsLetter(before) {
			out.WriteString(plainName)
			i += length
		} else {
			out.WriteByte(text[i])
			i++
		}
	}
	return out.String()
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

func (d disguise) all(texts []string) []string {
	hidden := make([]string, len(texts))
	for i, text := range texts {
		hidden[i] = d.text(text)
	}
	return hidden
}

func (d disguise) answers(answers []ldcache.Entry) []ldcache.Entry {
	hidden := slices.Clone(answers)
	for i := range hidden {
		hidden[i].Path = d.text(hidden[i].Path)
	}
	return hidden
}

func (d disguise) apply(s *Snapshot) *Snapshot {
	hidden := &Snapshot{
		os: s.os, arch: s.arch, cwd: d.text(s.cwd), home: d.text(s.home),
		cache: d.answers(s.cache), cacheDamaged: s.cacheDamaged, probes: d.answers(s.probes),
		loaded: d.all(s.loaded), registry: d.all(s.registry),
	}
	for _, setting := range s.environ {
		name, value, _ := strings.Cut(setting, "=")
		if name == undo.Variable { // It also holds old values of variables that discovery does not read.
			value = undo.OfDisplaced(d.all(undo.Displaced(value)))
		} else {
			value = d.text(value)
		}
		hidden.environ = append(hidden.environ, name+"="+value)
	}
	taken := map[string]bool{}
	for _, e := range s.entries {
		moved := d.entry(*e)
		// The links that led to the real home have nowhere left to lead.
		_, aboveHome := d.paths.Within(moved.path, d.home)
		if key := d.paths.Fold(moved.path); !taken[key] && (moved.kind != kindLink || !aboveHome || len(d.homes) == 0) {
			taken[key], hidden.entries = true, append(hidden.entries, moved)
		}
	}
	return hidden
}

func (d disguise) entry(e entry) *entry {
	path := d.text(e.path)
	if target := d.paths.Join(d.paths.Dir(e.path), e.target); e.kind == kindLink && !d.paths.IsAbs(e.target) &&
		d.text(target) != d.paths.Join(d.paths.Dir(path), d.text(e.target)) {
		e.target = target // It crosses the edge of the home directory, which has moved.
	}
	e.path, e.target, e.lines = path, d.text(e.target), d.all(e.lines)
	return &e
}
