package discover

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/discover/model"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
)

// Driver returns the driver's library: the first good file that the loader would
// take, else the first in a place where some system keeps it.
func Driver(machine host.Machine) (string, error) { return DriverLibrary(machine, cudalib.Driver) }

// IsDriverLibrary reports whether a library, named as Installation.Library takes it, comes with the driver.
func IsDriverLibrary(name string) bool {
	stem := LibraryStem(name)
	row, _ := component.OfStem(stem)
	return stem == cudalib.Driver || stem == "nvcuda" || row != nil && row.FromDriver
}

// DriverLibrary is Driver for any of the driver's libraries, such as "nvml".
func DriverLibrary(machine host.Machine, name string) (string, error) {
	if err := checkSystem(machine); err != nil {
		return "", err
	}
	return model.DriverLibrary(layout.NewDisk(machine), LibraryStem(name))
}

// DriverFiles returns every file with the driver's name, good or bad, in the order in which a program in
// the working directory would meet them. Unlike Driver, it includes those that are Conditional.
func DriverFiles(machine host.Machine) []DriverFile {
	d := layout.NewDisk(machine)
	return slices.Collect(ldso.DriverFiles(d, cudalib.DriverName(d.Windows), ldso.AsPrograms))
}
