package layout

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// HPCHome returns the directory that holds each release of the NVIDIA HPC SDK by default.
func HPCHome(d *disk.Disk) string {
	processor := d.Machine.Arch()
	switch processor {
	case "amd64":
		processor = "x86_64"
	case "arm64":
		processor = "aarch64"
	}
	return "/opt/nvidia/hpc_sdk/Linux_" + processor
}

// matchHPCSDK recognizes the NVIDIA HPC SDK. One release of it holds cuda/X.Y for several X.Y,
// each with its math libraries in math_libs/X.Y.
func matchHPCSDK(d *disk.Disk, dir, inside string) []Dirs {
	parent := d.Dir(dir)
	sdk := d.Dir(parent)
	if isRelease(d.Base(dir)) && d.Named(parent, "cuda", "math_libs", "comm_libs") && isHPCSDK(d, sdk) {
		return []Dirs{hpcToolkit(d, sdk, d.Base(dir))}
	}
	first, _, _ := strings.Cut(inside, "/")
	if !slices.Contains([]string{"", "cuda", "compilers", "math_libs"}, first) || !isHPCSDK(d, dir) {
		return nil
	}
	var found []Dirs
	for _, toolkit := range d.Children(d.Join(dir, "cuda"), isRelease) {
		found = append(found, hpcToolkit(d, dir, d.Base(toolkit)))
	}
	return found
}

func isHPCSDK(d *disk.Disk, dir string) bool {
	return !d.Windows && (d.Has(dir, "math_libs") || d.Has(dir, "compilers")) && d.IsDir(d.Join(dir, "cuda"))
}

func hpcToolkit(d *disk.Disk, sdk, release string) Dirs {
	dirs := Prefix(d, d.Real(d.Join(sdk, "cuda", release)), HPCSDK)
	dirs.Launchers = []string{d.Join(sdk, "compilers/bin/nvcc")} // This launcher runs the nvcc of one of the SDK's toolkits.
	for _, part := range []string{"math_libs/" + release, "comm_libs/" + release + "/nccl"} {
		dirs.addPrefix(d, d.Join(sdk, part))
	}
	for _, part := range []string{release + "/nvshmem", "nvshmem", "nccl"} {
		dirs.AddOns = append(dirs.AddOns, d.Join(sdk, "comm_libs", part))
	}
	return dirs
}

func isRelease(name string) bool {
	numbers, ok := version.Numbers(name)
	return ok && len(numbers) == 2
}
