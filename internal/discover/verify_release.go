package discover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
)

// checkRelease returns an error if path really lies in a toolkit of another CUDA release, because a link or
// nvcc.profile leads there. It is for files that state no version themselves, such as libdevice.
//
// place is where a toolkit keeps such a file, such as "bin/nvcc". The other toolkit's root is as many directories
// above the file as place has elements, and the headers there give its release.
func (v *verifier) checkRelease(path, place string) error {
	root := v.disk.Real(path)
	_, inside := v.disk.Within(v.dirs.Root, path)
	if inside && v.disk.Equal(root, path) {
		return nil
	}
	for range strings.SplitSeq(place, "/") {
		root = v.disk.Dir(root)
	}
	for _, dir := range layout.Prefix(v.disk, root, layout.Installer).Include {
		if theirs, err := cudafile.HeaderVersion(v.disk, dir); err == nil && !theirs.Agrees(v.in.Version) {
			return fmt.Errorf("it leads into CUDA %s at %s", theirs, root)
		}
	}
	return nil
}

// checkRuntimeLinks warns if dir has the cudart of two releases, and a link such as libcudart.so or libcudart.so.12
// leads to the wrong one. The linker and the loader use those links.
func (v *verifier) checkRuntimeLinks(dir string, ours version.Version) {
	files := cudafile.Libraries(v.disk, dir, cudalib.Runtime)
	namesOther := func(file string) bool {
		name, _ := cudalib.Parse(v.disk.Base(file))
		return !name.Release().Agrees(ours)
	}
	if !slices.ContainsFunc(files, namesOther) {
		return
	}
	for _, file := range slices.DeleteFunc(files, namesOther) {
		if theirs := cudafile.RealName(v.disk, file).Release(); !theirs.Agrees(ours) {
			own := v.disk.Base(v.disk.Real(v.in.Libraries[cudalib.Runtime]))
			text := fmt.Sprintf("%s leads to CUDA %s, so programs would get that instead of %s: link it to %s", file, theirs, ours, own)
			v.warnOfDamage(component.CUDART, text)
			return
		}
	}
}

// checkCompilerPackage warns if conda or pip installed the nvcc of another CUDA release than the headers. They do
// that unless the user pins nvcc's version. The release comes from the name of the package's record, because a search
// must not run nvcc.
func (v *verifier) checkCompilerPackage() {
	if v.dirs.Records == "" {
		return
	}
	var releases []version.Version
	for _, record := range v.disk.Children(v.dirs.Records, func(name string) bool { return compilerRelease(name).Known() }) {
		releases = append(releases, compilerRelease(v.disk.Fold(v.disk.Base(record))))
	}
	if len(releases) > 0 && !slices.ContainsFunc(releases, v.in.Version.Agrees) {
		text := fmt.Sprintf("%s is from CUDA %s, but the other packages beside it are from %s", v.in.NVCC, releases[0], v.in.Version)
		v.warnOfDamage(component.NVCC, text, component.NVCC)
	}
}

// compilerRelease reads cuda-nvcc-12.4.131-0.json and nvidia_cuda_nvcc-13.0.88.dist-info.
func compilerRelease(record string) version.Version {
	for _, prefix := range []string{"cuda-nvcc-", "cuda-nvcc-tools-", "nvidia_cuda_nvcc-"} {
		if rest, ok := strings.CutPrefix(record, prefix); ok {
			fields := strings.SplitN(rest, ".", 3)
			if numbers, ok := version.Numbers(strings.Join(fields[:len(fields)-1], ".")); ok && len(numbers) == 2 {
				return version.Version{Major: numbers[0], Minor: numbers[1]}
			}
		}
	}
	return version.Unknown()
}
