package fakefs

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/toolkit"
)

// Record takes a snapshot of all that discovery reads on a finder's Host: every installation, its
// Root too, and the driver. The finder's other fields do not matter. A machine without CUDA is
// recorded like any other.
//
// The snapshot holds no other variable, of a file only the lines that discovery needs, and of a
// wrapper script only the compilers that it names. The home directory becomes /home/user or
// C:\Users\user, and the user's name elsewhere becomes "user", unless that would change what is
// found, as for a user called nvidia.
func Record(finder toolkit.Finder) (*Machine, error) {
	machine, err := host.Of(finder.Host)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", toolkit.ErrInvalid, err)
	}
	r := newRecorder(machine)
	seen := survey(r, finder.Root)
	var nearest *Machine
	for _, way := range []struct{ hideName, aside bool }{{true, false}, {true, true}, {false, false}, {false, true}} {
		disguise := newDisguise(machine, r.kept.home, way.hideName, way.aside)
		var recorded *Machine
		if recorded, err = reread(disguise.apply(r.snapshot())); err != nil {
			continue
		}
		replayed := survey(host.Unseal(recorded), disguise.text(finder.Root))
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

// reread makes sure that what Record returns is what its text will give.
func reread(s *snapshot) (*Machine, error) {
	var text bytes.Buffer
	s.write(&text)
	return Read(&text)
}
