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
)

const loaderPath = "LD_LIBRARY_PATH"

// planLoader adds as little as it can to LD_LIBRARY_PATH, because that also overrides the libraries
// that programs such as Julia and PyTorch bring along.
func (p *planner) planLoader() {
	ld := p.options.LDPath
	if ld == LDNever || p.paths.Windows {
		return
	}
	old := p.env.Getenv(loaderPath)
	kept := strings.Join(slices.DeleteFunc(p.lists.Split(old), p.isRival), ":")
	front, back := p.dirs.Load, []string(nil)
	var wheels *discover.Installation
	if ld == LDAuto {
		if front, wheels = p.neededByLoader(kept); wheels != nil {
			kept = old
		}
	}
	if driver, isHidden := p.findDriver(kept); driver.Path != "" && !isSystem(p.paths.Dir(driver.Path)) {
		if isHidden {
			front = append(slices.Clone(front), p.paths.Dir(driver.Path))
		} else if !driver.ByLoader {
			back = []string{p.paths.Dir(driver.Path)}
		}
	}
	if len(front)+len(back) > 0 || kept != old {
		p.rewriteLoaderPath(front, back, wheels == nil)
	}
	p.warnOfUnloadable(front, wheels)
}

// warnOfUnloadable checks cudart and the required add-ons, except those in the directories just added.
func (p *planner) warnOfUnloadable(added []string, wheels *discover.Installation) {
	files := []string{p.in.Libraries[cudalib.Runtime]}
	for _, addOn := range p.in.AddOns {
		files = append(files, addOn.Library)
	}
	for _, file := range files {
		switch {
		case file == "" || slices.Contains(added, p.paths.Dir(file)) || p.loaderTakes(p.env.Getenv(loaderPath), file):
		case wheels != nil:
			p.warn("programs will not load %s: adding it to %s would override the active Python environment's wheels (%s). "+
				"Link with `cuda-env flags ldflags`, which sets an rpath, or give --ld-path=always", file, loaderPath, wheels)
		default:
			p.warn("programs will not load %s: link with `cuda-env flags ldflags`, which sets an rpath", file)
		}
	}
}

func (p *planner) rewriteLoaderPath(front, back []string, dropRivals bool) {
	for _, dir := range slices.Concat(front, back) {
		if err := CheckLoaderDir(dir, ";"); err != nil {
			p.refuse(loaderPath, fmt.Errorf("%w, or give --ld-path=never", err))
		}
		p.alwaysPrinted = append(p.alwaysPrinted, loaderPath)
	}
	p.env.Rewrite(loaderPath, undo.Directories, undo.Rewrite{
		Front: p.entries(loaderPath, front),
		Back:  p.entries(loaderPath, back),
		// An empty entry means the working directory. It is what DIR:$LD_LIBRARY_PATH leaves when the variable is unset.
		Drop: func(entry string) bool { return entry == "" || dropRivals && p.displaceAt(entry) },
	})
}

// neededByLoader returns the directories with a library that the loader would not take with this LD_LIBRARY_PATH.
// It leaves out those that would override the active Python environment's wheels, and then returns these.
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

// sharedLibraries returns the file that programs ask for of each CUDA library in a directory.
func (p *planner) sharedLibraries(dir string) (files []string) {
	var last cudalib.Name
	for _, file := range p.survey.LibraryFiles(dir) {
		// The names are sorted, so a soname comes just before the longer names of the same file.
		name, _ := cudalib.Parse(file)
		if len(name.Numbers) > 0 && (name.Stem != last.Stem || name.Numbers[0] != last.Numbers[0]) && component.Fits(name, p.in.Version.Major) {
			files, last = append(files, p.paths.Join(dir, file)), name
		}
	}
	return files
}

// otherActiveWheels returns the active Python environment's wheels, unless the chosen installation is among them.
func (p *planner) otherActiveWheels() []*discover.Installation {
	if venv := p.env.Getenv("VIRTUAL_ENV"); venv != "" && p.in.Traits.InEnvironment && strings.HasPrefix(p.in.Root, venv+"/") {
		return nil // This saves verifying them again.
	}
	active := p.survey.WithEnviron(p.env.Environ()).ActiveWheels() // The new PATH can change which environment is active.
	if slices.ContainsFunc(active, p.in.Is) {
		return nil
	}
	return active
}

// wheelsOverriddenBy returns active wheels that have another library of the same name as one of the files.
// They find theirs by RUNPATH, which LD_LIBRARY_PATH beats.
func (p *planner) wheelsOverriddenBy(files []string, active []*discover.Installation) *discover.Installation {
	for _, wheels := range active {
		for _, file := range files {
			name := p.paths.Base(file)
			if dir := p.firstHolder(wheels.LibraryPaths, name); dir != "" && !p.sameFile(p.paths.Join(dir, name), file) {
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

// loaderWith returns the survey for a value of LD_LIBRARY_PATH.
func (p *planner) loaderWith(path string) discover.Survey {
	if _, ok := p.loaders[path]; !ok {
		p.loaders[path] = p.survey.WithEnviron([]string{loaderPath + "=" + path})
	}
	return p.loaders[path]
}

// CheckLoaderDir refuses a directory that the loader would split at one of the separators, or expand.
func CheckLoaderDir(dir, separators string) error {
	if at := strings.IndexAny(dir, separators); at >= 0 {
		return fmt.Errorf("the loader would split %q at the %q: rename it", dir, dir[at])
	}
	for _, rest := range strings.Split(dir, "$")[1:] {
		for _, token := range []string{"ORIGIN", "LIB", "PLATFORM"} {
			if strings.HasPrefix(strings.TrimPrefix(rest, "{"), token) {
				return fmt.Errorf("the loader would expand $%s in %q: rename it", token, dir)
			}
		}
	}
	return nil
}
