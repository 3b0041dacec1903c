package discover

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
)

// plainStems are the libraries whose names say nothing of the toolkit's minor release.
var plainStems = []string{"cublas", "cufft", "curand", "cusolver", "cusparse", "cupti", "nvjitlink", "cudnn", "nccl", "nvvm"}

func isKnownStem(stem string) bool {
	return stem == cudalib.Runtime || stem == cudalib.NVRTC || stem == cudalib.Builtins || slices.Contains(plainStems, stem)
}

func isKnownLibrary(file string) bool {
	// Most of a system's thousands of libraries fail this first test, which costs nothing.
	if rest := strings.TrimPrefix(file, "lib"); rest == "" || rest[0]|0x20 != 'c' && rest[0]|0x20 != 'n' {
		return false
	}
	name, ok := cudalib.Parse(file)
	return ok && isKnownStem(name.Stem)
}

// libraryFiles returns those of a directory's files that are named like a stem's library, best
// first: the newest soname, then its longer names, and last the bare name, which may be stale.
func (d *disk) libraryFiles(dir string, files []string, stem string) []string {
	type candidate struct {
		file    string
		numbers []int
	}
	var candidates []candidate
	for _, file := range files {
		if name, ok := cudalib.Parse(file); ok && name.Stem == stem && d.Windows == strings.HasSuffix(d.Fold(file), ".dll") {
			candidates = append(candidates, candidate{file, append(name.Numbers, -1)})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(b.numbers[0]-a.numbers[0], len(a.numbers)-len(b.numbers), slices.Compare(b.numbers, a.numbers))
	})
	paths := make([]string, len(candidates))
	for i, c := range candidates {
		paths[i] = d.Join(dir, c.file)
	}
	return paths
}

// realName is the name of the file behind a library's links, if that is still a name of the
// same library. People make links that lie, such as libcudart.so.12 to version 11.
func (d *disk) realName(file string) cudalib.Name {
	name, _ := cudalib.Parse(d.Base(file))
	if target, ok := cudalib.Parse(d.Base(d.real(file))); ok && target.Stem == name.Stem && len(target.Numbers) > 0 {
		return target
	}
	return name
}

// pickLibrary returns the first good file that can belong to a CUDA major, or the first one's fault.
func (d *disk) pickLibrary(files []string, major int) (string, error) {
	var fault error
	for _, file := range files {
		name, _ := cudalib.Parse(d.Base(file))
		if len(name.Numbers) == 0 {
			name = d.realName(file)
		}
		if !component.Fits(name, major) {
			continue
		}
		err := d.checkLibrary(file)
		if err == nil {
			return file, nil
		}
		// A development package leaves its bare link dangling until the library is installed.
		if !isAbsent(err) || len(name.Numbers) > 0 {
			fault = cmp.Or(fault, libraryFault(file, err))
		}
	}
	return "", fault
}

func libraryFault(file string, err error) error {
	if isAbsent(err) { // It was listed, so it is a link.
		return errors.New(file + ": the link leads nowhere")
	}
	return errors.New(file + ": " + reason(err))
}

// findLibraries lists each directory that adds a library, and none that is another version's.
func (i *inspection) findLibraries() {
	for _, dir := range i.distinct(i.shape.lib) {
		if i.named(dir, "stubs", "compat") || i.named(i.Dir(dir), "nvvm") && i.checkRelease(dir, "nvvm/lib64") != nil {
			continue
		}
		if _, err := i.listing(dir); err != nil {
			i.note(component.CUDART, dir, err)
		}
		before := len(i.in.libraries)
		runtime, nvrtc := i.findRuntime(dir), i.findNVRTC(dir)
		if (runtime == foreign || nvrtc == foreign) && runtime != ours && nvrtc != ours {
			continue
		}
		for _, stem := range plainStems {
			if i.in.libraries[stem] != "" {
				continue
			}
			file, err := i.pickLibrary(i.libraryFiles(dir, i.notable(dir), stem), i.in.Version.Major)
			if err != nil && slices.Contains(component.Names()[:16], component.Name(stem)) {
				i.noteText(component.Name(stem), err.Error())
			} else if file != "" {
				i.keep(stem, file)
			}
		}
		if len(i.in.libraries) > before {
			i.in.LibraryPaths = append(i.in.LibraryPaths, dir)
			i.in.StubPaths = append(i.in.StubPaths, i.below(dir, "stubs")...)
		}
	}
	for _, dir := range i.shape.imports {
		if i.exists(i.Join(dir, "cudart.lib")) || i.exists(i.Join(dir, "cuda.lib")) {
			i.in.StubPaths = append(i.in.StubPaths, dir)
		}
	}
}

func (i *inspection) keep(stem, file string) {
	i.in.libraries[stem], i.found[component.Name(stem)] = file, true
}

// ownership is whose copy of a library a directory holds.
type ownership uint8

const (
	absent ownership = iota
	ours
	foreign
)

func (i *inspection) findRuntime(dir string) ownership {
	file, release, owner := i.pickRelease(component.CUDART, dir, cudalib.Runtime, i.in.Version)
	if owner == ours && !i.found[component.CUDART] {
		i.adopt(cudalib.Runtime, file, release)
		i.checkRuntimeLinks(dir, release)
	}
	return owner
}

func (i *inspection) findNVRTC(dir string) ownership {
	file, release, owner := i.pickRelease(component.NVRTC, dir, cudalib.NVRTC, i.in.Version)
	if owner != ours || i.found[component.NVRTC] {
		return owner
	}
	if !release.Exact() && !i.shape.mixMinor {
		release = i.in.Version
	}
	builtins, exact, _ := i.pickRelease(component.NVRTC, dir, cudalib.Builtins, release)
	if builtins == "" {
		i.noteText(component.NVRTC, file+": its nvrtc-builtins library is missing")
		return ours
	}
	i.in.libraries[cudalib.Builtins] = builtins
	if exact.Exact() {
		release = exact
	}
	i.adopt(cudalib.NVRTC, file, release)
	return ours
}

// adopt keeps cudart or NVRTC, whose names give the version where the headers do not.
func (i *inspection) adopt(stem, file string, release version.Version) {
	i.keep(stem, file)
	i.anchor = cmp.Or(i.anchor, file)
	switch {
	case !release.Agrees(i.in.Version):
		i.warnOfDamage(component.Name(stem), fmt.Sprintf("%s is of CUDA %s, but the other wheels beside it are of %s. To match them: %s",
			file, release, i.in.Version, i.in.InstallCommand(component.Name(stem))))
	case !i.in.Version.Exact() && release.Known():
		i.in.Version = release
	}
}

// pickRelease finds a good library of the wanted release in a directory.
func (i *inspection) pickRelease(c component.Name, dir, stem string, wanted version.Version) (string, version.Version, ownership) {
	owner := absent
	for _, file := range i.libraryFiles(dir, i.notable(dir), stem) {
		if err := i.checkLibrary(file); err != nil {
			i.noteText(c, libraryFault(file, err).Error())
			continue
		}
		name, _ := cudalib.Parse(i.Base(file))
		if stem != cudalib.Builtins || !name.Release().Exact() { // NVRTC asks for its builtins by this very name.
			name = i.realName(file)
		}
		release := name.Release()
		if release.Agrees(wanted) || i.shape.mixMinor && stem != cudalib.Builtins && release.Major == wanted.Major {
			return file, release, ours
		}
		owner = foreign
		if i.shape.major == 0 { // Otherwise it is of the next installation in this root.
			i.noteText(c, fmt.Sprintf("%s: it is of CUDA %s, not %s", file, release, wanted))
		}
	}
	return "", version.Unknown(), owner
}
