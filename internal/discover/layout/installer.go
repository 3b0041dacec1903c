package layout

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/discover/manager"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// Prefix returns the arrangement that most layouts share: bin, include and lib under one root.
func Prefix(d *disk.Disk, root string, layout Name) Dirs {
	dirs := Dirs{Root: root, Layout: layout}
	dirs.addPrefix(d, root)
	return dirs
}

func (dirs *Dirs) addPrefix(d *disk.Disk, prefix string) {
	add := func(list *[]string, relative ...string) { *list = append(*list, d.Below(prefix, relative...)...) }
	add(&dirs.Bin, "bin")
	add(&dirs.Tools, "nvvm/bin")
	add(&dirs.Libdevice, "nvvm/libdevice")
	add(&dirs.Include, "include")
	if d.Windows {
		// CUDA 13 keeps its DLLs in bin\x64 or bin\arm64, its wheels in bin\x86_64, and earlier releases in bin itself.
		arch := cudafile.WindowsArch(d)
		for _, bin := range d.Below(prefix, "bin", "nvvm/bin") {
			dirs.Lib = slices.Concat(dirs.Lib, d.Below(bin, arch, "x86_64"), []string{bin})
		}
		add(&dirs.Imports, "lib/"+arch, "lib")
	} else {
		add(&dirs.Lib, "lib64")
		dirs.addTargets(d, prefix)
		add(&dirs.Lib, "lib", "nvvm/lib64")
		if dirs.Layout == Nix { // Nix packages have lib wherever NVIDIA's archives have lib64.
			add(&dirs.Lib, "nvvm/lib")
		}
	}
	add(&dirs.Include, "extras/CUPTI/include")
	add(&dirs.Lib, "extras/CUPTI/lib64")
}

func (dirs *Dirs) addTargets(d *disk.Disk, prefix string) {
	for _, target := range cudafile.TargetDirs(d) {
		dirs.Include = append(dirs.Include, d.Below(prefix, target+"/include")...)
		dirs.Lib = append(dirs.Lib, d.Below(prefix, target+"/lib")...)
	}
}

// Unclaimed is for a directory for which Claim found no layout. It assumes the layout of NVIDIA's installer, which
// Arch, Gentoo, Spack, environment modules, Jetson and containers also use. That layout is tried last, because any
// directory with a bin or a lib looks like it.
func Unclaimed(d *disk.Disk, dir, inside string) []Dirs {
	first, _, _ := strings.Cut(inside, "/")
	switch {
	case dir == "/" || dir == "/usr":
		return nil
	case dir == "/usr/local" && inside != "" && !IsMarker(first):
		return nil // A path in an empty /usr/local/cuda-11.8 must not lead to a toolkit whose root is /usr/local.
	case d.Named(dir, "stubs", "compat") || d.Named(d.Dir(dir), "targets"):
		// Directories such as stubs and targets/x86_64-linux may look like a root, but are parts of a toolkit.
		return nil
	}
	dirs := Prefix(d, dir, Installer)
	if len(dirs.Bin)+len(dirs.Include)+len(dirs.Lib) == 0 {
		return nil
	}
	return withTraits(dirs)
}

// LibraryDir is a directory of libraries that belongs to no other layout, such as an application's own.
func LibraryDir(dir string) Dirs {
	return withTraits(Dirs{Root: dir, Layout: Libraries, Lib: []string{dir}})[0]
}

// systemInstaller returns the system's package manager for a toolkit from NVIDIA's apt, dnf or zypper repository.
// NVIDIA's .run installer also uses /usr/local/cuda*, but only it leaves bin/cuda-uninstaller.
func systemInstaller(d *disk.Disk, dirs Dirs) advice.Installer {
	if strings.HasPrefix(dirs.Root, "/usr/local/cuda") && !d.Exists(d.Join(dirs.Root, "bin/cuda-uninstaller")) {
		system := manager.System(d)
		if slices.Contains([]advice.Manager{advice.Apt, advice.DNF, advice.Zypper}, system.Manager) {
			return system
		}
	}
	return advice.Installer{Windows: d.Windows}
}
