package discover

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
)

// findLibraries sets LibraryPaths. It keeps a directory only if it has a library that the earlier
// ones lack, and never one whose cudart and NVRTC are of another CUDA version.
func (v *verifier) findLibraries() {
	d := v.disk
	for _, dir := range d.Distinct(v.dirs.Lib) {
		isForeignNVVM := d.Named(d.Dir(dir), "nvvm") && v.checkRelease(dir, "nvvm/lib64") != nil
		if d.Named(dir, "stubs", "compat") || isForeignNVVM {
			continue
		}
		if _, err := d.List(dir); err != nil {
			v.addError(component.CUDART, dir, err)
		}
		before := len(v.in.Libraries)
		held := []presence{v.findRuntime(dir), v.findNVRTC(dir)}
		if slices.Contains(held, otherVersion) && !slices.Contains(held, thisVersion) {
			continue
		}
		v.findOtherLibraries(dir)
		if len(v.in.Libraries) > before {
			v.in.LibraryPaths = append(v.in.LibraryPaths, dir)
			v.in.StubPaths = append(v.in.StubPaths, d.Below(dir, "stubs")...)
		}
	}
	for _, dir := range v.dirs.Imports {
		if d.Exists(d.Join(dir, "cudart.lib")) || d.Exists(d.Join(dir, "cuda.lib")) {
			v.in.StubPaths = append(v.in.StubPaths, dir)
		}
	}
}

// findOtherLibraries finds the libraries whose names do not give the toolkit's release, such as cuBLAS.
func (v *verifier) findOtherLibraries(dir string) {
	var tried []*component.Row
	for _, entry := range v.disk.Entries(dir) {
		row := component.OfLibraryFile(entry)
		if row == nil || component.IsCore(row.Name) || row.FromDriver || !isPartOfToolkit(row) {
			continue
		}
		if v.found[row.Name] || slices.Contains(tried, row) {
			continue
		}
		tried = append(tried, row)
		if file := v.pickLibrary(dir, row); file != "" {
			v.in.Libraries[row.Stem()] = file
			v.found[row.Name] = true
		}
	}
}

// pickLibrary returns the file of a component's main library in a directory, or "".
func (v *verifier) pickLibrary(dir string, row *component.Row) string {
	d, major := v.disk, v.in.Version.Major
	if row.AlwaysVerified {
		file, err := cudafile.PickLibrary(d, dir, row.Stem(), major)
		if err != nil {
			v.addFault(row.Name, err.Error())
		}
		return file
	}
	for _, file := range cudafile.Libraries(d, dir, row.Stem()) {
		// To keep the search fast, this library is judged by its name alone. So a name without a number does not
		// count: a development package installs libnvjpeg.so as a link, which is broken until the library is
		// installed.
		name, _ := cudalib.Parse(d.Base(file))
		if len(name.Numbers) > 0 && component.Fits(name, major) {
			return file
		}
	}
	return ""
}

// presence says whether a directory has a library, and whether that is of the installation's CUDA version.
type presence uint8

const (
	absent presence = iota
	thisVersion
	otherVersion
)

func (v *verifier) findRuntime(dir string) presence {
	file, release, held := v.pickRelease(component.CUDART, dir, cudalib.Runtime, v.in.Version)
	if held == thisVersion && !v.found[component.CUDART] {
		v.keepVersioned(component.CUDART, file, release)
		v.checkRuntimeLinks(dir, release)
	}
	return held
}

func (v *verifier) findNVRTC(dir string) presence {
	file, release, held := v.pickRelease(component.NVRTC, dir, cudalib.NVRTC, v.in.Version)
	if held != thisVersion || v.found[component.NVRTC] {
		return held
	}
	if !release.Exact() && !v.dirs.Traits.MixesMinors {
		release = v.in.Version
	}
	builtins, exact, _ := v.pickRelease(component.NVRTC, dir, cudalib.Builtins, release)
	if builtins == "" {
		v.addFault(component.NVRTC, file+": its nvrtc-builtins library is missing")
		return thisVersion
	}
	v.in.Libraries[cudalib.Builtins] = builtins
	if exact.Exact() {
		release = exact
	}
	v.keepVersioned(component.NVRTC, file, release)
	return thisVersion
}

// keepVersioned adds cudart or NVRTC to the installation. release is the CUDA version in the file's name. It becomes
// the installation's version if no headers have given one.
func (v *verifier) keepVersioned(c component.Name, file string, release version.Version) {
	v.in.Libraries[c.Row().Stem()] = file
	v.found[c] = true
	v.anchor = cmp.Or(v.anchor, file)
	switch {
	case !release.Agrees(v.in.Version):
		v.warnOfDamage(c, fmt.Sprintf("%s is from CUDA %s, but the other wheels beside it are from %s", file, release, v.in.Version), c)
	case !v.in.Version.Exact() && release.Known():
		v.in.Version = release
	}
}

// pickRelease finds a good library of the wanted release in a directory.
func (v *verifier) pickRelease(c component.Name, dir, stem string, wanted version.Version) (string, version.Version, presence) {
	d, held := v.disk, absent
	for _, file := range cudafile.Libraries(d, dir, stem) {
		if err := d.CheckLibrary(file); err != nil {
			v.addFault(c, cudafile.LibraryFault(file, err).Error())
			continue
		}
		name, _ := cudalib.Parse(d.Base(file))
		// NVRTC opens a name like libnvrtc-builtins.so.12.4, so that name counts, wherever it links to.
		if stem != cudalib.Builtins || !name.Release().Exact() {
			name = cudafile.RealName(d, file)
		}
		release := name.Release()
		minorMayDiffer := v.dirs.Traits.MixesMinors && stem != cudalib.Builtins
		if release.Agrees(wanted) || minorMayDiffer && release.Major == wanted.Major {
			return file, release, thisVersion
		}
		held = otherVersion
		// Wheels for CUDA 11 and 12 share their directories, and each major is an
		// installation of its own. There, a library of the other major is no fault.
		if v.dirs.Major == 0 {
			v.addFault(c, fmt.Sprintf("%s: it is from CUDA %s, not %s", file, release, wanted))
		}
	}
	return "", version.Unknown(), held
}
