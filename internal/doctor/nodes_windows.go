package doctor

import "io/fs"

// Windows has no device nodes, and that check is skipped there.

func mayReadAndWrite(string) error { return nil }

func groupOf(fs.FileInfo) uint32 { return 0 }
