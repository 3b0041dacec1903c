//go:build !windows

package host

import (
	"path/filepath"
	"syscall"
)

// onlyDirectory keeps List from opening a FIFO.
const onlyDirectory = syscall.O_DIRECTORY

func resolve(path string) (string, error) { return filepath.EvalSymlinks(path) }

func registeredToolkits() []string { return nil }
