//go:build !linux

package binfile

import "os"

func openRegular(path string) (File, error) { return os.Open(path) }

// Map maps a file into memory on Linux. Here it always reports false.
func Map(File, int64) (data []byte, unmap func(), ok bool) { return nil, nil, false }
