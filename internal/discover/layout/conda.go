package layout

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/discover/manager"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// matchConda recognizes a conda environment. If the search began at the prefix itself,
// the result also has the pip wheels that are installed in it.
func matchConda(d *disk.Disk, dir, inside string) []Dirs {
	if d.Windows && d.Named(dir, "library") && d.Has(d.Dir(dir), "conda-meta") {
		return []Dirs{windowsConda(d, dir)}
	}
	if !d.Has(dir, "conda-meta") {
		return nil
	}
	var found []Dirs
	if d.Windows {
		found = append(found, windowsConda(d, d.Real(d.Join(dir, "Library"))))
	} else {
		found = append(found, linuxConda(d, dir))
	}
	if inside == "" {
		found = append(found, environmentWheels(d, dir)...)
	}
	return found
}

func linuxConda(d *disk.Disk, prefix string) Dirs {
	dirs := Dirs{Root: prefix, Layout: Conda, Records: d.Join(prefix, "conda-meta")}
	// The prefix's own lib and include hold the whole environment, so they come last.
	dirs.addTargets(d, prefix)
	dirs.addPrefix(d, prefix)
	dirs.Libdevice = append(dirs.Libdevice, d.Below(prefix, "lib")...) // Where the old cudatoolkit package keeps it.
	return dirs
}

func windowsConda(d *disk.Disk, library string) Dirs {
	dirs := Prefix(d, library, Conda)
	prefix := d.Dir(library)
	dirs.Alias, dirs.Records = prefix, d.Join(prefix, "conda-meta")
	dirs.Include = append(dirs.Include, d.Below(library, "include/targets/"+cudafile.WindowsArch(d))...)
	dirs.Libdevice = append(dirs.Libdevice, d.Below(library, "bin")...)
	dirs.addPrefix(d, prefix) // The CUDA 11 packages of NVIDIA's own channel install into the prefix, and not into Library.
	if !d.IsDir(library) || isWindowsRoot(d, prefix) && !isWindowsRoot(d, library) {
		dirs.Root, dirs.Alias = prefix, library
	}
	return dirs
}

// isWindowsRoot reports whether a directory has what build tools expect of a root.
func isWindowsRoot(d *disk.Disk, dir string) bool {
	return slices.ContainsFunc(d.Below(dir, "include/cuda.h", "bin/nvcc.exe"), d.Exists)
}

func condaInstaller(d *disk.Disk, dirs Dirs) advice.Installer {
	return manager.Conda(d, d.Dir(dirs.Records))
}
