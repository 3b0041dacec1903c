package doctor

import (
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

// Package resolve makes every fix that chooses or installs a toolkit, so that none forgets a part of the user's request.

// setUp returns the command that applies the exports of an installed toolkit.
func (e *exam) setUp(in *discover.Installation) string { return e.Request.Use(in).Command() }

// commandOf returns the line to paste for a fix, or "" for an impossible one.
func (e *exam) commandOf(fix resolve.Fix) string {
	if command := fix.Command(); command != "" || fix.Kind == resolve.Impossible {
		return command
	}
	page := e.browse(fix.Advice.Page) // The user must download by hand.
	if fix.Release.Known() {
		return commented(page, "for CUDA %s", fix.Release)
	}
	return page
}

// withToolkit sets a finding's fix to one from package resolve, and adds what the user should know about it.
func (e *exam) withToolkit(f Finding, fix resolve.Fix) Finding {
	switch {
	case fix.Kind == resolve.Impossible && fix.Reason != nil:
		f = f.because(fix.Reason.Error())
	case fix.Kind == resolve.Use && fix.Flawed:
		f = f.because(fmt.Sprintf("%s is installed, and would work, though with a warning", fix.Toolkit))
	case fix.Kind == resolve.Use:
		f = f.because(fmt.Sprintf("%s is installed, and would work", fix.Toolkit))
	}
	if fix.Overrides != "" {
		f = f.because(fix.Overrides + ", and the fix overrides that")
	}
	return f.fixedBy(e.commandOf(fix))
}

// fix resolves the user's request again, for the hardware that the checks have seen so far.
func (e *exam) fix(need resolve.Need) resolve.Fix {
	need.Hardware = e.hardware()
	return e.Request.Fix(need)
}

// replacement returns the fix for a faulty toolkit that no package manager can repair. It keeps the CUDA version if it can.
func (e *exam) replacement(faulty *discover.Installation, components ...component.Name) resolve.Fix {
	// Keep the printed command short: do not list what nvcc and NVRTC depend on, such as the headers. Every complete
	// toolkit has those.
	compilersAndNeeds := component.WithNeeds(component.NVCC, component.NVRTC)
	components = slices.DeleteFunc(slices.Clone(components), func(name component.Name) bool {
		return slices.Contains(compilersAndNeeds, name) && name != component.NVCC && name != component.NVRTC
	})
	need := resolve.Need{Instead: faulty, Require: components}
	if faulty.Version.Known() {
		sameVersion := need
		sameVersion.Version = faulty.Version.String()
		if fix := e.fix(sameVersion); fix.Kind != resolve.Impossible {
			return fix
		}
	}
	return e.fix(need)
}
