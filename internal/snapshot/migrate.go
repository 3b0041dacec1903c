package snapshot

import (
	"slices"
	"strings"
)

// addCompilerPrograms upgrades a snapshot of format 1 or 2, so that it replays as it did when it was made.
//
// If an nvcc has a profile, the search now checks that it can find all the programs that it runs. The releases that
// wrote those formats checked only ptxas and cicc, and need not have recorded the others. So assume that they lie beside ptxas.
func (s *Snapshot) addCompilerPrograms() {
	paths := s.paths()
	recorded := map[string]bool{}
	hasProfile := false
	for _, e := range s.entries {
		recorded[paths.Fold(e.path)] = true
		hasProfile = hasProfile || paths.Base(e.path) == "nvcc.profile" && len(e.lines) > 0
	}
	if !hasProfile {
		return
	}
	for _, e := range slices.Clone(s.entries) {
		extension, isPtxas := strings.CutPrefix(paths.Fold(paths.Base(e.path)), "ptxas")
		if !isPtxas || extension != "" && extension != ".exe" {
			continue
		}
		for _, program := range []string{"cudafe++", "fatbinary", "nvlink"} {
			path := paths.Join(paths.Dir(e.path), program+extension)
			if !recorded[paths.Fold(path)] {
				recorded[paths.Fold(path)] = true
				s.entries = append(s.entries, &entry{kind: kindBinary, path: path, access: kindBinary.defaultAccess(), binary: s.nativeBinary(), line: e.line})
			}
		}
	}
}
