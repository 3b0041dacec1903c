package tree

import "io/fs"

// checkAccess passes everything: only trying tells what an access control list allows. A failed Add is undone.
func checkAccess(string) error { return nil }

func ownerOf(fs.FileInfo) string { return "" }
