//go:build !nodlopen && (windows || (linux && (amd64 || arm64)))

package dl

import (
	"runtime"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
)

// checkFile says why loading a file would fail, hang or crash.
func checkFile(path string) error {
	info, err := binfile.Inspect(path)
	if err != nil {
		return err
	}
	return info.Check(runtime.GOOS, runtime.GOARCH)
}
