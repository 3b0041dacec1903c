package discover

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cudalib"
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
			s := shape{root: dir, layout: Wheels, major: major, mixMinor: true}
			d.addPrefix(&s, dir)
			d.addParts(&s, sharedParts, present, records)
			shapes = append(shapes, s)
		}
	}
	for _, major := range d.splitMajors(present) {
		s := shape{layout: Wheels, major: major, mixMinor: true}
		d.addParts(&s, slices.Concat(splitParts, sharedParts), present, records)
		shapes = append(shapes, s)
	}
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
		if majors := records[part]; !ok || len(majors) > 0 && !slices.Contains(majors, s.major) {
			continue
		}
		if s.root == "" {
			s.root = dir
		}
		d.addPrefix(s, dir)
	}
}

// splitMajors tells which majors the split wheels hold. CUDA 11 and 12 install into the same
// directories: their libraries lie side by side, and the later one's headers replace the other's.
func (d *disk) splitMajors(present map[string]string) []int {
	var majors []int
	for _, part := range []string{"cuda_runtime", "cuda_nvrtc"} {
		dir, ok := present[part]
		if !ok {
			continue
		}
		s := d.prefixShape(dir, Wheels)
		for _, lib := range s.lib {
			for _, file := range d.notable(lib) {
				name, _ := cudalib.Parse(file)
				majors = append(majors, name.Release().Major)
			}
		}
		for _, include := range s.include {
			found, _ := d.headerVersion(include)
			majors = append(majors, found.Major)
		}
	}
	slices.Sort(majors)
	return slices.DeleteFunc(slices.Compact(majors), func(major int) bool { return major == 0 })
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
