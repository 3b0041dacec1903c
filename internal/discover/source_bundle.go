package discover

import (
	"github.com/cudaenv/cudaenv/internal/base/bundlefile"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// SourceBundle is the source of the CUDA files that the running program carries with it.
const SourceBundle = "bundle"

// offerBundle offers the bundle beside the running program. Without a bundle it adds nothing to the trace. Otherwise
// "cuda-env explain" would list the directory of cuda-env itself, which does not matter to the user.
func (s *search) offerBundle() {
	d := s.disk
	for _, dir := range bundlesBesideProgram(d) {
		found := finding{problem: problem{unusable, "is in a directory that every user can write to, so it is not trusted"}}
		// Only the sticky bit counts here. Without it, whoever could add a bundle could also replace the program.
		_, parentIsShared := d.IsShared(d.Dir(dir))
		_, isShared := d.IsShared(dir)
		if !parentIsShared && !isShared {
			found = s.catalog.identify(dir)
		}
		if !s.offer(SourceBundle, dir, found) {
			return
		}
	}
}

// HasBundle reports whether the search will try a bundle beside the machine's running program.
func HasBundle(machine host.Machine) bool {
	return len(bundlesBesideProgram(layout.NewDisk(machine))) > 0
}

// bundlesBesideProgram returns the running program's bundles. For DIR/app it tests DIR/cuda. For DIR/bin/app it tests
// DIR/bin/cuda, and then DIR/cuda.
func bundlesBesideProgram(d *disk.Disk) []string {
	program := d.Machine.Executable()
	if program == "" {
		return nil
	}
	parents := []string{d.Dir(program)}
	if d.Named(parents[0], "bin") {
		parents = append(parents, d.Dir(parents[0]))
	}
	var found []string
	for _, parent := range parents {
		dir := d.Join(parent, bundlefile.Dir)
		if d.Has(dir, bundlefile.Marker) || d.Has(dir, bundlefile.Unfinished) {
			found = append(found, dir)
		}
	}
	return found
}
