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

// findLibraries keeps each directory that adds a library, and none that belongs to another version.
func (v *verifier) findLibraries() {
	d := v.disk
	for _, dir := range d.Distinct(v.dirs.Lib) {
		if d.Named(dir, "stubs", "compat") || d.Named(d.Dir(dir), "nvvm") && v.checkRelease(dir, "nvvm/lib64") != nil {
			continue
		}
		if _, err := d.List(dir); err != nil {
			v.addError(component.CUDART, dir, err)
		}
		before := len(v.in.Libraries)
		runtime, nvrtc := v.findRuntime(dir), v.findNVRTC(dir)
		if (runtime == otherVersion || nvrtc == otherVersion) && runtime != thisVersion && nvrtc != thisVersion {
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

// findOtherLibraries finds the libraries whose names do not give the toolkit's release.
func (v *verifier) findOtherLibraries(dir string) {
	d, major := v.disk, v.in.Version.Major
	var tried []*component.Row
	for _, entry := range d.Entries(dir) {
		row := component.OfLibraryFile(entry)
		if row == nil || component.IsCore(row.Name) || row.FromDriver || !isPartOfToolkit(row) || v.found[row.Name] || slices.Contains(tried, row) {
			continue
		}
		tried = append(tried, row)
		var file string
		if row.AlwaysVerified {
			var err error
			if file, err = cudafile.PickLibrary(d, dir, row.Stem(), major); err != nil {
				v.addFault(row.Name, err.Error())
			}
		} else if files := cudafile.Libraries(d, dir, row.Stem()); len(files) > 0 {
			// A bare name alone is the link that a development package leaves before its library is installed.
			at := slices.IndexFunc(files, func(file string) bool {
				name, _ := cudalib.Parse(d.Base(file))
				return len(name.Numbers) > 0 && component.Fits(name, major)
			})
			if at >= 0 {
				file = files[at]
			}
		}
		if file != "" {
			v.in.Libraries[row.Stem()], v.found[row.Name] = file, true
		}
	}
}

// presence says which version of a library a directory holds.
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

// keepVersioned keeps cudart or NVRTC, whose names give the version where the headers do not.
func (v *verifier) keepVersioned(c component.Name, file string, release version.Version) {
	v.in.Libraries[c.Row().Stem()], v.found[c] = file, true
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
		if stem != cudalib.Builtins || !name.Release().Exact() { // NVRTC asks for its builtins by exactly this name.
			name = cudafile.RealName(d, file)
		}
		release := name.Release()
		if release.Agrees(wanted) || v.dirs.Traits.MixesMinors && stem != cudalib.Builtins && release.Major == wanted.Major {
			return file, release, thisVersion
		}
		held = otherVersion
		if v.dirs.Major == 0 { // Otherwise it belongs to the next installation in this root.
			v.addFault(c, fmt.Sprintf("%s: it is from CUDA %s, not %s", file, release, wanted))
		}
	}
	return "", version.Unknown(), held
}
