package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// openDirectory never opens a FIFO. Package os would also try to poll the directory, at five calls' cost.
func openDirectory(dir string) (*os.File, error) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EINTR) {
		return openDirectory(dir)
	} else if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	return os.NewFile(uintptr(fd), dir), nil
}

// resolve lets the kernel do it in three calls, where EvalSymlinks makes one for each element.
// O_PATH does not open the file itself, so a FIFO or a device is safe.
func resolve(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return "", &fs.PathError{Op: "open", Path: path, Err: err}
	} else if err == nil {
		resolved, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
		_ = unix.Close(fd)
		if err == nil && filepath.IsAbs(resolved) && !strings.HasSuffix(resolved, " (deleted)") {
			return resolved, nil
		}
	}
	return filepath.EvalSymlinks(path) // There may be no /proc.
}

func registeredToolkits() []string { return nil }
