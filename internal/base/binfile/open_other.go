//go:build !linux

package binfile

import "os"

func openRegular(path string) (File, error) { return os.Open(path) }
