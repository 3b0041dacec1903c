package discover

import (
	"cmp"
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

// Driver returns the file of libcuda.so.1, or on Windows of nvcuda.dll. That is the first usable file that the loader
// would take. If the loader has none, it is the first in a directory where some systems keep the driver, such as
// WSL's /usr/lib/wsl/lib.
func Driver(machine host.Machine) (string, error) { return DriverLibrary(machine, cudalib.Driver) }

// IsDriverLibrary reports whether a library, named as Installation.Library takes it, comes with the driver.
func IsDriverLibrary(name string) bool {
	stem := LibraryStem(name)
	row, _ := component.OfStem(stem)
	return stem == cudalib.Driver || stem == "nvcuda" || row != nil && row.FromDriver
}

// DriverLibrary returns the file of one of the driver's libraries, such as "nvml". It searches as Driver does.
func DriverLibrary(machine host.Machine, name string) (string, error) {
	if err := checkSystem(machine); err != nil {
		return "", err
	}
	return driverLibrary(layout.NewDisk(machine), LibraryStem(name))
}

// DriverFiles returns every file that is named like the driver's library, usable or not, in the order in which the
// loader would try them. Unlike Driver, it also follows the entries of LD_LIBRARY_PATH that depend on the working
// directory, such as ".". Those files are marked as Conditional.
func DriverFiles(machine host.Machine) []ldso.DriverFile {
	d := layout.NewDisk(machine)
	return slices.Collect(ldso.DriverFiles(d, cudalib.DriverName(d.Windows), ldso.AsPrograms))
}

// driverLibrary returns the file of the driver's library with this stem, such as "cuda" or "nvidia-ml".
func driverLibrary(d *disk.Disk, stem string) (string, error) {
	names := []string{cudalib.DriverName(d.Windows)}
	_, library := component.OfStem(stem)
	if library != nil && d.Windows {
		names = []string{cmp.Or(library.DLL, library.Name) + ".dll"}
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
	fix := "Install the NVIDIA driver. A container gets it from its host: start it with --gpus all."
	places := "LD_LIBRARY_PATH, ld.so.cache, the loader's own directories, " + strings.Join(ldso.DriverDirs(d), ", ")
	if d.Windows {
		fix = "Install the NVIDIA driver."
		places = ldso.System32(d) + ", the loader's own directories, PATH"
	} else if d.Machine.Arch() == "arm64" && d.Exists("/etc/nv_tegra_release") {
		fix = "On a Jetson the driver is part of JetPack. A container gets it from its host: start it with --runtime nvidia."
	}
	return "", NotFound("the NVIDIA driver's library %s was not found\n%s%s\nSearched: %s", names[0], fix, &ignored, places)
}
