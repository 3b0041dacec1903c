package discover

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// place is a directory that may hold an add-on's libraries.
type place struct {
	dir        string
	source     string
	inside     bool     // dir is one of the toolkit's own library directories.
	byVariable bool     // source is a variable such as CUDNN_PATH.
	includes   []string // Where to look for the headers if they are not in the include directory beside dir.
}

// The endings of the variables that build systems read, as in CUDNN_PATH and NCCL_INCLUDE_DIR.
var (
	libraryVariables = []string{"_PATH", "_HOME", "_ROOT", "_ROOT_DIR", "_DIR", "_LIB_DIR", "_LIB_PATH", "_LIBRARY_PATH", "_LIBRARY", "_LIB"}
	includeVariables = []string{"_INCLUDE_DIR", "_INCLUDE_PATH"}
)

// placeWalk passes places to yield. Each of its methods returns false once yield has, which ends the search.
type placeWalk struct {
	addOnSearch
	row   *component.Row
	yield func(place) bool
}

// libraries yields the usable files of a library in all the places where add-ons are looked for, whatever their CUDA
// major. The library need not be an add-on's: this also finds a cuBLAS that pip installed without a toolkit.
func (s addOnSearch) libraries(row *component.Row, stem string) iter.Seq[string] {
	return func(yield func(string) bool) {
		asAddOn := *row
		asAddOn.AddOn = cmp.Or(row.AddOn, &component.AddOn{Title: string(row.Name)})
		for place := range s.places(&asAddOn, true) {
			file, _ := cudafile.PickLibrary(s.disk, place.dir, stem, 0)
			if file != "" && !s.disk.Named(place.dir, "stubs") && !yield(file) {
				return
			}
		}
	}
}

// places yields the directories that may hold an add-on, in the order of the search. If everywhere is false, it
// yields only the toolkit's own directories.
func (s addOnSearch) places(row *component.Row, everywhere bool) iter.Seq[place] {
	return func(yield func(place) bool) {
		w := placeWalk{s, row, yield}
		if !w.inToolkit() || !everywhere {
			return
		}
		_ = w.besideToolkit() &&
			w.inVariables() &&
			w.inEnvironments() &&
			w.inLoaderLists() &&
			w.inUsualPlaces() &&
			w.inOtherSites()
	}
}

func (w placeWalk) inToolkit() bool {
	for _, dir := range w.disk.Distinct(w.toolkit.Lib) {
		if !w.yield(place{dir: dir, source: sourceToolkit, inside: true, includes: w.toolkit.Include}) {
			return false
		}
	}
	return true
}

func (w placeWalk) besideToolkit() bool {
	if w.toolkit.Traits.InEnvironment && w.toolkit.Records != "" && !w.inSites(sourceToolkit, w.toolkit.Records) {
		return false
	}
	return w.inPrefixes(place{source: sourceToolkit}, w.toolkit.AddOns...)
}

func (w placeWalk) inVariables() bool {
	d := w.disk
	for _, prefix := range w.row.AddOn.Variables {
		var includes []string
		for _, suffix := range includeVariables {
			includes = append(includes, variablePaths(d, prefix+suffix)...)
		}
		for _, suffix := range libraryVariables {
			for _, path := range variablePaths(d, prefix+suffix) {
				if !d.IsDir(path) {
					path = d.Dir(path)
				}
				if d.Named(path, "include") {
					path = d.Dir(path)
				}
				// cuDNN's archives before version 8.3 have a top directory "cuda".
				at := place{source: prefix + suffix, byVariable: true, includes: includes}
				if !w.inDirs(at, path) || !w.inPrefixes(at, path, d.Join(path, "cuda"), d.Join(path, "build")) {
					return false
				}
			}
		}
	}
	return true
}

// staleAddOnVariables describes each of an add-on's variables that is set, but names nothing that exists.
func staleAddOnVariables(d *disk.Disk, row *component.Row) (texts []string) {
	for _, prefix := range row.AddOn.Variables {
		for _, suffix := range slices.Concat(libraryVariables, includeVariables) {
			// A value without a separator is not meant as a path: some builds take a library's name in X_LIBRARY.
			value := d.Machine.Getenv(prefix + suffix)
			if strings.ContainsAny(value, `/\`) && len(variablePaths(d, prefix+suffix)) == 0 {
				texts = append(texts, fmt.Sprintf("%s%s=%.200q was ignored: it is not an absolute path that exists", prefix, suffix, value))
			}
		}
	}
	return texts
}

// variablePaths returns the existing paths in a variable, which people write with quotes, a "~" or as a list.
func variablePaths(d *disk.Disk, name string) []string {
	value := d.Machine.Getenv(name)
	if d.IsAbs(value) && d.Exists(value) {
		return []string{d.Tidy(value)}
	}
	entries := host.Lists(d.Machine).Split(disk.Unquote(value))
	for i, entry := range entries {
		if rest, ok := strings.CutPrefix(entry, "~/"); ok {
			entries[i] = d.Home(rest)
		}
	}
	return slices.DeleteFunc(d.Absolute(entries), func(path string) bool { return !d.Exists(path) })
}

func (w placeWalk) inEnvironments() bool {
	d := w.disk
	for _, env := range pyenv.Active(d) {
		if d.Has(env.Prefix, "conda-meta") && !w.inPrefixes(place{source: env.Source}, env.Prefix, d.Join(env.Prefix, "Library")) {
			return false
		}
		if !w.inSites(env.Source, pyenv.Sites(d, env.Prefix)...) {
			return false
		}
	}
	return true
}

func (w placeWalk) inLoaderLists() bool {
	d := w.disk
	if !w.inDirs(place{source: host.LoaderVariable(d.Machine)}, ldso.Dirs(d)...) {
		return false
	}
	entries, _ := ldso.Cached(d, "lib"+w.row.Libraries[0].Name+".so")
	for _, entry := range entries {
		// Resolve the links, because the cache says /lib/... on systems where /lib is a link to /usr/lib.
		if !w.yield(place{dir: d.Real(d.Dir(entry.Path)), source: ldso.SourceCache}) {
			return false
		}
	}
	return true
}

func (w placeWalk) inUsualPlaces() bool {
	d := w.disk
	at := place{source: ldso.SourceUsual}
	if d.Windows {
		title := w.row.AddOn.Title
		return w.inPrefixes(at, d.Glob(d.ProgramFiles(), "NVIDIA/"+title+"*/v*")...) &&
			w.inPrefixes(at, d.Glob(d.ProgramFiles(), "NVIDIA "+title+"*/v*")...)
	}
	name := string(w.row.Name)
	return w.inDirs(at, ldso.DefaultDirs(d)...) &&
		w.inPrefixes(at, "/usr/local") &&
		w.inPrefixes(at, d.Glob("/usr/local", name+"*")...) &&
		w.inPrefixes(at, d.Glob("/opt", name+"*")...) &&
		w.inPrefixes(place{source: "NVHPC_ROOT"}, d.Glob(d.VariableDir("NVHPC_ROOT", "comm_libs"), "1*/"+name)...) &&
		w.inPrefixes(at, d.Glob(layout.HPCHome(d), "2*/comm_libs/1*/"+name)...)
}

func (w placeWalk) inOtherSites() bool {
	for _, group := range pyenv.OtherSites {
		if !w.inSites(group.Source, group.Sites(w.disk)...) {
			return false
		}
	}
	return true
}

func (w placeWalk) inSites(source string, sites ...string) bool {
	d, at := w.disk, place{source: source}
	for _, site := range sites {
		for _, pattern := range wheelDirs(w.row) {
			for _, dir := range d.Glob(site, strings.ReplaceAll(pattern, "{major}", "1*")) {
				// Try the wheel's directory itself too, because TensorRT's wheel has no lib directory.
				at.dir = dir
				if !w.yield(at) || !w.inPrefixes(at, dir) {
					return false
				}
			}
		}
	}
	return true
}

func wheelDirs(row *component.Row) []string {
	return append(slices.Clone(row.WheelDirs), "nvidia/cu{major}")
}

func (w placeWalk) inPrefixes(at place, prefixes ...string) bool {
	relative := []string{"bin", "bin/x86_64", "lib"}
	if !w.disk.Windows {
		relative = []string{"lib64", "lib", "lib/" + w.disk.Base(ldso.MultiarchDir(w.disk))}
		for _, target := range cudafile.TargetDirs(w.disk) {
			relative = append(relative, target+"/lib")
		}
	}
	for _, prefix := range prefixes {
		if !w.inDirs(at, w.disk.Below(prefix, relative...)...) {
			return false
		}
	}
	return true
}

// inDirs yields each directory, and then its subdirectories that may hold the add-on's build for one CUDA version.
// Examples of those are lib/12, bin\12.8\x64 and /usr/lib/x86_64-linux-gnu/libcutensor/12.
func (w placeWalk) inDirs(at place, dirs ...string) bool {
	const maxDepth = 2
	var walk func(dir string, depth int) bool
	walk = func(dir string, depth int) bool {
		at.dir = dir
		if !w.yield(at) {
			return false
		}
		if depth == maxDepth {
			return true
		}
		for _, child := range w.builds(dir) {
			if !walk(child, depth+1) {
				return false
			}
		}
		return true
	}
	for _, dir := range dirs {
		if !walk(dir, 0) {
			return false
		}
	}
	return true
}

// builds returns the subdirectories that may hold a build for one CUDA. The one that
// is named after the toolkit's own release comes first, and then the newest.
func (w placeWalk) builds(dir string) []string {
	d := w.disk
	children := d.Children(dir, func(name string) bool {
		namesRelease := releaseMajor(name) > 0
		namesProcessor := d.Windows && name == cudafile.WindowsArch(d)
		return namesRelease || namesProcessor || !strings.Contains(name, ".") && w.row.OwnsFile(name)
	})
	rank := func(child string) []int {
		numbers, _ := version.Numbers(d.Base(child))
		if d.Base(child) == w.release {
			return append([]int{1}, numbers...)
		}
		return append([]int{0}, numbers...)
	}
	slices.SortStableFunc(children, func(a, b string) int { return slices.Compare(rank(b), rank(a)) })
	return children
}
