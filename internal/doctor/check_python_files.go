package doctor

import (
	"maps"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/inspect"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// frameworkFiles examines a framework's compiled files, and the libraries that they would load.
// Their kernels are compared with the hardware, as far as that is known.
func (e *exam) frameworkFiles(framework pyenv.Framework, hardware compat.Hardware) Finding {
	report := &inspect.Report{}
	if e.machine.Live() { // A snapshot does not hold the files' contents.
		report = inspect.Check(framework.Dir, inspect.Options{
			Machine: e.machine, Hardware: func() (compat.Hardware, error) { return hardware, nil },
			Assumed: true, // The driver's library has its own checks.
		})
	}
	linked := map[string]inspect.Library{}
	for _, file := range report.Files {
		for _, library := range file.Libraries {
			if row := component.OfLibraryFile(library.Name); row != nil && !row.FromDriver && linked[library.Name].Source != search.LibraryPath {
				linked[library.Name] = library
			}
		}
	}

	hidden := warning("%s hides libraries of %s", host.LoaderVariable(e.machine), framework)
	var entries []loaderEntry
	var other Finding
	bundled := e.bundledLibraries(framework)
	for _, group := range report.Groups() {
		found, library := group[0], linked[group[0].Subject]
		evidence := e.paths.Base(found.File) + " " + found.Summary
		switch {
		case found.Subject == cudalib.DriverName(e.paths.Windows):
		case found.ID == inspect.LibraryHidden && found.Status == inspect.Warning && !e.differ(library.Path, bundled[library.Name]):
		case found.ID == inspect.LibraryHidden && library.Source == search.LibraryPath:
			hidden, entries = hidden.because(evidence), append(entries, loaderEntry{file: library.Path})
			if found.Status == inspect.Failure {
				hidden.Status = Failure
			}
		case other.isProblem():
		case found.Status == inspect.Failure, found.ID == inspect.LibraryHidden && !e.paths.Windows:
			other = e.otherFileProblem(framework, found).because(evidence)
		}
	}
	for _, file := range e.hiddenAtRunTime(bundled, linked) {
		hidden, entries = hidden.because(file.taken+" hides "+file.own), append(entries, loaderEntry{file: file.taken})
	}
	if len(entries) == 0 {
		return other
	}
	return worst([]Finding{hidden.fixedBy(e.dropFromLoaderPath(entries...)), other})
}

func (e *exam) otherFileProblem(framework pyenv.Framework, found inspect.Finding) Finding {
	f := failure("%s cannot load one of its libraries", framework)
	switch found.ID {
	case inspect.KernelsMissing, inspect.PTXTooNew, inspect.DriverTooOld:
		return failure("%s cannot run its kernels here", framework).fixedBy(e.installFramework(framework))
	case inspect.LibraryHidden:
		f = warning("another release hides one of the libraries of %s", framework)
	}
	if found.Status == inspect.Failure {
		f.Status = Failure
	}
	return f.fixedBy(commented("cuda-env inspect "+e.word(framework.Dir), "gives the fix for each file"))
}

type hiddenFile struct{ taken, own string }

// hiddenAtRunTime finds hidden libraries that no file links, and that inspect therefore cannot see. JAX and TensorFlow
// open all of theirs by name. A framework that links its libraries still has cuDNN, which opens its own parts that way.
func (e *exam) hiddenAtRunTime(bundled map[string]string, linked map[string]inspect.Library) []hiddenFile {
	if e.paths.Windows || e.machine.Getenv("LD_LIBRARY_PATH") == "" { // On Windows, Python does not search PATH for DLLs.
		return nil
	}
	var hidden []hiddenFile
	for _, name := range slices.Sorted(maps.Keys(bundled)) {
		row := component.OfLibraryFile(name)
		if _, isLinked := linked[name]; isLinked || len(linked) > 0 && row.Name != component.CuDNN {
			continue
		}
		if taken, source := e.survey.LoaderTakes(name); source == "LD_LIBRARY_PATH" && e.differ(taken, bundled[name]) {
			hidden = append(hidden, hiddenFile{taken, bundled[name]})
		}
	}
	return hidden
}

// bundledLibraries returns the CUDA libraries that pip installed with a framework, by file name.
func (e *exam) bundledLibraries(framework pyenv.Framework) map[string]string {
	dirs, wheels := []string{framework.Dir}, e.paths.Join(framework.Site, "nvidia")
	names, _ := e.machine.List(wheels, func(name string) bool { return !strings.HasPrefix(name, "_") })
	for _, name := range names {
		dirs = append(dirs, e.paths.Join(wheels, name))
	}
	files := map[string]string{}
	for _, dir := range dirs {
		names, _ := e.machine.List(e.paths.Join(dir, "lib"), func(name string) bool {
			parsed, _ := cudalib.Parse(name)
			return component.OfLibraryFile(name) != nil && len(parsed.Numbers) > 0 && component.Fits(parsed, framework.CUDA.Major)
		})
		for _, name := range names {
			files[name] = e.paths.Join(dir, "lib", name)
		}
	}
	return files
}

// differ reports whether a library may be of another release than the framework's own copy, which may be "".
// Updates within one CUDA release are compatible, so they count as the same.
func (e *exam) differ(taken, own string) bool {
	if own == "" {
		return true
	}
	isAddOn := component.OfLibraryFile(e.paths.Base(own)).AddOn != nil
	if first, second := e.survey.Owners(taken), e.survey.Owners(own); !isAddOn && len(first) > 0 && len(second) > 0 {
		return !first[0].Version.Agrees(second[0].Version)
	}
	return e.machine.Live() && !host.SamePath(e.machine, taken, own) && !inspect.SameLibrary(taken, own)
}
