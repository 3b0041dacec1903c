package flags

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/env/exports"
)

// warnOfRivals reports each variable that could bring another toolkit into the build despite the flags.
func (r *Request) warnOfRivals(k Kind) {
	var stronger []string // The variables that a compiler searches before the flags' directories.
	switch {
	case k.Name == "nvrtc": // NVRTC reads no variables.
		return
	case r.Traits.SystemPaths:
		// The chosen toolkit is in /usr. The flags never name /usr, and compilers search it last, so any of these
		// variables wins.
		stronger = []string{"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}
	case k.Name == CMake: // CPATH is searched before the -isystem that CMake writes.
		stronger = []string{"CPATH"}
	}
	for _, name := range stronger {
		r.warnOfRivalOn(name)
	}
	rivals := slices.DeleteFunc(exports.RivalOptions(r.Installation), func(rival exports.RivalOption) bool {
		return k.assigns && (rival.Variable == "CGO_CPPFLAGS" || rival.Variable == "CGO_LDFLAGS") // `flags cgo` assigns these two anew.
	})
	if len(rivals) == 0 {
		return
	}
	var others []string // conda's activation adds such options to four variables. One warning covers them all.
	fix := "remove the options, or build under `cuda-env exec`"
	for _, rival := range rivals {
		if rival.Variable != rivals[0].Variable && !slices.Contains(others, rival.Variable) {
			others = append(others, rival.Variable)
		}
		if !rival.Removable && !rival.Overridable {
			fix = "remove the options, or put these flags before them"
		}
	}
	problem := rivals[0].String()
	if len(others) > 0 {
		problem += " (there are such options in " + strings.Join(others, ", ") + " too)"
	}
	r.warnings.Add(exports.OtherToolkit, problem, fix)
}

func (r *Request) warnOfRivalOn(variable string) {
	if dir := exports.RivalOn(r.Installation, variable); dir != "" {
		problem := fmt.Sprintf("%s holds another toolkit's %s, which a build may search first", variable, dir)
		r.warnings.Add(exports.OtherToolkit, problem, "remove it, or build under `cuda-env exec`")
	}
}
