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
	all := choices(r, finder.Root)
	// Looking for a pin file records the working directory, which is private. So record that only if there is a pin.
	if hasPin(machine, finder.ProjectDir) {
		all = append(all, Choice{Pinned: true})
	}
	// Asking a question records the files and variables that it reads. But if it calls Environ, the recorder cannot
	// see which variables of that list it uses. Collect those questions, so that neededSettings can find out.
	var listEnviron []Question
	for _, choice := range all {
		for _, question := range questionsAbout(choice, finder, more) {
			spy := &environSpy{recorder: r}
			question(spy)
			if spy.listed.Load() {
				listEnviron = append(listEnviron, question)
			}
		}
	}
	found := foundPaths(r, finder.Root)

	recorded := r.snapshot()
	// Reading the recording back can fail, for example if it is too large. anonymize then reports the same error.
	if whole, err := Read(bytes.NewReader(recorded.Text())); err == nil {
		recorded.environ = append(recorded.environ, neededSettings(whole.Machine(), r.unreadSettings(), listEnviron)...)
		slices.Sort(recorded.environ)
	}
	return anonymize(recorded, machine, finder.Root, found)
}

func questionsAbout(choice Choice, finder toolkit.Finder, more func(Choice) []Question) []Question {
	questions := []Question{libraryQuestion(choice, finder.ProjectDir)}
	if more != nil {
		questions = append(questions, more(choice)...)
	}
	if choice.Root == "" || choice.Root == finder.Root {
		return questions
	}
	// Commands such as doctor also search for all other installations. The default Choice has already recorded that
	// search, so do not repeat it for each installation.
	for i, question := range questions {
		questions[i] = func(machine host.Machine) string { return question(rootOnly{machine}) }
	}
	return questions
}

// rootOnly is a machine on which a search looks at nothing but its Root.
type rootOnly struct{ host.Machine }

func (rootOnly) RootOnly() bool { return true }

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

// neededSettings returns those of the candidates, which are NAME=value settings, that some question's answer depends
// on. Only those go into the snapshot.
//
// A question that calls Environ gets the whole environment, so the recorder cannot see which variables it uses. This
// finds out by bisection. It asks a replay, because the real machine might change between two runs, which would make
// every variable look needed.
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
		// Some answer differs from one run to the next, so every variable would seem to be needed.
		// Record none of them: an inexact replay is better than a leaked secret.
		return nil
	}
	// drop removes a group of settings if no answer changes without it. Otherwise it tries each half of the group.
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
	for _, options := range []anonymizeOptions{{hideName: true}, {hideName: true, moveOtherHome: true}, {}, {moveOtherHome: true}} {
		anonymizer := newAnonymizer(machine, recorded, options)
		var result *Snapshot
		result, err = Read(bytes.NewReader(anonymizer.apply(recorded).Text()))
		if err != nil {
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
