package exports

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/discover"
)

// planRoots sets the root variables except CUDACXX, which depends on the new PATH.
func (p *planner) planRoots() {
	always := []string{"CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT"}
	rootless := p.in.Traits.Rootless && !p.dirs.IsWheelView
	if rootless {
		// Tools expect bin, include and lib below CUDA_HOME, but this installation has no such common directory. So set
		// only CUDA_BIN_PATH. Few other tools read it, but our own search does, so later cuda-env commands make the
		// same choice.
		always = []string{"CUDA_BIN_PATH"}
	}
	for _, name := range discover.RootVariables {
		old := p.env.Getenv(name)
		if name == "CUDACXX" || old == "" && !slices.Contains(always, name) {
			continue
		}
		named := p.namedBy(old)
		p.displace(named)
		switch {
		case rootless && !slices.Contains(always, name):
			p.env.Unset(name)
		case name == "CUDAToolkit_ROOT" && p.in.Traits.LinkTree && strings.Contains(old, ";") && p.isChosen(named):
			// Nix lists each of a toolkit's outputs here, and CMake needs them all.
		default:
			p.set(name, p.Root)
		}
	}
}

// namedBy returns the installations that the value of a root variable leads to. Like the search, it accepts
// a value with stray quotes or a leading ~. It returns none for the chosen installation's own root.
func (p *planner) namedBy(value string) []*discover.Installation {
	if value == "" || value == p.in.Root || value == p.Root {
		return nil
	}
	if owners := p.survey.Owners(value); len(owners) > 0 {
		return owners
	}
	result, err := discover.Find(discover.Query{Machine: p.machine(), Root: value})
	if err != nil {
		return nil
	}
	return []*discover.Installation{result.Chosen}
}

func (p *planner) isChosen(installations []*discover.Installation) bool {
	return len(installations) == 1 && p.in.Is(installations[0])
}
