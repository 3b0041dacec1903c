package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/cudaenv/cudaenv/internal/base/bundlefile"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
)

// Paths in the program's directory. The last two exist only while Make runs.
const (
	markerPath     = bundlefile.Dir + "/" + bundlefile.Marker
	unfinishedPath = bundlefile.Dir + "/" + bundlefile.Unfinished
	lockPath       = bundlefile.Dir + "/.cuda-env-lock"
	stagingPath    = bundlefile.Dir + "/.cuda-env-staging"
)

// target is a program's directory, locked against other runs.
type target struct {
	dir  string // Absolute, with links resolved.
	lock *flock.Flock
	// earlier are the files that earlier runs put there. A run that was killed may have left either the old or the
	// new content of a file, so one path can be listed with two checksums.
	earlier []bundlefile.File
	sums    map[string][]string // The checksums in earlier, with fold(path) as the key.
	created []string            // The directories that this run has made, parents first.
}

func openTarget(dir string) (*target, error) {
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%w: %s is not a directory: give the one that holds the program", discover.ErrInvalid, dir)
	}
	t := &target{dir: realPath(dir), sums: map[string][]string{}}
	if err := t.makeDir(bundlefile.Dir); err != nil {
		return nil, err
	}
	lock := flock.New(t.path(lockPath), flock.SetFlag(os.O_CREATE|os.O_RDWR)) // NFS locks only a file that is open for writing.
	locked, err := lock.TryLock()
	if err == nil && !locked {
		return nil, fmt.Errorf("another cuda-env is making the bundle in %s: wait until it has finished", dir)
	}
	t.lock = lock
	if err == nil {
		err = t.readEarlier()
	}
	if err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

// readEarlier fills in t.earlier and t.sums from the marker files of earlier runs. It fails if the directory named cuda
// is a real toolkit and not a bundle.
func (t *target) readEarlier() error {
	for _, name := range []string{markerPath, unfinishedPath} {
		content, err := os.ReadFile(t.path(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		record, err := bundlefile.Parse(strings.Split(string(content), "\n"))
		if err != nil {
			return fmt.Errorf("%s %w, so the bundle's files cannot be told from yours: move %s away, or use a newer cuda-env",
				t.path(name), err, t.path(bundlefile.Dir))
		}
		for _, file := range record.Files {
			if !isBundlePath(file.Path) {
				return fmt.Errorf("%s lists %s, which is no part of a bundle: remove that line", t.path(name), file.Path)
			}
			t.earlier = append(t.earlier, file)
			t.sums[fold(file.Path)] = append(t.sums[fold(file.Path)], file.SHA256)
		}
	}
	for _, sign := range []string{"bin/nvcc", "bin/nvcc.exe", "conda-meta"} {
		if host.Exists(host.Real(), t.path(bundlefile.Dir+"/"+sign)) {
			return fmt.Errorf("%s is a toolkit, and the bundle would go into it: put the program in a directory of its own", t.path(bundlefile.Dir))
		}
	}
	return nil
}

// isBundlePath reports whether a bundle can have a file at a path: inside its directory, or a DLL beside the program.
func isBundlePath(relative string) bool {
	return strings.HasPrefix(relative, bundlefile.Dir+"/") || strings.EqualFold(path.Ext(relative), ".dll")
}

// close unlocks the directory, and removes the directories that this run made and did not fill.
func (t *target) close() {
	t.clearStaging()
	_ = t.lock.Unlock()             // The lock ends with the process in any case.
	_ = os.Remove(t.path(lockPath)) // Only now, because Windows cannot remove a locked file.
	for _, dir := range slices.Backward(t.created) {
		_ = os.Remove(dir) // This fails, as it should, unless the directory is empty.
	}
	if !host.Exists(host.Real(), t.path(markerPath)) && len(t.earlier) > 0 {
		_ = os.Remove(t.path(bundlefile.Dir))
	}
}

func (t *target) clearStaging() {
	if t.checkDir(stagingPath) != nil {
		return
	}
	for _, file := range filesIn(t.path(stagingPath), func(string) bool { return true }) {
		_ = os.Remove(file) // If it stays, the next run tries again.
	}
	_ = os.Remove(t.path(stagingPath))
}

func (t *target) path(relative string) string {
	return filepath.Join(t.dir, filepath.FromSlash(relative))
}

// relative is the inverse of path. The file's directory may be spelled with links, or relative to the working directory.
func (t *target) relative(file string) string {
	relative, _ := filepath.Rel(t.dir, filepath.Join(realPath(filepath.Dir(file)), filepath.Base(file)))
	return filepath.ToSlash(relative)
}

func realPath(file string) string { return ldso.RealPath(ldso.Absolute(file)) }

// isOurs reports whether a run of ours put a file there.
func (t *target) isOurs(file string) bool {
	relative := t.relative(file)
	return t.sums[fold(relative)] != nil || path.Dir(relative) == stagingPath
}

// isShared reports whether the directory is one like /tmp, in which the search trusts no bundle.
func (t *target) isShared() bool {
	_, sticky := layout.NewDisk(host.Real()).IsShared(t.dir)
	return sticky
}

// checkDir fails if the way to a directory passes a link or a file. Following a link, as from cuda/lib to a real
// toolkit's, would change files outside the bundle. The directory need not exist.
func (t *target) checkDir(relative string) error {
	for dir := relative; dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(t.path(dir)); err == nil && !info.IsDir() {
			return fmt.Errorf("the bundle needs the directory %s, and a link or a file has that name: move it away", t.path(dir))
		}
	}
	return nil
}

// makeDir makes a directory and its parents, and notes which of them are new.
func (t *target) makeDir(relative string) error {
	if err := t.checkDir(relative); err != nil || host.Exists(host.Real(), t.path(relative)) {
		return err
	}
	if err := t.makeDir(path.Dir(relative)); err != nil {
		return err
	}
	if err := os.Mkdir(t.path(relative), 0o777); err != nil {
		return err
	}
	t.created = append(t.created, t.path(relative))
	return nil
}

// fold returns the same text for two paths that name the same file on this system.
func fold(relative string) string {
	if runtime.GOOS == "windows" {
		return strings.ToLower(relative)
	}
	return relative
}
