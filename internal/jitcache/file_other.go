//go:build !unix

package jitcache

import "io/fs"

const nonBlocking = 0

// isPrivate relies on the access list that a file inherits. That of %LOCALAPPDATA% is private.
func isPrivate(fs.FileInfo) bool { return true }
