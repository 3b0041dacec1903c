package exports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

func (p *planner) planLoader(ld LDPath) {
	if ld == LDNever || p.paths.Windows {
		return
	}
	// A general directory would swap the libstdc++ or libssl of every program that the user runs.
	dirs := slices.DeleteFunc(NotSystem(p.in.Machine, p.in.LibraryPaths), func(dir string) bool { return !p.servesOnly(p.in, dir) })
	advice := "link with `cuda-env flags ldflags`, which sets an rpath"
	if wheels := p.overriddenWheels(); ld == LDAuto && wheels != nil {
		advice = fmt.Sprintf("LD_LIBRARY_PATH is left alone for the active Python environment's wheels (%s), so %s, or give --ld-path=always",
			wheels, advice)
	} else {
		for _, dir := range dirs {
			if err := CheckLoaderDir(dir, ";"); err != nil {
				p.refuse("LD_LIBRARY_PATH", fmt.Errorf("%w, or give --ld-path=never", err))
			}
		}
		p.rewrite("LD_LIBRARY_PATH", dirs, nil)
	}
	if file, err := p.in.Library("cudart"); err == nil && !p.loaderReaches(file) {
		p.warn("programs will not load %s: %s", file, advice)
	}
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

// overriddenWheels returns active wheels that have a library of the same file name as one of ours.
// They find theirs by RUNPATH, which LD_LIBRARY_PATH beats.
func (p *planner) overriddenWheels() *discover.Installation {
	active := discover.NewSurvey(p.machine()).ActiveWheels()
	if slices.ContainsFunc(active, p.in.Is) {
		return nil
	}
	for _, wheels := range active {
		for _, stem := range []string{
			"cudart", "nvrtc", "nvvm", "nvjitlink", "cublas", "cufft", "curand", "cusolver", "cusparse", "cupti", "cudnn", "nccl",
		} {
			theirs, err := wheels.Library(stem)
			if ours, _ := p.in.Library(stem); err == nil && p.paths.Base(ours) == p.paths.Base(theirs) {
				return wheels
			}
		}
	}
	return nil
}

// loaderReaches reports whether a program without an rpath gets this very file for its name.
func (p *planner) loaderReaches(file string) bool {
	name := p.paths.Base(file)
	for _, dir := range strings.FieldsFunc(p.env.Getenv("LD_LIBRARY_PATH"), func(r rune) bool { return r == ':' || r == ';' }) {
		if host.Exists(p.in.Machine, p.paths.Join(dir, name)) && p.paths.IsAbs(dir) {
			return p.sameFile(p.paths.Join(dir, name), file)
		}
	}
	cached, _ := p.in.Machine.LoaderCache(name)
	for _, entry := range cached {
		if entry.Name == name {
			return p.sameFile(entry.Path, file)
		}
	}
	return isSystem(p.paths.Dir(file))
}
