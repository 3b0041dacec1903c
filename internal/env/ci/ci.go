// Package ci passes an environment to the later steps of a CI job, in each service's own protocol.
package ci

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// A Service is a CI service, as one step of a job sees it.
type Service interface {
	// Publish writes all of a setup, or nothing if the service cannot express one of its values.
	Publish(Setup) error
	// Warn and Fail show a message, escaped. A service runs any commands that it finds in a step's
	// output, so text that contains a path must be printed only through these.
	Warn(message string)
	Fail(message string)
}

// A Step is the running step's connection to its service.
type Step struct {
	Getenv         func(name string) string
	Stdout, Stderr io.Writer
	DotenvFile     string // The file of GitLab's dotenv report.
}

// A Setup is the environment and the outputs to pass to the later steps.
type Setup struct {
	Changes []envvar.Change
	// Programs are the directories that must come first on PATH, in order.
	Programs []string
	// These describe the toolkit. They are empty for a built file that needs none, on a machine that has none.
	Root, Version, Layout, NVCC string
}

type provider struct {
	name, marker string
	open         func(Step) Service
}

func providers() []provider {
	return []provider{
		{"github", "GITHUB_ACTIONS", func(step Step) Service { return github{step} }},
		{"gitlab", "GITLAB_CI", func(step Step) Service { return gitlab{step} }},
		{"azure", "TF_BUILD", func(step Step) Service { return azure{step} }},
	}
}

// ReachesOtherMachines reports whether a service passes the setup to later jobs, which may not have this machine's store.
func ReachesOtherMachines(service Service) bool {
	_, ok := service.(gitlab)
	return ok
}

// Names lists the providers that Open accepts.
func Names() []string {
	var names []string
	for _, p := range providers() {
		names = append(names, p.name)
	}
	return names
}

// Open returns the service of that name. The empty name means the one that runs this step.
func Open(name string, step Step) (Service, error) {
	var markers []string
	for _, p := range providers() {
		if name == p.name || name == "" && strings.EqualFold(step.Getenv(p.marker), "true") {
			return p.open(step), nil
		}
		markers = append(markers, p.marker)
	}
	choices := strings.Join(Names(), ", ")
	if name != "" {
		return nil, fmt.Errorf("unknown provider %q: use one of %s", name, choices)
	}
	return nil, fmt.Errorf(`no CI service detected (none of %s is "true"): pass --provider (%s), or use eval "$(cuda-env)"`,
		strings.Join(markers, ", "), choices)
}

func (s Setup) outputs() []envvar.Change {
	return []envvar.Change{{Name: "root", Value: s.Root}, {Name: "version", Value: s.Version}, {Name: "nvcc", Value: s.NVCC}}
}

// splitPath separates the change of PATH from the other variables. It is for GitHub and Azure, which keep their own
// list of directories to put in front of PATH. prepend has the directories for that list, in reverse, because the
// service puts the last one first. That list cannot remove a directory, so if the setup removes one from the current
// PATH, then PATH also stays among the variables.
func (s Setup) splitPath(current string) (variables []envvar.Change, prepend []string, warning string) {
	at := slices.IndexFunc(s.Changes, func(change envvar.Change) bool { return change.Name == "PATH" })
	if at < 0 {
		return s.Changes, nil, ""
	}
	variables = slices.Clone(s.Changes)
	if s.Changes[at].Value != current {
		prepend = slices.Clone(s.Programs)
		slices.Reverse(prepend)
	}
	next := pathsearch.Native.Split(s.Changes[at].Value)
	isRemoved := func(entry string) bool { return !slices.Contains(next, entry) }
	if !slices.ContainsFunc(pathsearch.Native.Split(current), isRemoved) {
		return slices.Delete(variables, at, at+1), prepend, ""
	}
	if len(prepend) == 0 && s.NVCC != "" {
		warning = "if an earlier step put another nvcc in front of PATH, it stays there: later steps should run " + s.NVCC
	}
	return variables, prepend, warning
}

// checkValues returns an error for the first value that is not UTF-8, or that check rejects.
func checkValues(service string, changes []envvar.Change, check func(value string) error) error {
	for _, change := range changes {
		reason := check(change.Value)
		if !utf8.ValidString(change.Value) {
			reason = errors.New("it is not valid UTF-8")
		}
		if reason != nil {
			return change.Refuse(service, reason)
		}
	}
	return nil
}

func asPathEntries(dirs []string) []envvar.Change {
	var entries []envvar.Change
	for _, dir := range dirs {
		entries = append(entries, envvar.Change{Name: "PATH", Value: dir})
	}
	return entries
}

// logLine leaves out the root. A service obeys text such as "##vso[...]" wherever it appears in a
// step's output, and a directory's name could contain it.
func (s Setup) logLine() string {
	if s.Layout == "" {
		return "No toolkit is needed for the later steps.\n"
	}
	return fmt.Sprintf("Set up CUDA %s (%s layout) for the later steps.\n", s.Version, s.Layout)
}

func (s Setup) summary() string {
	if s.Layout == "" {
		return "\n" + s.logLine()
	}
	nvcc := "none"
	if s.NVCC != "" {
		nvcc = markdownCode(s.NVCC)
	}
	return fmt.Sprintf("\n### CUDA %s\n\n| Layout | Root | nvcc |\n|---|---|---|\n| %s | %s | %s |\n",
		s.Version, s.Layout, markdownCode(s.Root), nvcc)
}

// markdownCode uses character references, the one escape that works for every character in a table.
func markdownCode(text string) string {
	var code strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("/.-: ", r) {
			code.WriteRune(r)
		} else {
			fmt.Fprintf(&code, "&#%d;", r)
		}
	}
	return "<code>" + code.String() + "</code>"
}
