package exports

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/view"
	"github.com/cudaenv/cudaenv/internal/host"
)

// driverLink is the file that -lcuda takes: a stub, or a link that the driver's packages may install.
const driverLink = "libcuda.so"

// linksDriver reports whether -lcuda links with these directories and the system's.
func (p *planner) linksDriver(libraryPath []string) bool {
	system := []string{"/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"}
	if p.files.Arch() == "arm64" {
		system[0] = "/usr/lib/aarch64-linux-gnu"
	}
	return p.firstHolder(slices.Concat(libraryPath, system), driverLink) != ""
}

func (p *planner) hasDriverStub() bool { return p.firstHolder(p.in.StubPaths, driverLink) != "" }

// firstHolder returns the first absolute directory that has a file, or "".
func (p *planner) firstHolder(dirs []string, name string) string {
	for _, dir := range dirs {
		if p.paths.IsAbs(dir) && host.Exists(p.files, p.paths.Join(dir, name)) {
			return dir
		}
	}
	return ""
}

// linkDriverStub gives a view a file for -lcuda: the driver itself, or else another toolkit's stub.
// That mixes no toolkits, because a program only records the name libcuda.so.1 from it.
func (p *planner) linkDriverStub(tree *view.View) (found bool) {
	file, _ := firstDriver(p.machine())
	if file.Path == "" {
		dir := p.firstHolder(slices.Concat(p.in.StubPaths, p.lists.Split(p.env.Getenv("LIBRARY_PATH")), []string{"/usr/local/cuda/lib64/stubs"}), driverLink)
		if dir == "" {
			return false
		}
		file.Path = p.paths.Join(dir, driverLink)
	}
	tree.Link("lib/stubs/"+driverLink, file.Path)
	return true
}

// firstDriver returns the first working driver, and whether the loader would take a faulty file instead.
func firstDriver(machine host.Machine) (driver discover.DriverFile, isHidden bool) {
	for _, file := range discover.DriverFiles(machine) {
		if file.Fault == nil {
			return file, isHidden
		}
		isHidden = isHidden || file.ByLoader
	}
	return discover.DriverFile{}, false
}
