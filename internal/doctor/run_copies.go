package doctor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/ldso/trace"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// The functions here find another copy of a library on this machine, and ask the model of the loader whether a fix would work.

// load returns a file and the libraries that it links, as the loader of a machine would find them.
func load(machine host.Machine, path string) (*ldso.Loader, []*ldso.Node) {
	loader := ldso.NewLoader(machine)
	file, err := loader.Read(path)
	if err != nil || !file.Kind.Loadable() {
		return loader, nil
	}
	return loader, loader.Load(path, file, nil)
}

// loaderCopies returns each file at which the loader of a machine would stop for a request, in its order.
func (r *run) loaderCopies(machine host.Machine, library trace.Library) []ldso.Copy {
	loader, nodes := load(machine, r.fileOf(library.AskedBy))
	if len(nodes) == 0 {
		return nil
	}
	return slices.Collect(loader.Copies(nodes[0], r.paths.Base(library.Name)))
}

// unreachable returns the libraries that a file links, and that the loader of a machine would not find.
// It leaves out those that the process has loaded by then.
func (r *run) unreachable(machine host.Machine, file string, process trace.Process) []string {
	_, nodes := load(machine, file)
	var names []string
	for _, node := range nodes {
		if node.Path == "" && !r.wasFound(node.Name, process) {
			names = append(names, node.Name)
		}
	}
	return names
}

// withLoaderPath returns this machine with another value of LD_LIBRARY_PATH, or on Windows of PATH.
func (r *run) withLoaderPath(value string) host.Machine {
	setting := host.LoaderVariable(r.machine) + "=" + value
	return host.WithEnviron(r.machine, append(slices.Clone(r.machine.Environ()), setting))
}

// copyFor looks on this machine for another file with the name of a fault's library, one that would not have the fault.
// It returns "" if there is none. It prefers the program's own files, then those of its Python environment, and last
// those of the toolkits.
func (r *run) copyFor(f fault) string {
	name, needer := r.paths.Base(f.library.Name), r.fileOf(f.library.AskedBy)
	var candidates []string
	for _, own := range r.loaderCopies(r.machine, f.library) {
		candidates = append(candidates, own.Path)
	}
	if needer != "" {
		for _, below := range []string{".", "lib", "../lib", "../lib64"} {
			candidates = append(candidates, r.paths.Join(r.paths.Dir(host.RealPath(r.machine, needer)), below, name))
		}
	}
	for _, site := range r.sitesOf(needer) {
		candidates = append(candidates, pyenv.SharedLibraries(site)[strings.ToLower(name)])
	}
	switch id := needs.Identify(name); {
	case id.FromDriver:
		if file, err := discover.Driver(r.machine); err == nil {
			candidates = []string{r.paths.Join(r.paths.Dir(file), name)}
		}
	case id.Row != nil:
		candidates = slices.Concat(candidates, r.survey.Copies(name), r.survey.LooseCopies(name))
	}
	majors := r.majorsOf(f.process)
	lastResort := ""
	for _, file := range disk.Unique(candidates) {
		isOther := file != "" && (f.kind == missing || !host.SamePath(r.machine, file, f.library.Path))
		if !isOther || r.checkFile(file) != nil {
			continue
		}
		fits := r.suits(file, majors) && !r.wouldMix(file, f.process) && !r.isTooOld(file, f)
		if !fits || f.cures != nil && !f.cures(file) {
			continue
		}
		if !r.lacksBuiltins(file) && !r.lacksUnversionedSymbol(file, f) {
			return file
		}
		lastResort = cmp.Or(lastResort, file)
	}
	return lastResort
}

// lacksBuiltins reports whether a file is an NVRTC with no libnvrtc-builtins beside it. It loads, but compiles nothing.
func (r *run) lacksBuiltins(file string) bool {
	return needs.Identify(file).Stem == cudalib.NVRTC && len(cudafile.Libraries(r.files, r.paths.Dir(file), cudalib.Builtins)) == 0
}

// lacksUnversionedSymbol reports whether the copy at file lacks a symbol that the program probably takes from it. It is
// for libraries like NCCL, whose symbols have no versions, so that isTooOld cannot check them. Only the prefix of a
// symbol then suggests its library, as for ncclMemFree and libnccl.so.2, so the answer is not certain.
func (r *run) lacksUnversionedSymbol(file string, f fault) bool {
	if f.library.Opened {
		return false
	}
	asker, askerErr := object.OpenSymbols(r.fileOf(f.library.AskedBy))
	offered, offeredErr := object.OpenSymbols(file)
	stem := needs.Identify(file).Stem
	return askerErr == nil && offeredErr == nil && slices.ContainsFunc(asker.Imports, func(wanted object.Import) bool {
		return wanted.Version == "" && object.Family(wanted.Name) == stem && !offered.Defines(wanted)
	})
}

// isTooOld reports whether the copy at file lacks a symbol that the program needs from it. For example, libcudart.so.12
// of CUDA 12.4 has no cudaLibraryUnload. A fix puts the copy's whole directory on the loader's path, so this also
// checks the other libraries that the program would then get from that directory.
func (r *run) isTooOld(file string, f fault) bool {
	if f.library.Opened {
		return false
	}
	linked, err := needs.Of(r.machine, r.fileOf(f.library.AskedBy), nil)
	return err == nil && slices.ContainsFunc(linked.Libraries, func(library needs.Library) bool {
		offered := r.paths.Join(r.paths.Dir(file), library.Name)
		isTaken := offered == file || !r.wasFound(library.Name, f.process) && r.checkFile(offered) == nil
		return isTaken && library.CheckCopy(offered) != nil
	})
}

// wasFound reports whether the loader found a library of some name for a process.
func (r *run) wasFound(name string, process trace.Process) bool {
	return slices.ContainsFunc(process.Libraries, func(library trace.Library) bool {
		return library.Outcome != trace.NotMapped && r.paths.Base(library.Name) == name
	})
}

// wouldMix reports whether using the copy at file would mix two releases of a library that has several parts, such as
// cuDNN. That happens if the process loads another part through an RPATH or an absolute path, which LD_LIBRARY_PATH
// cannot override, and that part is of another release than the copy.
func (r *run) wouldMix(file string, process trace.Process) bool {
	id := needs.Identify(file)
	return id.Row != nil && slices.ContainsFunc(process.Libraries, func(part trace.Library) bool {
		partID := needs.Identify(part.Name)
		stays := part.Outcome == trace.Loaded && (part.Source == search.ByPath || part.Source == search.RPath)
		sibling := r.paths.Join(r.paths.Dir(file), r.paths.Base(part.Name))
		return stays && partID.Row == id.Row && partID.Stem != id.Stem && r.checkFile(sibling) == nil && !r.isSameRelease(sibling, part.Path)
	})
}

// sitesOf returns the site-packages that holds a file, and then those of the active Python.
func (r *run) sitesOf(file string) []string {
	sites := pyenv.ActivePython(r.machine).Sites
	if _, site := pyenv.PackageOf(file); site != "" {
		sites = slices.Insert(sites, 0, site)
	}
	return disk.Unique(sites)
}

// majorsOf returns the CUDA majors that a process is for, as far as the framework and the libraries that it links tell.
func (r *run) majorsOf(process trace.Process) needs.Majors {
	var majors needs.Majors
	if r.framework != nil {
		majors = needs.Majors{r.framework.CUDA.Major}
	}
	for _, library := range process.Libraries {
		if library.Outcome == trace.Loaded || !library.Opened {
			majors = majors.Narrow(needs.Identify(library.Name).Majors()...)
		}
	}
	return majors
}

// suits reports whether the library at file was built for one of the CUDA majors. That matters for a name that is the
// same in all majors, such as libcudnn.so.9. It returns true if the file's major is unknown.
func (r *run) suits(file string, majors needs.Majors) bool {
	id := needs.Identify(file)
	if len(majors) == 0 || id.Row == nil || id.FromDriver || len(id.Majors()) == 1 {
		return true
	}
	if id.IsAddOn() {
		major := r.survey.AddOnMajor(file)
		return major == 0 || slices.Contains(majors, major)
	}
	owners := r.survey.Owners(file)
	return len(owners) == 0 || slices.ContainsFunc(owners, func(owner *discover.Installation) bool {
		return !owner.Version.Known() || slices.Contains(majors, owner.Version.Major)
	})
}
