//go:build !linux && !windows

package driver

// No driver loads on these systems, so no Thread is ever made.
func threadID() int64 { return -1 }
