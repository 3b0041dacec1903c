package tree

import (
	"io/fs"
	"os"
	"slices"
	"time"
)

// The first release recorded no marks, so only the files' times can show which of them the user has edited.
// It unpacked each archive in one go, and wrote the receipt last. An edit is therefore newer than the receipt, unless a
// later installation has written the receipt again. Such an edit shows as a pause among the times of its archive's files.
const (
	minPause = time.Second
	// A larger file, such as a library, takes long enough to download to explain the pause before its time. cuda.h has 1 MB.
	maxEditedSize = 2 << 20
	// If more than maxEdits files follow a pause, it was a download that stalled.
	maxEdits = 16
)

// datedFile is a regular file that a receipt lists.
type datedFile struct {
	name string
	info fs.FileInfo
}

// earlierEdits returns the files that were probably edited between two installations by the first release.
// A wrong guess only keeps a file that could have been removed.
func (t *Tree) earlierEdits() map[string]bool {
	var parts [][]datedFile
	var lastStart time.Time // When the last archive began to be unpacked.
	for _, part := range t.Parts {
		files := t.oldestFirst(part.Files)
		if len(files) > 0 && files[0].info.ModTime().After(lastStart) {
			lastStart = files[0].info.ModTime()
		}
		parts = append(parts, files)
	}
	edits := map[string]bool{}
	for _, files := range parts {
		afterPause := false
		for i := max(1, len(files)-maxEdits); i < len(files); i++ {
			previous, file := files[i-1].info, files[i].info
			if file.Size() > maxEditedSize {
				continue
			}
			afterPause = afterPause || file.ModTime().Sub(previous.ModTime()) > minPause
			if afterPause && !file.ModTime().After(lastStart) {
				edits[files[i].name] = true
			}
		}
	}
	return edits
}

// oldestFirst returns the regular files among names. Links are left out, because each installation made them again.
func (t *Tree) oldestFirst(names []string) (files []datedFile) {
	for _, name := range names {
		if info, err := os.Lstat(t.path(name)); err == nil && info.Mode().IsRegular() {
			files = append(files, datedFile{name, info})
		}
	}
	slices.SortFunc(files, func(a, b datedFile) int { return a.info.ModTime().Compare(b.info.ModTime()) })
	return files
}
