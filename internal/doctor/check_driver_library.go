package doctor

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

// checkDriverLibrary examines the libcuda that the system's loader gives to programs. That may not be the file that our
// package driver uses: package driver skips a stub or a damaged file and tries the next one, but the loader does not.
func (e *exam) checkDriverLibrary() Finding {
	e.drivers = discover.DriverFiles(e.machine)
	first := slices.IndexFunc(e.drivers, func(file ldso.DriverFile) bool {
		return file.Fault == nil || file.StopsLoader()
	})
	if first < 0 {
		return e.noDriver()
	}
	e.driver = e.drivers[first]
	switch dir := e.paths.Dir(e.driver.Path); {
	case e.driver.Fault != nil:
		return e.badDriver()
	case !e.driver.ByLoader:
		return warning("the driver is in %s, where the loader does not look", dir).fixedBy(e.prependToLoaderPath(dir))
	case e.driver.Conditional:
		return e.conditionalDriver()
	}
	// The meaning of an entry such as $ORIGIN/../stubs depends on the program. It may name no directory here, and still
	// give the stub to a program in another directory.
	for _, entry := range search.SplitLibraryPath(e.machine.Getenv("LD_LIBRARY_PATH")) {
		if !e.paths.Windows && !e.paths.IsAbs(entry) && e.paths.Base(entry) == "stubs" {
			return warning("some programs may get a stub instead of the driver, through %s", foundThrough("LD_LIBRARY_PATH", entry, true)).
				fixedBy(e.dropFromLoaderPath(loaderEntry{typed: entry, conditional: true}))
		}
	}
	return ok("%s (by %s)", host.RealPath(e.machine, e.driver.Path), e.driver.Source)
}

// foundThrough names the source of a file, and explains an entry of the loader's variable that is not an absolute path.
func foundThrough(source, entry string, conditional bool) string {
	switch {
	case !conditional:
		return source
	case entry == "":
		return "an empty entry of " + source + ", which means the working directory"
	}
	return fmt.Sprintf("the entry %q of %s", entry, source)
}

func (e *exam) noDriver() Finding {
	f := failure("no usable %s was found", cudalib.DriverName(e.paths.Windows))
	for _, file := range e.drivers {
		f = f.because(file.Path + ": " + file.Problem())
	}
	f = f.because("on a machine that only builds, use --no-gpu")
	if e.inContainer() {
		f.Summary = "this container was started without GPUs: " + f.Summary
		return f.fixedBy(e.startWithGPUs(""))
	}
	return f.fixedBy(e.installDriver())
}

func (e *exam) badDriver() Finding {
	file := e.driver
	f := failure("the loader takes a damaged %s", e.paths.Base(file.Path))
	switch {
	case errors.Is(file.Fault, disk.ErrStub):
		f = failure("the loader takes a stub instead of the driver")
	case errors.Is(file.Fault, ldso.ErrLinuxDriverInWSL):
		f = failure("the loader takes a Linux driver, and WSL needs the one in %s", ldso.WSLDriverDir)
	}
	f = f.because(fmt.Sprintf("%s, by %s: %s", file.Path, foundThrough(file.Source, file.Entry, file.Conditional), file.Problem()))
	if errors.Is(file.Fault, ldso.ErrLinuxDriverInWSL) && file.Source != "LD_LIBRARY_PATH" {
		return f.fixedBy(e.useWSLDriver())
	}
	if good := slices.IndexFunc(e.drivers, func(file ldso.DriverFile) bool { return file.Fault == nil }); good >= 0 {
		f = f.because("it hides " + e.drivers[good].Path)
	} else if !errors.Is(file.Fault, disk.ErrStub) {
		if e.inContainer() {
			// NVIDIA's container runtime mounts the driver over empty files. An image that was saved from such a
			// container keeps the empty files.
			return f.fixedBy(e.startWithGPUs(""))
		}
		return f.fixedBy(e.installDriver())
	}
	return f.fixedBy(e.avoidDriver())
}

// conditionalDriver reports an intact libcuda that the loader finds through a relative or $ORIGIN entry of
// LD_LIBRARY_PATH, so that only some programs get it. Doctor never runs code from the working directory. It therefore
// sets e.driver to the file that all other programs get, for the later checks.
func (e *exam) conditionalDriver() Finding {
	f := warning("which driver a program gets depends on its directory").
		because(fmt.Sprintf("%s, by %s", e.driver.Path, foundThrough(e.driver.Source, e.driver.Entry, true)))
	other := slices.IndexFunc(e.drivers, func(file ldso.DriverFile) bool { return file.Fault == nil && !file.Conditional })
	if other < 0 {
		f.Status = Failure
		return f.because("no other directory has a driver").fixedBy(e.prependToLoaderPath(e.paths.Dir(e.driver.Path)))
	}
	f = f.because("it hides " + e.drivers[other].Path).fixedBy(e.avoidDriver())
	e.driver = e.drivers[other]
	return f
}
