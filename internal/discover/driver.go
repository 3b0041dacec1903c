package discover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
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
	return driverLibrary(layout.NewDisk(machine), LibraryStem(name))
}

// DriverFiles returns every file with the driver's name, good or bad, in the order in which a program in
// the working directory would meet them. Unlike Driver, it includes those that are Conditional.
func DriverFiles(machine host.Machine) []ldso.DriverFile {
	d := layout.NewDisk(machine)
	return slices.Collect(ldso.DriverFiles(d, cudalib.DriverName(d.Windows), ldso.AsPrograms))
}

// driverLibrary returns one of the driver's libraries by its stem: the first good file that
// the loader would take, else the first in a place where some system keeps the driver.
func driverLibrary(d *disk.Disk, stem string) (string, error) {
	names := []string{cudalib.DriverName(d.Windows)}
	if _, library := component.OfStem(stem); library != nil && d.Windows {
		names = []string{library.DLL + ".dll"}
	} else if library != nil {
		names = []string{"lib" + library.Name + ".so.1", "lib" + library.Name + ".so"}
	}
	var ignored strings.Builder
	for _, name := range names {
		for file := range ldso.DriverFiles(d, name, ldso.Fixed) {
			if file.Fault == nil {
				return file.Path, nil
			}
			fmt.Fprintf(&ignored, "\nIgnored %s (from %s): %s", file.Path, file.Source, file.Problem())
		}
	}
	fix, places := "Install the NVIDIA driver. A container gets it from its host: start it with --gpus all.",
		"LD_LIBRARY_PATH, ld.so.cache, the loader's own directories, "+strings.Join(ldso.DriverDirs(d), ", ")
	if d.Windows {
		fix, places = "Install the NVIDIA driver.", ldso.System32(d)+", the loader's own directories, PATH"
	} else if d.Machine.Arch() == "arm64" && d.Exists("/etc/nv_tegra_release") {
		fix = "On a Jetson the driver is part of JetPack. A container gets it from its host: start it with --runtime nvidia."
	}
	return "", NotFound("the NVIDIA driver's library %s was not found\n%s%s\nSearched: %s", names[0], fix, &ignored, places)
}
