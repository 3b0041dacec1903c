package discover

import (
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/discover/addon"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/discover/manager"
	"github.com/cudaenv/cudaenv/internal/discover/model"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
)

// The rest of the module imports this package only, so it repeats what callers need from the packages below it.
type (
	Installation = model.Installation // See model.Installation.
	Warning      = model.Warning      // See model.Warning.
	WarningKind  = model.WarningKind  // See model.WarningKind.
	Error        = model.Error        // See model.Error.
	AddOn        = addon.Copy         // See addon.Copy.
	Layout       = layout.Name        // See layout.Name.
	DriverFile   = ldso.DriverFile    // See ldso.DriverFile.
)

// Layouts. Prefer an installation's Traits.
const (
	Installer    = layout.Installer
	Conda        = layout.Conda
	Wheels       = layout.Wheels
	Distribution = layout.Distribution
	Nix          = layout.Nix
	Libraries    = layout.Libraries
)

// Kinds of warning.
const (
	Incomplete         = model.Incomplete
	Damaged            = model.Damaged
	VariableRepaired   = model.VariableRepaired
	VariableStale      = model.VariableStale
	VariableDisagrees  = model.VariableDisagrees
	PathDisagrees      = model.PathDisagrees
	PathMalformed      = model.PathMalformed
	HeadersMissing     = model.HeadersMissing
	AddOnUncertain     = model.AddOnUncertain
	FrameworkDisagrees = model.FrameworkDisagrees
)

// Places and sources.
const (
	DebianHome   = layout.DebianHome
	WSLDriverDir = ldso.WSLDriverDir
	SourceCache  = ldso.SourceCache
	SourceUsual  = ldso.SourceUsual
)

// Errors.
var (
	ErrNotFound         = model.ErrNotFound
	ErrInvalid          = model.ErrInvalid
	ErrStrict           = model.ErrStrict
	ErrStub             = disk.ErrStub
	ErrLinuxDriverInWSL = ldso.ErrLinuxDriverInWSL
)

// NotFound returns an error that matches ErrNotFound.
func NotFound(format string, args ...any) error { return model.NotFound(format, args...) }

// LibraryStem returns the stem of a library that is named as Installation.Library takes it.
func LibraryStem(name string) string { return model.LibraryStem(name) }

// SystemInstaller returns the operating system's package manager. It has no Manager on a system that we do not know.
func SystemInstaller(machine host.Machine) advice.Installer {
	return manager.System(layout.NewDisk(machine))
}

// CondaInstaller returns the program that installs into a conda prefix.
func CondaInstaller(machine host.Machine, prefix string) advice.Installer {
	return manager.Conda(layout.NewDisk(machine), prefix)
}

// PipInstaller returns the program that installs into a site-packages directory. It has no Manager if none can.
func PipInstaller(machine host.Machine, site string) advice.Installer {
	return manager.Pip(layout.NewDisk(machine), site)
}
