package exports

import (
	"errors"
	"slices"
)

// Options are the choices that a user can make about the exports. The zero value has the defaults.
type Options struct {
	LDPath LDPath
	View   ViewMode // Use ViewNever if another machine will read the exports, since it will not have the view.

	// NeedsNVCC makes it an error, and not a warning, if nvcc will refuse the installed Visual Studio.
	// Requiring nvcc has the same effect.
	NeedsNVCC bool

	Program *Program // The file of --for-file, or nil.

	// The values of CUDAARCHS and TORCH_CUDA_ARCH_LIST. An empty one leaves its variable alone.
	CMakeArchitectures, TorchArchitectures string
}

// LDPath says when LD_LIBRARY_PATH is changed.
type LDPath string

// The values of --ld-path.
const (
	LDAuto   LDPath = "auto" // Only where the loader needs it, unless that would override the active Python environment's wheels.
	LDAlways LDPath = "always"
	LDNever  LDPath = "never"
)

// Set parses the value of --ld-path. With String and Type, it implements pflag.Value.
func (ld *LDPath) Set(text string) error {
	if !slices.Contains([]LDPath{LDAuto, LDAlways, LDNever}, LDPath(text)) {
		return errors.New("use auto, always or never")
	}
	*ld = LDPath(text)
	return nil
}

func (ld *LDPath) String() string { return string(*ld) }

// Type names the value in help.
func (*LDPath) Type() string { return "WHEN" }

// ViewMode says whether the exports may make a view.
type ViewMode string

// The values of --view.
const (
	ViewAuto  ViewMode = "auto"
	ViewNever ViewMode = "never"
)

// Set parses the value of --view. With String and Type, it implements pflag.Value.
func (mode *ViewMode) Set(text string) error {
	if !slices.Contains([]ViewMode{ViewAuto, ViewNever}, ViewMode(text)) {
		return errors.New("use auto or never")
	}
	*mode = ViewMode(text)
	return nil
}

func (mode *ViewMode) String() string { return string(*mode) }

// Type names the value in help.
func (*ViewMode) Type() string { return "WHEN" }
