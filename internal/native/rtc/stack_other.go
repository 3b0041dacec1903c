//go:build !linux

package rtc

func preserveStackLimit() (restore func()) { return func() {} }
