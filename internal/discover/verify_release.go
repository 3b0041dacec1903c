package discover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
)

// checkRelease refuses what has no version of its own, if a link or a profile leads to it in a
// toolkit of another release. place is where it lies below a toolkit's root.
func (i *inspection) checkRelease(path, place string) error {
	root := i.real(path)
	if _, inside := i.Within(i.shape.root, path); inside && i.Equal(root, path) {
		return nil
	}
	for range strings.SplitSeq(place, "/") {
		root = i.Dir(root)
	}
	for _, dir := range i.prefixShape(root, Installer).include {
		if theirs, err := i.headerVersion(dir); err == nil && !theirs.Agrees(i.in.Version) {
			return fmt.Errorf("it leads into CUDA %s at %s", theirs, root)
		}
	}
	return nil
}

// checkRuntimeLinks warns where two releases share a directory, and a name that the
// linker or the loader asks for gives the other's cudart.
func (i *inspection) checkRuntimeLinks(dir string, ours version.Version) {
	files := i.libraryFiles(dir, i.notable(dir), cudalib.Runtime)
	namesOther := func(file string) bool { name, _ := cudalib.Parse(i.Base(file)); return !name.Release().Agrees(ours) }
	if !slices.ContainsFunc(files, namesOther) {
		return
	}
	for _, file := range slices.DeleteFunc(files, namesOther) {
		if theirs := i.realName(file).Release(); !theirs.Agrees(ours) {
			i.warnOfDamage(component.CUDART, fmt.Sprintf("%s leads to CUDA %s, so programs would get that in place of %s: link it to %s",
				file, theirs, ours, i.Base(i.real(i.in.libraries[cudalib.Runtime]))))
			return
		}
	}
}

// checkCompilerPackage warns of an nvcc that conda or pip took from another release, as they do
// unless it is pinned. Only the package's record tells that without running the compiler.
func (i *inspection) checkCompilerPackage() {
	if i.shape.records == "" {
		return
	}
	var releases []version.Version
	for _, record := range i.children(i.shape.records, func(name string) bool { return compilerRelease(name).Known() }) {
		releases = append(releases, compilerRelease(i.Fold(i.Base(record))))
	}
	if len(releases) > 0 && !slices.ContainsFunc(releases, i.in.Version.Agrees) {
		i.warnOfDamage(component.NVCC, fmt.Sprintf("%s is of CUDA %s, but the other packages beside it are of %s. To match them: %s",
			i.in.NVCC, releases[0], i.in.Version, i.in.InstallCommand(component.NVCC)))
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
