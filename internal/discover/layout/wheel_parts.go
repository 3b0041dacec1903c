package layout

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// A "part" is a directory below nvidia/ in site-packages. Before CUDA 13 each wheel has its own, such as
// cuda_runtime. From CUDA 13 on they share one, such as cu13. partNames lists the parts other than that shared one.
type partNames struct {
	split   []string // The wheels before CUDA 13.
	bundled []string // cuDNN and NCCL, which have their own part in CUDA 13 too.
}

var wheelParts = sync.OnceValue(func() partNames {
	// The first installed part in this order becomes the installation's root, so the basic ones lead.
	names := partNames{split: []string{"cuda_runtime", "cuda_nvrtc", "cuda_nvcc", "cuda_cccl", "cuda_cupti", "nvjitlink"}}
	for i := range component.Table {
		row := &component.Table[i]
		for _, dir := range row.WheelDirs {
			switch part := strings.TrimPrefix(dir, "nvidia/"); {
			case row.AddOn == nil && !slices.Contains(names.split, part):
				names.split = append(names.split, part)
			case row.AddOn != nil && row.AddOn.Bundled:
				names.bundled = append(names.bundled, part)
			}
		}
	}
	return names
})

// unifiedMajor reads "cu13", the one directory of the wheels from CUDA 13 on.
func unifiedMajor(part string) (int, bool) {
	digits, ok := strings.CutPrefix(part, "cu")
	major, err := strconv.ParseUint(digits, 10, 8)
	return int(major), ok && err == nil
}

func isWheelPart(name string) bool {
	_, unified := unifiedMajor(name)
	return unified || slices.Contains(wheelParts().split, name) || slices.Contains(wheelParts().bundled, name)
}

// wheelSet is the NVIDIA wheels that Python sees as its one package "nvidia".
type wheelSet struct {
	disk   *disk.Disk
	site   string
	parts  map[string][]string // The directories of each part.
	majors map[string][]int    // The CUDA majors for which pip installed a part.
}

// readWheels reads the wheels of a site-packages directory. Bazel gives each wheel a site-packages directory of its
// own, and lists them all in PYTHONPATH. If site is one of those, the result has the wheels of all of them.
func readWheels(d *disk.Disk, site string) wheelSet {
	set := readSite(d, site)
	others := pyenv.PathSites(d)
	isThis := func(other string) bool { return d.Equal(d.Real(other), d.Real(site)) }
	if len(others) < 2 || !set.isOneWheel() || !slices.ContainsFunc(others, isThis) {
		return set
	}
	merged := wheelSet{disk: d, parts: map[string][]string{}, majors: map[string][]int{}}
	for _, other := range others {
		one := readSite(d, other)
		if !one.isOneWheel() {
			continue
		}
		for part, dirs := range one.parts {
			merged.parts[part] = append(merged.parts[part], dirs...)
			merged.majors[part] = append(merged.majors[part], one.majors[part]...)
		}
	}
	// With CUDA 13 every directory is a cu13, and the first becomes the root. Make that the
	// one with cuda.h, so that the root does not depend on the order of PYTHONPATH.
	for _, dirs := range merged.parts {
		if at := slices.IndexFunc(dirs, func(dir string) bool { return d.Exists(d.Join(dir, "include/cuda.h")) }); at > 0 {
			dirs[0], dirs[at] = dirs[at], dirs[0]
		}
	}
	return merged
}

func readSite(d *disk.Disk, site string) wheelSet {
	set := wheelSet{disk: d, site: site, parts: map[string][]string{}, majors: map[string][]int{}}
	nvidia, err := d.Resolve(d.Join(site, "nvidia"))
	if err != nil {
		return set
	}
	for _, dir := range d.Children(nvidia, isWheelPart) {
		set.parts[d.Fold(d.Base(dir))] = []string{dir}
	}
	isRecord := func(name string) bool {
		_, _, ok := parseRecord(name)
		return ok
	}
	for _, record := range d.Children(site, isRecord) {
		part, major, _ := parseRecord(d.Fold(d.Base(record)))
		set.majors[part] = append(set.majors[part], major)
	}
	return set
}

// parseRecord returns "cudnn" and 12 for nvidia_cudnn_cu12-9.1.0.70.dist-info. For a part such as cuDNN, whose file
// names do not follow CUDA's version, only this name tells the CUDA major.
func parseRecord(name string) (part string, major int, ok bool) {
	project, _, _ := strings.Cut(name, "-")
	project, isNVIDIAs := strings.CutPrefix(project, "nvidia_")
	split := strings.LastIndexByte(project, '_')
	major, ok = unifiedMajor(project[split+1:])
	part = project[:max(split, 0)]
	return part, major, ok && isNVIDIAs && isWheelPart(part) && strings.HasSuffix(name, ".dist-info")
}

// isOneWheel reports whether a site-packages directory seems to hold a single wheel, as Bazel's do:
// it has one part, with the libraries of at most one component.
func (set wheelSet) isOneWheel() bool {
	if len(set.parts) != 1 {
		return false
	}
	rows := map[*component.Row]bool{}
	for _, dirs := range set.parts {
		for _, lib := range Prefix(set.disk, dirs[0], Wheels).Lib {
			for _, file := range set.disk.Entries(lib) {
				if row := component.OfLibraryFile(file); row != nil {
					rows[row] = true
				}
			}
		}
	}
	return len(rows) <= 1
}
