package exports

import (
	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/host"
)

// planMachine is a machine for the length of one plan, which resolves the same few paths many times.
// Unlike other machines, it is for one goroutine.
type planMachine struct {
	host.Machine
	resolved map[string]answer[string]
	cached   map[string]answer[[]ldcache.Entry]
}

type answer[T any] struct {
	value T
	err   error
}

func newPlanMachine(machine host.Machine) planMachine {
	return planMachine{machine, map[string]answer[string]{}, map[string]answer[[]ldcache.Entry]{}}
}

func remember[T any](answers map[string]answer[T], key string, ask func(string) (T, error)) (T, error) {
	known, ok := answers[key]
	if !ok {
		known.value, known.err = ask(key)
		answers[key] = known
	}
	return known.value, known.err
}

func (m planMachine) Resolve(path string) (string, error) {
	return remember(m.resolved, path, m.Machine.Resolve)
}

func (m planMachine) LoaderCache(prefix string) ([]ldcache.Entry, error) {
	entries, err := remember(m.cached, prefix, m.Machine.LoaderCache)
	return append([]ldcache.Entry(nil), entries...), err
}

// Loaded and Probe find nothing: a plan is for other processes, and this one's loader still follows
// the earlier exports that the plan replaces.
func (planMachine) Loaded(func(string) bool) []string { return nil }
func (planMachine) Probe(string) string               { return "" }
