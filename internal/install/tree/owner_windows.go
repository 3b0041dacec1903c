package tree

import "io/fs"

// checkAccess always returns nil on Windows. The only reliable way to learn what an access control list allows is to
// try, and Add undoes its changes if it fails.
func checkAccess(string) error { return nil }

func ownerOf(fs.FileInfo) string { return "" }
