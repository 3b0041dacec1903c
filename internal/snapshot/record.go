package snapshot

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

// Record takes a snapshot of a machine, and of the installation at root if that is not empty.
func Record(machine host.Machine, root string) (_ *Snapshot, err error) {
	r := newRecorder(machine)
	seen := survey(r, root)
	var nearest *Snapshot
	for _, way := range []struct{ hideName, aside bool }{{true, false}, {true, true}, {false, false}, {false, true}} {
		disguise := newDisguise(machine, r.kept.home, way.hideName, way.aside)
		var recorded *Snapshot
		if recorded, err = Read(bytes.NewReader(disguise.apply(r.snapshot()).Text())); err != nil {
			continue
		}
		replayed := survey(recorded.Machine(), disguise.text(root))
		if slices.EqualFunc(seen, replayed, func(a, b string) bool { return disguise.text(a) == b }) {
			return recorded, nil
		}
		nearest = cmp.Or(nearest, recorded)
	}
	if nearest == nil {
		return nil, fmt.Errorf("this machine cannot be recorded: %w", err)
	}
	return nearest, nil
}

// survey asks all that a replay may be asked, and returns the paths that it found.
func survey(machine host.Machine, root string) []string {
	var found []string
	// A query that has only a root cannot be invalid, and finding nothing is a result too.
	result, _ := discover.FindAll(discover.Query{Machine: machine, Root: root})
	for _, in := range result.Candidates {
		_, _ = discover.Find(discover.Query{Machine: machine, Root: in.Root})
		found = slices.Concat(found, []string{in.Root, in.NVCC, strings.Repeat("+", len(in.Components))}, in.IncludePaths, in.LibraryPaths)
	}
	for _, driver := range discover.DriverFiles(machine) {
		found = append(found, driver.Path)
	}
	if machine.OS() == "linux" {
		discover.UsesDNF(machine) // A replay with --require may need it for its advice.
	}
	return found
}
