package flags

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/host"
)

// A link collects the linker's options for one program.
type link struct {
	*Request
	search    []string // Directories for -L.
	linkOnly  []string // Directories for -L that come last and never get an rpath, such as the stubs.
	runtime   []string // Directories of shared libraries, and of those that they need.
	libraries []string
}

func ldflags(r *Request) ([]string, error) {
	l := &link{Request: r}
	var problems error // Report every missing library at once, each with its fix.
	for _, name := range r.libraryNames() {
		add := l.addLibrary
		switch stem := discover.LibraryStem(name); {
		case r.cross != nil:
			add = l.addCrossLibrary
			l.NoRPath = true
		case host.Paths(r.Machine).Windows:
			add = l.addImportLibrary
		case stem == cudalib.Driver || stem == "nvidia-ml":
			add = l.addDriverLibrary
		}
		problems = errors.Join(problems, add(name))
	}
	if problems != nil {
		return nil, problems
	}
	// The user may add -lcudnn, which needs a file libcudnn.so. A wheel has only libcudnn.so.9, but the view has both.
	if r.requiresAddOn() {
		l.linkOnly = slices.Concat(r.buildDirs().Link, l.linkOnly)
	}
	return l.flags()
}

// libraryNames returns the libraries to link. The name of a component, such as npp or cublas-dev, stands for its
// libraries. So does the name of the group "libraries".
func (r *Request) libraryNames() (names []string) {
	var asked []string
	for _, name := range r.Libraries {
		if !strings.EqualFold(name, string(component.Libraries)) {
			asked = append(asked, name)
			continue
		}
		group, _ := component.Parse([]component.Name{component.Libraries})
		asked = append(asked, linkedComponents(group)...)
	}
	if len(asked) == 0 {
		asked = append([]string{cudalib.Runtime}, linkedComponents(r.Require)...)
	}
	for _, name := range asked {
		for _, library := range r.librariesOf(name) {
			if len(r.Libraries) > 0 || !slices.Contains(names, library) { // Static libraries may have to be repeated.
				names = append(names, library)
			}
		}
	}
	return names
}

// linkedComponents returns those of the components that ask for a library to link: cublas-dev does, but profiler-api,
// which is only a header, does not.
func linkedComponents(components []component.Name) (names []string) {
	for _, name := range components {
		if name.IsDev() && !name.Row().HeadersSuffice {
			names = append(names, string(name))
		}
	}
	return names
}

func (r *Request) librariesOf(name string) []string {
	row := component.Name(strings.ToLower(name)).Row()
	switch {
	case row == nil || len(row.Libraries)+len(row.Static) == 0:
		return []string{name}
	case len(row.Libraries) == 0:
		return row.Static[:1]
	case row.FromDriver && host.Paths(r.Machine).Windows:
		return []string{string(row.Name)}
	}
	names := []string{row.Libraries[0].Name}
	if row.Stem() != string(row.Name) { // A suite such as NPP is not one library of its own name: link all of its parts.
		for _, library := range row.Libraries[1:] {
			if _, err := r.Library(library.Name); err == nil {
				names = append(names, library.Name)
			}
		}
	}
	return names
}

func (l *link) flags() ([]string, error) {
	var flags []string
	for _, dir := range l.distinctNonSystem(slices.Concat(l.search, l.linkOnly)) {
		flags = append(flags, "-L"+l.path(dir))
	}
	// nvcc takes -Xlinker as gcc does, but not -Wl.
	runtime := l.distinctNonSystem(l.runtime)
	for _, dir := range runtime {
		option := "-rpath"
		if l.NoRPath {
			if slices.Contains(l.search, dir) && len(runtime) == 1 {
				continue
			}
			option = "-rpath-link" // The linker looks there for what our libraries need, and records nothing.
		}
		if err := exports.CheckRPath(dir); err != nil {
			return nil, fmt.Errorf("a directory %w in an rpath: %w, or give --no-rpath", envvar.ErrInexpressible, err)
		}
		flags = append(flags, "-Xlinker", option, "-Xlinker", dir)
	}
	if len(runtime) > 0 && !l.NoRPath { // LD_LIBRARY_PATH overrides the newer DT_RUNPATH, but not DT_RPATH.
		flags = append(flags, "-Xlinker", "--disable-new-dtags")
	}
	return append(flags, l.libraries...), nil
}

// distinctNonSystem returns each directory once, and none of the system's.
func (l *link) distinctNonSystem(dirs []string) []string {
	var kept []string
	for _, dir := range exports.NotSystem(l.Machine, dirs) {
		if !slices.Contains(kept, dir) {
			kept = append(kept, dir)
		}
	}
	return kept
}

func (l *link) addLibrary(name string) error {
	file, err := l.Library(name)
	if err != nil {
		return err
	}
	l.addFile(file)
	if strings.HasSuffix(file, ".a") {
		return nil
	}
	paths := host.Paths(l.Machine)
	for _, stem := range component.LoadFirst(discover.LibraryStem(name)) {
		if needed, err := l.Library(stem); err == nil {
			l.runtime = append(l.runtime, paths.Dir(needed))
		}
	}
	return nil
}

func (l *link) addFile(file string) {
	paths := host.Paths(l.Machine)
	l.search = append(l.search, paths.Dir(file))
	l.libraries = append(l.libraries, l.option(file))
	if !strings.HasSuffix(file, ".a") {
		l.runtime = append(l.runtime, paths.Dir(file))
	} else if paths.Base(file) == "libcudart_static.a" {
		// The static cudart needs libdl, librt and libpthread, which were not part of libc before glibc 2.34.
		l.libraries = append(l.libraries, "-ldl", "-lrt", "-lpthread")
	}
}

// option returns the -l option for a file. It names the whole file unless the bare .so beside it is the same
// library: wheels have no bare names, so -lcudart would find another toolkit's.
func (l *link) option(file string) string {
	paths := host.Paths(l.Machine)
	if stem, isStatic := strings.CutSuffix(paths.Base(file), "_static.a"); isStatic {
		return "-l" + strings.TrimPrefix(stem, "lib") + "_static"
	}
	stem, _, _ := strings.Cut(paths.Base(file), ".so")
	bare, err := l.Machine.Resolve(paths.Join(paths.Dir(file), stem+".so"))
	if target, _ := l.Machine.Resolve(file); err == nil && bare == target {
		return "-l" + strings.TrimPrefix(stem, "lib")
	}
	return "-l:" + paths.Base(file)
}

// addDriverLibrary links libcuda or NVML, which come with the driver. Their stubs have the real
// sonames, so any toolkit's will do where ours has none and no driver is installed.
func (l *link) addDriverLibrary(name string) error {
	stem := discover.LibraryStem(name)
	use := func(dirs []string, file, option string) bool {
		at := slices.IndexFunc(dirs, func(dir string) bool { return host.Exists(l.Machine, dir+"/"+file) })
		if at >= 0 {
			l.linkOnly = append(l.linkOnly, dirs[at])
			l.libraries = append(l.libraries, option)
		}
		return at >= 0
	}
	stub, soname := "lib"+stem+".so", "lib"+stem+".so.1"
	if use(l.StubPaths, stub, "-l"+stem) {
		return nil
	}
	if driver, err := discover.Driver(l.Machine); err == nil && use([]string{host.Paths(l.Machine).Dir(driver)}, soname, "-l:"+soname) {
		return nil
	}
	if all, _ := discover.FindAll(discover.Query{Machine: l.Machine}); all != nil {
		for _, other := range all.Candidates {
			if use(other.StubPaths, stub, "-l"+stem) {
				return nil
			}
		}
	}
	return discover.NotFound("%s has no stub of %s, and neither a driver nor another toolkit has one: install the NVIDIA driver, or a toolkit with stubs (%s)",
		l.Installation, stub, advice.Toolkit(discover.SystemInstaller(l.Machine), l.Version.String()))
}

// addImportLibrary links on Windows, which has no rpath: programs find their DLLs on PATH.
func (l *link) addImportLibrary(name string) error {
	name = strings.TrimSuffix(strings.TrimPrefix(name, "lib"), ".lib")
	file, err := l.Library(name + ".lib")
	if err != nil {
		return err
	}
	l.search = append(l.search, host.Paths(l.Machine).Dir(file))
	l.libraries = append(l.libraries, "-l"+name)
	return nil
}
