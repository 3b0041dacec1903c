//go:build !unix

package store

import "io/fs"

// Inherit does nothing on Windows, where a new file inherits the access control list of its directory.
func Inherit(string, fs.FileInfo) {}

func inheritOwner(string, fs.FileInfo) {}
