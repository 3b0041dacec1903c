package discover

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
)

var (
	// splitParts are the directories under nvidia/ of the wheels before CUDA 13.
	splitParts = []string{
		"cuda_runtime", "cuda_nvrtc", "cuda_nvcc", "cuda_cccl", "cuda_cupti",
		"nvjitlink", "cublas", "cufft", "curand", "cusolver", "cusparse",
	}
	// sharedParts keep their own directories with every CUDA major.
	sharedParts = []string{"cudnn", "nccl"}
)

// unifiedMajor reads "cu13", the one directory of the wheels from CUDA 13 on.
func unifiedMajor(part string) (int, bool) {
	digits, ok := strings.CutPrefix(part, "cu")
	major, err := strconv.ParseUint(digits, 10, 8)
	return int(major), ok && err == nil
}

func isWheelPart(name string) bool {
	_, unified := unifiedMajor(name)
	return unified || slices.Contains(splitParts, name) || slices.Contains(sharedParts, name)
}

// wheelShapes is NVIDIA's pip wheels, reached by site-packages, by nvidia/, or by a part of that.
func wheelShapes(d *disk, dir, inside string) []shape {
	part := d.Fold(d.Base(dir))
	switch {
	case inside == "" && d.named(dir, "site-packages", "dist-packages"):
		return d.siteWheels(dir)
	case inside == "" && part == "nvidia":
		return d.siteWheels(d.Dir(dir))
	case !isWheelPart(part) || !d.named(d.Dir(dir), "nvidia"):
		return nil
	}
	_, unified := unifiedMajor(part)
	return slices.DeleteFunc(d.siteWheels(d.Dir(d.Dir(dir))), func(s shape) bool {
		_, isUnified := unifiedMajor(d.Fold(d.Base(s.root)))
		return !slices.Contains(sharedParts, part) && (isUnified != unified || unified && !d.Equal(s.root, dir))
	})
}

// virtualEnvShapes is a Python virtual environment. It has no toolkit but its wheels.
func virtualEnvShapes(d *disk, dir, inside string) []shape {
	if inside != "" || !d.has(dir, "pyvenv.cfg") {
		return nil
	}
	return d.environmentWheels(dir)
}

func (d *disk) environmentWheels(prefix string) []shape {
	var shapes []shape
	for _, site := range d.sitePackages(prefix) {
		shapes = append(shapes, d.siteWheels(site)...)
	}
	slices.SortStableFunc(shapes, func(a, b shape) int { return b.major - a.major })
	return shapes
}

// sitePackages returns where the Pythons of a prefix may keep their packages.
func (d *disk) sitePackages(prefix string) []string {
	if d.Windows {
		return d.below(prefix, "lib/site-packages")
	}
	var sites []string
	for _, lib := range d.below(prefix, "lib", "lib64") {
		for _, python := range d.children(lib, startingWith("python3", "pypy3")) {
			sites = append(sites, d.Join(python, "site-packages"), d.Join(python, "dist-packages"))
		}
	}
	return sites
}

// siteWheels gives one shape for each CUDA major in a site-packages directory, newest first.
func (d *disk) siteWheels(site string) []shape {
	nvidia, err := d.resolve(d.Join(site, "nvidia"))
	if err != nil {
		return nil
	}
	present := map[string]string{}
	var shapes []shape
	records := d.wheelRecords(site)
	for _, dir := range d.children(nvidia, isWheelPart) {
		present[d.Fold(d.Base(dir))] = dir
	}
	for part, dir := range present {
		if major, ok := unifiedMajor(part); ok {
			s := shape{root: dir, layout: Wheels, major: major, mixMinor: true, records: site}
			d.addPrefix(&s, dir)
			d.addParts(&s, sharedParts, present, records)
			shapes = append(shapes, s)
		}
	}
	shapes = append(shapes, d.splitShapes(present, records)...)
	slices.SortFunc(shapes, func(a, b shape) int {
		if a.major != b.major {
			return b.major - a.major
		}
		return strings.Compare(a.root, b.root)
	})
	return slices.DeleteFunc(shapes, func(s shape) bool { return s.root == "" })
}

// addParts adds the parts that pip did not install for another major alone. The first is the root.
func (d *disk) addParts(s *shape, parts []string, present map[string]string, records map[string][]int) {
	for _, part := range parts {
		dir, ok := present[part]
		majors := records[part]
		if !ok || len(majors) > 0 && !slices.Contains(majors, s.major) {
			continue
		}
		if s.root == "" {
			s.root = dir
		}
		switch {
		case !s.overwritten || len(majors) == 1:
			d.addPrefix(s, dir)
		case part != "cuda_nvcc": // No name in that one tells its major.
			s.lib = append(s.lib, d.prefixShape(dir, Wheels).lib...)
		}
	}
}

// splitShapes gives a shape for each major of the split wheels. CUDA 11 and 12 install into the same
// directories: their libraries lie side by side, and the later one's other files replace the earlier's.
func (d *disk) splitShapes(present map[string]string, records map[string][]int) []shape {
	libraryDirs, owner := d.splitMajors(present)
	if owner == 0 {
		return nil
	}
	parts := slices.Concat(splitParts, sharedParts)
	shapes := []shape{{layout: Wheels, major: owner, mixMinor: true}}
	d.addParts(&shapes[0], parts, present, records)
	for major, dir := range libraryDirs {
		if major == owner {
			continue
		}
		s := shape{layout: Wheels, major: major, mixMinor: true, overwritten: true}
		if d.addParts(&s, parts, present, records); s.root == shapes[0].root {
			s.root = dir // One root can name only one installation.
		}
		shapes = append(shapes, s)
	}
	return shapes
}

// splitMajors returns a directory of libraries for each major that has some, and the
// major that owns the rest: the one whose headers are there, else the newest.
func (d *disk) splitMajors(present map[string]string) (libraryDirs map[int]string, owner int) {
	libraryDirs = map[int]string{}
	newest := 0
	for _, part := range []string{"cuda_runtime", "cuda_nvrtc"} {
		dir, ok := present[part]
		if !ok {
			continue
		}
		s := d.prefixShape(dir, Wheels)
		for _, lib := range s.lib {
			for _, file := range d.notable(lib) {
				name, _ := cudalib.Parse(file)
				if major := name.Release().Major; major > 0 {
					libraryDirs[major], newest = cmp.Or(libraryDirs[major], lib), max(newest, major)
				}
			}
		}
		for _, include := range s.include {
			found, _ := d.headerVersion(include)
			owner = cmp.Or(owner, found.Major)
		}
	}
	return libraryDirs, cmp.Or(owner, newest)
}

// wheelRecords reads names like nvidia_cudnn_cu12-9.1.0.70.dist-info, the only sign of the
// major that a part was built for when its files' names do not follow CUDA's version.
func (d *disk) wheelRecords(site string) map[string][]int {
	records := map[string][]int{}
	parse := func(name string) (part string, major int, ok bool) {
		project, _, _ := strings.Cut(name, "-")
		project, ours := strings.CutPrefix(project, "nvidia_")
		split := strings.LastIndexByte(project, '_')
		major, ok = unifiedMajor(project[split+1:])
		part = project[:max(split, 0)]
		return part, major, ok && ours && isWheelPart(part) && strings.HasSuffix(name, ".dist-info")
	}
	for _, record := range d.children(site, func(name string) bool { _, _, ok := parse(name); return ok }) {
		part, major, _ := parse(d.Fold(d.Base(record)))
		records[part] = append(records[part], major)
	}
	return records
}
