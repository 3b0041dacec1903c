//go:build !linux

package jitcache

import "io/fs"

type stamp struct{ changed int64 }

// stampOf reports no reliable stamp, because we read a file's change time (ctime) only on Linux. On other systems, headers
// are therefore read again for every compilation.
func stampOf(fs.FileInfo) (s stamp, isReliable bool) { return s, false }
