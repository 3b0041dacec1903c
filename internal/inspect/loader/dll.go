package loader

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// dllCandidates lists the paths that Windows tries in its default search order. On another system,
// it lists only the file beside the program.
func (l *Loader) dllCandidates(parent *Node, name string) []Copy {
	beside := parent.root().origin
	if !l.Native(parent.File) {
		entries, _ := os.ReadDir(beside) // This file system may tell letter case apart.
		for _, entry := range entries {
			if strings.EqualFold(entry.Name(), name) {
				return []Copy{{filepath.Join(beside, entry.Name()), Beside}}
			}
		}
		return nil
	}
	windows := cmp.Or(l.machine.Getenv("SystemRoot"), `C:\Windows`)
	candidates := []Copy{
		{filepath.Join(beside, name), Beside},
		{filepath.Join(windows, "System32", name), System},
		{filepath.Join(windows, "System", name), System},
		{filepath.Join(windows, name), System},
		{Absolute(name), WorkingDir},
	}
	for _, dir := range filepath.SplitList(l.machine.Getenv("PATH")) {
		candidates = append(candidates, Copy{filepath.Join(dir, name), Path})
	}
	return candidates
}
