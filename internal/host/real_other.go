//go:build !windows

package host

import (
	"os"
	"path/filepath"
	"syscall"
)

// openDirectory uses O_DIRECTORY, because opening a FIFO that has a directory's name would block.
func openDirectory(dir string) (*os.File, error) {
	return os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

func resolve(path string) (string, error) { return filepath.EvalSymlinks(path) }

func registeredToolkits() []string { return nil }
