//go:build !linux

package jitcache

import "io/fs"

type stamp struct{ changed int64 }

// stampOf has no change time here, so headers are read for every compilation.
func stampOf(fs.FileInfo) (s stamp, isReliable bool) { return s, false }
