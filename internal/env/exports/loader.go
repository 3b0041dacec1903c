package exports

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

const loaderPath = "LD_LIBRARY_PATH"

// planLoader adds as little as it can to LD_LIBRARY_PATH, because that variable also overrides the
// libraries that programs such as Julia and PyTorch bring along.
func (p *planner) planLoader() {
	if p.options.LDPath == LDNever || p.paths.Windows {
		return
	}
	old := p.env.Getenv(loaderPath)
	kept := strings.Join(slices.DeleteFunc(p.lists.Split(old), p.isRival), ":")
	front := p.dirs.Load
	var protectedWheels *discover.Installation
	if p.options.LDPath == LDAuto {
		front, protectedWheels = p.neededByLoader(kept)
	}
	beforeToolkit := p.options.Program.carriedDirs(p.files)
	switch {
	case protectedWheels == nil:
	case p.options.Program != nil:
		beforeToolkit = append(beforeToolkit, p.wheelDirsForProgram()...)
		front = p.dirs.Load
		protectedWheels = nil
	default:
		kept = old // The chosen toolkit stays off the path, so do not remove another toolkit that programs may still need.
	}

	var back []string
	driver, isHidden := p.findDriver(kept)
	driverDir := p.paths.Dir(driver.Path)
	lacksBareName, hidesBareName := p.bareDriverFault(kept, driverDir)
	switch {
	case driver.Path == "" || isSystem(driverDir):
	case isHidden || hidesBareName:
		front = append(slices.Clone(front), driverDir)
	case !driver.ByLoader || lacksBareName:
		back = []string{driverDir}
	}
	if len(beforeToolkit)+len(front)+len(back) > 0 || kept != old {
		p.rewriteLoaderPath(slices.Concat(beforeToolkit, front), back, protectedWheels == nil)
	}
	// The directories of beforeToolkit hide the toolkit's libraries on purpose, which needs no warning.
	p.warnOfUnloadable(withoutEntries(p.env.Getenv(loaderPath), beforeToolkit), front, protectedWheels)
}

// warnOfUnloadable warns if programs will not load cudart or a required add-on when LD_LIBRARY_PATH has the value path.
// added has the directories that we have just put on it. wheels is not nil if we have left a directory off
// so as not to override these Python wheels.
func (p *planner) warnOfUnloadable(path string, added []string, wheels *discover.Installation) {
	files := []string{p.in.Libraries[cudalib.Runtime]}
	for _, addOn := range p.in.AddOns {
		files = append(files, addOn.Library)
	}
	for _, file := range files {
		if file == "" || slices.Contains(added, p.paths.Dir(file)) || p.loaderTakes(path, file) {
			continue
		}
		problem := "programs will not load " + file
		remedy := "link with `cuda-env flags ldflags`, which sets an rpath"
		if wheels != nil {
			problem += fmt.Sprintf(", because adding it to %s would override the active Python environment's wheels (%s)", loaderPath, wheels)
			remedy += ", or give --ld-path=always"
		}
		p.Warnings.Add(Unloadable, problem, remedy)
	}
}

func (p *planner) rewriteLoaderPath(front, back []string, dropRivals bool) {
	for _, dir := range slices.Concat(front, back) {
		if err := search.CheckDir(dir, ";"); err != nil {
			p.refuse(loaderPath, fmt.Errorf("%w, or give --ld-path=never", err))
		}
		p.alwaysPrinted = append(p.alwaysPrinted, loaderPath)
	}
	p.env.Rewrite(loaderPath, undo.Directories, undo.Rewrite{
		Front: p.entries(loaderPath, front),
		Back:  p.entries(loaderPath, back),
		// An empty entry means the working directory. Users rarely mean that: it is left over from
		// LD_LIBRARY_PATH=DIR:$LD_LIBRARY_PATH when the variable was unset.
		Drop: func(entry string) bool { return entry == "" || dropRivals && p.displaceAt(entry) },
	})
}

// neededByLoader returns those of the chosen toolkit's directories that must be added to LD_LIBRARY_PATH, whose value
// is path: those with a library that the loader would miss, or take from elsewhere. It leaves out a directory that
// would override the active Python's wheels, and then returns these wheels as overridden.
func (p *planner) neededByLoader(path string) (needed []string, overridden *discover.Installation) {
	activeWheels := sync.OnceValue(p.otherActiveWheels)
	for _, dir := range p.dirs.Load {
		files := p.sharedLibraries(dir)
		if !slices.ContainsFunc(files, func(file string) bool { return !p.loaderTakes(path, file) }) {
			continue
		}
		if wheels := p.wheelsOverriddenBy(files, activeWheels()); wheels != nil {
			overridden = wheels
		} else {
			needed = append(needed, dir)
		}
	}
	return needed, overridden
}

// sharedLibraries returns one file for each CUDA library in a directory: the one with the name that programs
// ask for, such as libcudart.so.12.
func (p *planner) sharedLibraries(dir string) (files []string) {
	var last cudalib.Name
	for _, file := range p.survey.LibraryFiles(dir) {
		// The names are sorted, so a soname comes just before the longer names of the same file.
		name, _ := cudalib.Parse(file)
		if len(name.Numbers) == 0 || !component.Fits(name, p.in.Version.Major) {
			continue
		}
		if name.Stem != last.Stem || name.Numbers[0] != last.Numbers[0] {
			files = append(files, p.paths.Join(dir, file))
			last = name
		}
	}
	return files
}

// otherActiveWheels returns the active Python environment's wheels, unless the chosen installation is among them.
func (p *planner) otherActiveWheels() []*discover.Installation {
	// Use the planned environment: the chosen toolkit's bin, now first on PATH, may have a Python of its own.
	active := p.survey.WithEnviron(p.env.Environ()).ActiveWheels()
	if slices.ContainsFunc(active, p.in.Is) {
		return nil
	}
	return active
}

// wheelsOverriddenBy returns active wheels that have another library of the same name as one of the files.
// PyTorch finds its wheels' libraries by RUNPATH, and the loader searches LD_LIBRARY_PATH before that.
func (p *planner) wheelsOverriddenBy(files []string, active []*discover.Installation) *discover.Installation {
	for _, wheels := range active {
		for _, file := range files {
			name := p.paths.Base(file)
			dir := p.firstHolder(wheels.LibraryPaths, name)
			if dir != "" && !p.sameFile(p.paths.Join(dir, name), file) {
				return wheels
			}
		}
	}
	return nil
}

// loaderTakes reports whether a program without an rpath gets this very file, for a value of LD_LIBRARY_PATH.
func (p *planner) loaderTakes(path, file string) bool {
	taken, _ := p.loaderWith(path).LoaderTakes(p.paths.Base(file))
	return taken != "" && (p.sameFile(p.paths.Dir(taken), p.paths.Dir(file)) || p.sameFile(taken, file))
}

// loaderWith returns a survey of the machine with LD_LIBRARY_PATH set to path, and no other variable.
func (p *planner) loaderWith(path string) discover.Survey {
	if _, ok := p.loaders[path]; !ok {
		p.loaders[path] = p.survey.WithEnviron([]string{loaderPath + "=" + path})
	}
	return p.loaders[path]
}

// CheckRPath returns an error for a directory that cannot be an entry of an rpath.
func CheckRPath(dir string) error { return search.CheckDir(dir, ":") }
