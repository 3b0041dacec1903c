//go:build !linux && !windows

package host

import (
	"os"
	"path/filepath"
	"syscall"
)

func openDirectory(dir string) (*os.File, error) {
	return os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

func resolve(path string) (string, error) { return filepath.EvalSymlinks(path) }

func registeredToolkits() []string { return nil }
