package snapshot

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/toolkit"
)

// Question is something that a replay may be asked. It returns its answer as text, or its error's.
// It must read the machine only through its argument, and give the same answer every time.
type Question func(host.Machine) string

// Choice is a search to record. The zero value is the default search.
type Choice struct {
	Root    string
	Require []component.Name // Components that the installation has only on demand, such as add-ons.
	Pinned  bool             // The project's pin file applies.
}

// Record takes a snapshot of a machine by asking it everything that package toolkit may ask, and
// keeping what that reads. Of the finder, it uses Root and ProjectDir. If more is not nil, it gives
// the caller's own questions about each choice.
func Record(machine host.Machine, finder toolkit.Finder, more func(Choice) []Question) (*Snapshot, error) {
	r := newRecorder(machine)
	var questions []Question
	all := choices(r, finder.Root)
	if hasPin(machine, finder.ProjectDir) { // Without one, the working directory stays private.
		all = append(all, Choice{Pinned: true})
	}
	for _, choice := range all {
		questions = append(questions, libraryQuestion(choice, finder.ProjectDir))
		if more != nil {
			questions = append(questions, more(choice)...)
		}
	}
	// Only the questions that list the environment can use a variable without naming it.
	questions = slices.DeleteFunc(questions, func(question Question) bool {
		spy := &environSpy{recorder: r}
		question(spy)
		return !spy.listed.Load()
	})
	found := foundPaths(r, finder.Root)

	recorded := r.snapshot()
	if whole, err := Read(bytes.NewReader(recorded.Text())); err == nil { // anonymize reports the error.
		recorded.environ = append(recorded.environ, neededSettings(whole.Machine(), r.unreadSettings(), questions)...)
		slices.Sort(recorded.environ)
	}
	return anonymize(recorded, machine, finder.Root, found)
}

// environSpy notes whether the whole environment was read.
type environSpy struct {
	*recorder
	listed atomic.Bool
}

func (s *environSpy) Environ() []string {
	s.listed.Store(true)
	return s.recorder.Environ()
}

func answers(machine host.Machine, questions []Question) []string {
	texts := make([]string, len(questions))
	for i, question := range questions {
		texts[i] = question(machine)
	}
	return texts
}

// neededSettings returns the candidates without which some answer would change.
//
// The exports take the whole environment as a list, so the recorder cannot see which variables they
// use. This finds out by bisection, on a replay: a real machine might change in between, which
// would make every variable look needed.
func neededSettings(replay host.Machine, candidates []string, questions []Question) []string {
	if len(candidates) == 0 {
		return nil
	}
	ask := func(settings []string, questions []Question) []string {
		return answers(host.WithEnviron(replay, slices.Concat(replay.Environ(), settings)), questions)
	}
	// Most questions need none of the candidates, and are not asked again.
	var sensitive []Question
	with, without := ask(candidates, questions), ask(nil, questions)
	for i, question := range questions {
		if with[i] != without[i] {
			sensitive = append(sensitive, question)
		}
	}
	want, needed := ask(candidates, sensitive), candidates
	if !slices.Equal(want, ask(candidates, sensitive)) {
		return nil // The answers vary by themselves. An inexact replay is better than a leaked variable.
	}
	var drop func(group []string)
	drop = func(group []string) {
		rest := slices.DeleteFunc(slices.Clone(needed), func(setting string) bool { return slices.Contains(group, setting) })
		same := func(i int) bool { return ask(rest, sensitive[i:i+1])[0] == want[i] }
		changed := false
		for i := 0; i < len(sensitive) && !changed; i++ {
			changed = !same(i)
		}
		if !changed {
			needed = rest
		} else if half := len(group) / 2; half > 0 {
			drop(group[:half])
			drop(group[half:])
		}
	}
	drop(candidates)
	return needed
}

// anonymize hides as much of the user's identity as it can while the replay still finds the same paths.
// It returns the snapshot as its text will be read.
func anonymize(recorded *Snapshot, machine host.Machine, root string, found []string) (*Snapshot, error) {
	var firstReadable *Snapshot
	var err error
	for _, options := range []anonymizeOptions{{true, false}, {true, true}, {false, false}, {false, true}} {
		anonymizer := newAnonymizer(machine, recorded, options)
		var result *Snapshot
		if result, err = Read(bytes.NewReader(anonymizer.apply(recorded).Text())); err != nil {
			continue
		}
		if slices.Equal(anonymizer.all(found), foundPaths(result.Machine(), anonymizer.text(root))) {
			return result, nil
		}
		firstReadable = cmp.Or(firstReadable, result)
	}
	if firstReadable == nil {
		return nil, fmt.Errorf("this machine cannot be recorded: %w", err)
	}
	return firstReadable, nil
}

func variableName(setting string) string {
	name, _, _ := strings.Cut(setting, "=")
	return name
}
