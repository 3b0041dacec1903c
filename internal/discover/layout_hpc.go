package discover

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
)

// hpcShapes is the NVIDIA HPC SDK. One release of it holds cuda/X.Y for several X.Y, each with
// its mathematical libraries in math_libs/X.Y.
func hpcShapes(d *disk, dir, inside string) []shape {
	parent := d.Dir(dir)
	if sdk := d.Dir(parent); isRelease(d.Base(dir)) && d.named(parent, "cuda", "math_libs", "comm_libs") && d.isHPCSDK(sdk) {
		return []shape{d.hpcShape(sdk, d.Base(dir))}
	}
	if first, _, _ := strings.Cut(inside, "/"); !slices.Contains([]string{"", "cuda", "compilers", "math_libs"}, first) || !d.isHPCSDK(dir) {
		return nil
	}
	var shapes []shape
	for _, toolkit := range d.children(d.Join(dir, "cuda"), isRelease) {
		shapes = append(shapes, d.hpcShape(dir, d.Base(toolkit)))
	}
	return shapes
}

func (d *disk) isHPCSDK(dir string) bool {
	return !d.Windows && (d.has(dir, "math_libs") || d.has(dir, "compilers")) && d.isDir(d.Join(dir, "cuda"))
}

func (d *disk) hpcShape(sdk, release string) shape {
	s := d.prefixShape(d.real(d.Join(sdk, "cuda", release)), HPCSDK)
	s.fronts = []string{d.Join(sdk, "compilers/bin/nvcc")} // It picks a toolkit by the driver's version.
	for _, part := range []string{"math_libs/" + release, "comm_libs/" + release + "/nccl"} {
		d.addPrefix(&s, d.Join(sdk, part))
	}
	return s
}

func isRelease(name string) bool {
	numbers, ok := version.Numbers(name)
	return ok && len(numbers) == 2
}
