package layout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/discover/manager"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// matchWheels recognizes NVIDIA's pip wheels. dir may be a virtual environment, its site-packages,
// site-packages/nvidia, or a directory in that, such as nvidia/cu13 or nvidia/cuda_runtime.
func matchWheels(d *disk.Disk, dir, inside string) []Dirs {
	part := d.Fold(d.Base(dir))
	switch {
	case inside == "" && d.Named(dir, "site-packages", "dist-packages"):
		return siteWheels(d, dir)
	case inside == "" && part == "nvidia":
		return siteWheels(d, d.Dir(dir))
	case !d.Named(d.Dir(dir), "nvidia") || !isWheelPart(part):
		if inside == "" && d.Has(dir, "pyvenv.cfg") && !d.Has(dir, "conda-meta") {
			return environmentWheels(d, dir)
		}
		return nil
	}
	major, unified := unifiedMajor(part)
	hasThisPart := func(dirs Dirs) bool {
		switch {
		case slices.Contains(wheelParts().bundled, part):
			return true
		case unified:
			return !dirs.Traits.Rootless && dirs.Major == major
		}
		return dirs.Traits.Rootless
	}
	return slices.DeleteFunc(siteWheels(d, d.Dir(d.Dir(dir))), func(dirs Dirs) bool { return !hasThisPart(dirs) })
}

// SiteWheels returns the wheels in some site-packages directories: one installation for each CUDA major in each.
func SiteWheels(d *disk.Disk, sites ...string) []Dirs {
	var found []Dirs
	for _, site := range sites {
		found = append(found, siteWheels(d, site)...)
	}
	return withTraits(found...)
}

func environmentWheels(d *disk.Disk, prefix string) []Dirs {
	var found []Dirs
	for _, site := range pyenv.Sites(d, prefix) {
		found = append(found, siteWheels(d, site)...)
	}
	slices.SortStableFunc(found, func(a, b Dirs) int { return b.Major - a.Major })
	return found
}

// siteWheels returns one installation for each CUDA major in a site-packages directory, the newest first.
func siteWheels(d *disk.Disk, site string) []Dirs {
	set := readWheels(d, site)
	var found []Dirs
	for part := range set.parts {
		if major, ok := unifiedMajor(part); ok {
			dirs := Dirs{Layout: Wheels, Major: major, Records: set.site}
			set.addParts(&dirs, append([]string{part}, wheelParts().bundled...), false)
			found = append(found, dirs)
		}
	}
	found = append(found, set.splitToolkits()...)
	slices.SortFunc(found, func(a, b Dirs) int { return cmp.Or(b.Major-a.Major, strings.Compare(a.Root, b.Root)) })
	return slices.DeleteFunc(found, func(dirs Dirs) bool { return dirs.Root == "" })
}

// addParts adds the directories of some parts to dirs, and makes the first of them its root. It skips a part that pip
// installed only for another CUDA major. overwritten means that wheels of another major were installed later into
// the same directories. They replaced the headers and programs, and only the libraries, whose names differ, remain.
func (set wheelSet) addParts(dirs *Dirs, parts []string, overwritten bool) {
	for _, part := range parts {
		majors := set.majors[part]
		if len(majors) > 0 && !slices.Contains(majors, dirs.Major) {
			continue
		}
		for _, dir := range set.parts[part] {
			dirs.Root = cmp.Or(dirs.Root, dir)
			switch {
			case !overwritten || len(majors) == 1:
				dirs.addPrefix(set.disk, dir)
			// Skip cuda_nvcc. Its only library, libnvvm.so.4, has the same name in every major, so it was replaced
			// too.
			case part != "cuda_nvcc":
				dirs.Lib = append(dirs.Lib, Prefix(set.disk, dir, Wheels).Lib...)
			}
		}
	}
}

// splitToolkits returns one installation for each major among the wheels before CUDA 13. The wheels of CUDA 11 and 12
// install into the same directories. Their libraries have different names, so both remain. Headers and programs have
// the same names, so only those of the later install remain.
func (set wheelSet) splitToolkits() []Dirs {
	libraryDirs, owner := set.splitMajors()
	if owner == 0 {
		return nil
	}
	parts := slices.Concat(wheelParts().split, wheelParts().bundled)
	toolkit := func(major int) Dirs {
		dirs := Dirs{Layout: Wheels, Major: major, Records: set.site, Traits: Traits{Rootless: true}}
		set.addParts(&dirs, parts, major != owner)
		return dirs
	}
	found := []Dirs{toolkit(owner)}
	for major, dir := range libraryDirs {
		if major == owner {
			continue
		}
		other := toolkit(major)
		if other.Root == found[0].Root {
			other.Root = dir // Each installation needs a root of its own, so that --root can tell them apart.
		}
		found = append(found, other)
	}
	return found
}

// splitMajors finds the CUDA majors among the wheels before CUDA 13. libraryDirs has, for each major, a directory
// with its cudart or NVRTC. owner is the major that the headers and programs belong to: the one that cuda.h states,
// or without cuda.h the newest.
func (set wheelSet) splitMajors() (libraryDirs map[int]string, owner int) {
	d, newest := set.disk, 0
	libraryDirs = map[int]string{}
	for _, dir := range slices.Concat(set.parts["cuda_runtime"], set.parts["cuda_nvrtc"]) {
		dirs := Prefix(d, dir, Wheels)
		for _, lib := range dirs.Lib {
			for _, file := range d.Entries(lib) {
				name, _ := cudalib.Parse(file)
				if major := name.Release().Major; major > 0 {
					libraryDirs[major] = cmp.Or(libraryDirs[major], lib)
					newest = max(newest, major)
				}
			}
		}
		for _, include := range dirs.Include {
			found, _ := cudafile.HeaderVersion(d, include)
			owner = cmp.Or(owner, found.Major)
		}
	}
	return libraryDirs, cmp.Or(owner, newest)
}

func wheelInstaller(d *disk.Disk, dirs Dirs) advice.Installer { return manager.Pip(d, dirs.Records) }
