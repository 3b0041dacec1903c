package exports

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/host"
)

// planMachine is a machine for the length of one plan, and for one goroutine.
type planMachine struct {
	host.Machine
	cached map[string][]ldcache.Entry
}

// LoaderCache reads the cache once for all the libraries that start alike, as in "libcu" and "libnv".
func (m planMachine) LoaderCache(prefix string) ([]ldcache.Entry, error) {
	if !m.Live() { // A snapshot would record the entries of other software too.
		return m.Machine.LoaderCache(prefix)
	}
	start := prefix[:min(len(prefix), len("libcu"))]
	entries, ok := m.cached[start]
	if !ok {
		entries, _ = m.Machine.LoaderCache(start) // The loader too ignores a cache that it cannot read.
		m.cached[start] = entries
	}
	return slices.DeleteFunc(slices.Clone(entries), func(entry ldcache.Entry) bool { return !strings.HasPrefix(entry.Name, prefix) }), nil
}

// Loaded and Probe find nothing: a plan is for other processes, and this one's loader still follows
// the earlier exports that the plan replaces.
func (planMachine) Loaded(func(string) bool) []string { return nil }
func (planMachine) Probe(string) string               { return "" }
