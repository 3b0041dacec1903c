package exports

import (
	"fmt"

	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/cuda/hostcc"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// To link a program against a library, ld must also find the libraries that this one needs, and it does not
// use -L or LIBRARY_PATH for that. The system's ld reads /etc/ld.so.conf. conda's has a sysroot, and so does
// not: it fails with "libcudart.so.12, needed by libggml.so, not found". -rpath-link gives it the
// directories, and records nothing in the program.

// usesCondaLinker reports whether builds in this environment are likely to run conda's ld: as part of conda's
// compilers, or as the compiler_compat/ld with which a Python from conda builds extensions.
func (p *planner) usesCondaLinker() bool {
	if p.paths.Windows {
		return false
	}
	if hostcc.IsCondas(p.hostCompiler().file) {
		return true
	}
	prefixes := []string{p.env.Getenv(condaMarker)}
	if python := pyenv.ActivePython(p.machine()).Program; python != "" {
		// A virtual environment's python is a link to the one that it was made from.
		prefixes = append(prefixes, p.paths.Dir(p.paths.Dir(p.survey.RealPath(python))))
	}
	return p.firstHolder(prefixes, "compiler_compat/ld") != "" ||
		p.firstHolder(prefixes, "bin/"+hostcc.CondaTriplet(p.files.Arch())+"-ld") != ""
}

// gatherIndirect fills the view's directory "indirect", which conda's ld gets as an -rpath-link. It holds links to
// libcuda.so.1, and to the CUDA libraries that lie in a system directory such as /usr/lib. We cannot name that
// directory itself, because ld would then take its libc in place of the one in conda's sysroot.
func (c viewContents) gatherIndirect(own Dirs) {
	for _, dir := range c.in.LibraryPaths {
		if isSystem(dir) {
			c.LinkEach("indirect", dir, c.list(dir, cudaNames().isLibrary))
		}
	}
	soname := "indirect/" + cudalib.DriverName(false)
	if dir := c.firstHolder(own.Stubs, driverLink); dir != "" {
		c.Link(soname, c.paths.Join(dir, driverLink))
	} else if driver, _ := c.findDriver(c.env.Getenv(loaderPath)); driver.Path != "" {
		c.Link(soname, driver.Path)
	}
}

// condaLinkerOptions returns the options for LDFLAGS.
func (p *planner) condaLinkerOptions() (options []string) {
	for _, dir := range p.dirs.Indirect {
		if !isPlainDir(dir) {
			p.Warnings.Add(OtherToolkit, fmt.Sprintf("conda's linker will not find libraries in %q, which LDFLAGS cannot name", dir),
				"link with `cuda-env flags ldflags`")
			continue
		}
		options = append(options, "-Wl,-rpath-link,"+dir)
	}
	return options
}
