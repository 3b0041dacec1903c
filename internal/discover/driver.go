package discover

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/host"
)

// WSLDriverDir is where WSL mounts the driver of the Windows host.
const WSLDriverDir = "/usr/lib/wsl/lib"

// Faults of a driver's file, besides those of package binfile.
var (
	ErrStub             = errors.New("the file is a stub, which is only for linking")
	ErrLinuxDriverInWSL = errors.New("it is a Linux driver, which cannot work inside WSL")
)

// DriverFile is a file with the driver's name.
type DriverFile struct {
	Path     string
	Source   string
	ByLoader bool  // The loader would try it: it is not merely in a place that we know.
	Fault    error // Why it cannot serve.
}

// Problem words the Fault.
func (f DriverFile) Problem() string { return reason(f.Fault) }

// Driver returns the driver's library: the first good file that the loader would
// reach, else the first in a place where some system keeps it.
func Driver(machine host.Machine) (string, error) {
	if err := checkSystem(machine); err != nil {
		return "", err
	}
	d := newDisk(machine)
	var passedOver strings.Builder
	for file := range d.drivers {
		if file.Fault == nil {
			return file.Path, nil
		}
		fmt.Fprintf(&passedOver, "\n  passed over %s (%s): %s", file.Path, file.Source, file.Problem())
	}
	places := "LD_LIBRARY_PATH, ld.so.cache, the loader's own directories, " + strings.Join(d.driverDirs(), ", ")
	if d.Windows {
		places = d.system32() + ", the loader's own directories, PATH"
	}
	return "", NotFound("the NVIDIA driver's library %s was not found\n  tried %s%s\n"+
		"Install the NVIDIA driver. A container gets it from its host: start it with --gpus all",
		cudalib.DriverName(d.Windows), places, &passedOver)
}

// DriverFiles returns every file with the driver's name, good or bad, in the order of the search.
func DriverFiles(machine host.Machine) []DriverFile { return slices.Collect(newDisk(machine).drivers) }

func (d *disk) drivers(yield func(DriverFile) bool) {
	seen := map[string]bool{}
	isNew := func(file DriverFile) bool {
		key := d.Fold(d.real(file.Path))
		defer func() { seen[key] = true }()
		return !seen[key]
	}
	for file := range d.loaderDrivers {
		if isNew(file) && !yield(file) {
			return
		}
	}
	for _, dir := range d.driverDirs() {
		if file, ok := d.driverIn(dir, SourceUsual); ok && isNew(file) && !yield(file) {
			return
		}
	}
}

func (d *disk) loaderDrivers(yield func(DriverFile) bool) {
	name := cudalib.DriverName(d.Windows)
	listed := false
	offer := func(path, source string) bool {
		file, ok := d.driverAt(path, source)
		file.ByLoader, listed = true, listed || ok
		return !ok || yield(file)
	}
	for _, path := range d.machine.Loaded(func(file string) bool { return strings.HasPrefix(d.Fold(file), strings.TrimSuffix(name, ".1")) }) {
		if !offer(path, "loaded") {
			return
		}
	}
	if d.Windows && !offer(d.Join(d.system32(), name), sourceLoader) {
		return
	}
	for _, dir := range d.loaderDirs() {
		if !offer(d.Join(dir, name), host.LoaderVariable(d.machine)) {
			return
		}
	}
	entries, _ := d.cached(cudalib.Driver)
	for _, entry := range entries {
		if entry.Name == name && !offer(entry.Path, SourceCache) {
			return
		}
	}
	if listed {
		return
	}
	if path := d.machine.Probe(name); path != "" {
		offer(path, sourceLoader)
	}
}

func (d *disk) driverIn(dir, source string) (DriverFile, bool) {
	return d.driverAt(d.Join(dir, cudalib.DriverName(d.Windows)), source)
}

func (d *disk) driverAt(path, source string) (DriverFile, bool) {
	if _, err := d.stat(path); isAbsent(err) || errors.Is(err, fs.ErrPermission) {
		return DriverFile{}, false
	}
	file := DriverFile{Path: path, Source: source, Fault: d.checkLoadable(path)}
	target := d.real(path)
	switch {
	case file.Fault != nil:
	case d.named(d.Dir(target), "stubs") || d.named(d.Dir(d.Dir(target)), "stubs"):
		file.Fault = ErrStub
	case !d.Windows && !strings.HasPrefix(target, "/usr/lib/wsl/") && d.exists("/dev/dxg") && d.exists(d.Join(WSLDriverDir, d.Base(path))):
		file.Fault = ErrLinuxDriverInWSL
	}
	return file, true
}

// driverDirs hold the driver on systems whose loader may not know it. No compat directory is among them.
func (d *disk) driverDirs() []string {
	if d.Windows {
		return nil
	}
	multiarch := d.multiarchDir()
	return []string{
		WSLDriverDir,
		"/run/opengl-driver/lib",                           // NixOS.
		"/usr/local/nvidia/lib64", "/usr/local/nvidia/lib", // Kubernetes and older container runtimes.
		multiarch, "/usr/lib64", "/usr/lib",
		multiarch + "/nvidia/current",               // Debian.
		multiarch + "/nvidia", multiarch + "/tegra", // Jetson.
	}
}

func (d *disk) system32() string {
	return cmp.Or(d.variableDir("SystemRoot", "System32"), `C:\Windows\System32`)
}
