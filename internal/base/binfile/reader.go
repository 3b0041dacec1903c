package binfile

import "io"

// InspectReader is Inspect for a file that is not on this machine's disk.
func InspectReader(file io.ReaderAt, size int64) (Info, error) { return inspect(file, size) }
