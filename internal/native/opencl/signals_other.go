//go:build !linux

package opencl

func saveSignals() (restore func()) { return func() {} }
