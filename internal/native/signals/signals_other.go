//go:build !linux || !(amd64 || arm64)

package signals

func preserve(bool) (restore func()) { return func() {} }
