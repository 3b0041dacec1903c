package exports

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

// driverLink is the file that -lcuda takes: a stub, or a link that the driver's packages may install.
const driverLink = "libcuda.so"

// linksDriver reports whether -lcuda links with these directories and the system's.
func (p *planner) linksDriver(libraryPath []string) bool {
	return p.firstHolder(slices.Concat(libraryPath, search.SystemDirs(p.files.Arch())), driverLink) != ""
}

// firstHolder returns the first absolute directory that has a file, or "".
func (p *planner) firstHolder(dirs []string, name string) string {
	for _, dir := range dirs {
		if p.paths.IsAbs(dir) && host.Exists(p.files, p.paths.Join(dir, name)) {
			return dir
		}
	}
	return ""
}

// findDriver returns the first working driver for a value of LD_LIBRARY_PATH. isHidden is true if the
// loader would take a faulty file, such as a stub, before it.
func (p *planner) findDriver(path string) (driver ldso.DriverFile, isHidden bool) {
	for _, file := range p.loaderWith(path).DriverFiles() {
		if file.Fault == nil {
			return file, isHidden
		}
		isHidden = isHidden || file.ByLoader
	}
	return ldso.DriverFile{}, false
}

// bareDriverFault checks what a program gets if it opens "libcuda.so", without the ".1", while LD_LIBRARY_PATH has the
// value path. isMissing means that it gets nothing, and isHidden that it gets a stub, although driverDir has the real
// file. The first happens on WSL, where libcuda.so is a copy of libcuda.so.1 and not a link, so ldconfig does not
// record it.
func (p *planner) bareDriverFault(path, driverDir string) (isMissing, isHidden bool) {
	if p.firstHolder([]string{driverDir}, driverLink) == "" {
		return false, false
	}
	taken, _ := p.loaderWith(path).LoaderTakes(driverLink)
	return taken == "", taken != "" && p.isStubs(p.paths.Dir(p.survey.RealPath(taken)))
}
