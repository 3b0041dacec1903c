package exports

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

// SystemHeaderDir returns the directory of headers that nvcc must treat as system headers in order to work
// with this machine's glibc. It returns "" if there is no such need. The directory is one of includeDirs,
// which must be spelled as nvcc's own -I options reach them.
//
// glibc 2.41 declares sinpi and cospi, and 2.42 rsqrt, with another exception specification than CUDA's
// crt/math_functions.h gives them. nvcc reports that as an error, except in a system header. A directory
// that is named with both -I and -isystem counts as a system directory.
func SystemHeaderDir(in *discover.Installation, includeDirs []string) string {
	if in.NVCC == "" || host.Paths(in.Machine).Windows || !clashesWithGlibc(in) {
		return ""
	}
	for _, dir := range NotSystem(in.Machine, includeDirs) {
		if host.Exists(in.Machine, dir+"/crt/host_config.h") {
			return dir
		}
	}
	return ""
}

// clashesWithGlibc reads glibc's header and not its version, because distributions patch the functions in or out.
func clashesWithGlibc(in *discover.Installation) bool {
	var functions []string
	if in.Version.Compare(version.Version{Major: 13, Minor: 2}) < 0 {
		functions = append(functions, "(rsqrt,")
	}
	if in.Version.Major < 13 {
		functions = append(functions, "(sinpi,", "(cospi,")
	}
	declaresOne := func(line string) bool {
		return slices.ContainsFunc(functions, func(function string) bool { return strings.Contains(line, function) })
	}
	for _, dir := range []string{"/usr/include/" + search.Triplet(in.Machine.Arch()), "/usr/include"} {
		lines, _ := in.Machine.Lines(dir+"/bits/mathcalls.h", 1, declaresOne)
		if len(lines) > 0 {
			return true
		}
	}
	return false
}

// glibcOptions returns what NVCC_APPEND_FLAGS needs for a new glibc. Usually that is nothing, because
// CPLUS_INCLUDE_PATH has already made nvcc's directory of headers a system directory.
func (p *planner) glibcOptions() []string {
	if p.dirs.IsWheelView {
		return nil // nvcc runs from the view, and finds the headers there.
	}
	dir := SystemHeaderDir(p.in, p.in.IncludePaths)
	if dir == "" || slices.Contains(p.dirs.Include, dir) {
		return nil
	}
	word, ok := cmdline.NVCC.Quote(dir)
	if !ok || strings.Contains(dir, ",") {
		p.Warnings.Add(HostCompilerFit, "nvcc's headers clash with this glibc, and NVCC_APPEND_FLAGS cannot name "+dir, "rename that directory")
		return nil
	}
	return []string{"-isystem " + word}
}
