package ldso

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

// WSLDriverDir is where WSL mounts the driver of the Windows host.
const WSLDriverDir = "/usr/lib/wsl/lib"

// ErrLinuxDriverInWSL is the fault of a driver package that was installed inside WSL.
var ErrLinuxDriverInWSL = errors.New("it is a Linux driver, which cannot work inside WSL")

// DriverFile is a file with the name of one of the driver's libraries.
type DriverFile struct {
	Hit
	ByLoader bool  // The loader would try it. If false, it is only in one of DriverDirs.
	Fault    error // Why it cannot be used.
}

// StopsLoader reports whether the loader takes this file, or fails at it, and tries no later one.
func (f DriverFile) StopsLoader() bool { return f.ByLoader && !search.PassesOver(f.Fault) }

// Problem returns the Fault as text, such as "permission denied".
func (f DriverFile) Problem() string { return disk.Reason(f.Fault) }

// DriverFiles yields every file with this name, good or bad: first those that the loader
// would try, then those in the places where some systems keep the driver.
func DriverFiles(d *disk.Disk, name string, scope Scope) iter.Seq[DriverFile] {
	return func(yield func(DriverFile) bool) {
		seen := map[string]bool{}
		offer := func(file DriverFile) bool {
			key := d.Fold(d.Real(file.Path))
			isRepeat := seen[key]
			seen[key] = true
			return isRepeat || yield(file)
		}
		for file := range LoaderDriverFiles(d, name, scope) {
			if !offer(file) {
				return
			}
		}
		for _, dir := range DriverDirs(d) {
			if file, ok := driverAt(d, Hit{Path: d.Join(dir, name), Source: SourceUsual}); ok && !offer(file) {
				return
			}
		}
	}
}

// LoaderDriverFiles yields the files that the loader would try for one of the driver's libraries.
func LoaderDriverFiles(d *disk.Disk, name string, scope Scope) iter.Seq[DriverFile] {
	return func(yield func(DriverFile) bool) {
		found := false
		offer := func(hit Hit) bool {
			file, ok := driverAt(d, hit)
			if !ok {
				return true
			}
			file.ByLoader = true
			found = found || !hit.Conditional
			return yield(file)
		}
		hasName := func(file string) bool { return strings.HasPrefix(d.Fold(file), strings.TrimSuffix(name, ".1")) }
		for _, path := range d.Machine.Loaded(hasName) {
			if !offer(Hit{Path: path, Source: SourceLoaded}) {
				return
			}
		}
		// Pass no system directories for Linux, because we do not know which ones this loader searches.
		// Probe asks the real loader about those below, and DriverFiles goes on to try those of all distributions.
		for hit := range tried(d, name, scope, nil) {
			if !offer(hit) {
				return
			}
		}
		if found {
			return
		}
		if path := d.Machine.Probe(name); path != "" {
			offer(Hit{Path: path, Source: SourceLoader})
		}
	}
}

func driverAt(d *disk.Disk, hit Hit) (DriverFile, bool) {
	if _, err := d.Stat(hit.Path); disk.IsAbsent(err) || errors.Is(err, fs.ErrPermission) {
		return DriverFile{}, false
	}
	file := DriverFile{Hit: hit, Fault: d.CheckLoadable(hit.Path)}
	target := d.Real(hit.Path)
	switch {
	case file.Fault != nil:
	case d.Named(d.Dir(target), "stubs") || d.Named(d.Dir(d.Dir(target)), "stubs"):
		file.Fault = disk.ErrStub
	case !d.Windows && !strings.HasPrefix(target, "/usr/lib/wsl/") && d.Exists("/dev/dxg") && d.Exists(d.Join(WSLDriverDir, d.Base(hit.Path))):
		file.Fault = ErrLinuxDriverInWSL
	}
	return file, true
}

// DriverDirs returns the directories where some systems keep the driver, perhaps without telling the loader.
// A toolkit's compat directory is not among them, because its driver suits only some GPUs.
func DriverDirs(d *disk.Disk) []string {
	if d.Windows {
		return []string{d.Join(d.ProgramFiles(), "NVIDIA Corporation/NVSMI")} // Older drivers keep NVML here.
	}
	multiarch := MultiarchDir(d)
	return slices.Concat([]string{
		WSLDriverDir,
		"/run/opengl-driver/lib",                           // NixOS.
		"/usr/local/nvidia/lib64", "/usr/local/nvidia/lib", // Kubernetes and older container runtimes.
	}, DefaultDirs(d), []string{
		multiarch + "/nvidia/current",               // Debian.
		multiarch + "/nvidia", multiarch + "/tegra", // Jetson.
		"/.singularity.d/libs", // Apptainer's --nv, when the image's own LD_LIBRARY_PATH has replaced Apptainer's.
	})
}

// System32 is the directory of Windows's own libraries.
func System32(d *disk.Disk) string {
	return cmp.Or(d.VariableDir("SystemRoot", "System32"), `C:\Windows\System32`)
}
