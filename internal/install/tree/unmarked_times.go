package tree

import (
	"io/fs"
	"os"
	"slices"
	"time"
)

// The first version of cuda-env installed NVIDIA's archives in three steps:
//
//  1. It unpacked the new archives, several at once. Each file got the current time, and not its time in the archive.
//  2. It made all the toolkit's directories again, and linked the old and the new files into them.
//  3. It wrote the receipt, with the new archives at the end of the list.
//
// So an edit after the last installation is newer than the receipt, and Check finds it. An edit between two
// installations is older than the receipt, and can look just like the last file that was unpacked.

// Unpacking a file is expected to take at most minPause, plus the time for its size at slowestRate. If these limits are
// too low for a user's network, the only cost is that uninstall downloads the archive again.
const (
	minPause    = time.Second
	slowestRate = 1 << 20 // Bytes per second.
)

// unpacking is the regular files of one archive that are not newer than the receipt. The oldest is first.
type unpacking []fs.FileInfo

// doubtfulArchives returns the parts whose files' times cannot rule out an edit that is older than the receipt.
// The other parts were unpacked without a pause by the last installation.
func (t *Tree) doubtfulArchives() (doubtful []Part) {
	archives := make([]unpacking, len(t.Parts))
	for i, part := range t.Parts {
		archives[i] = t.unpackingOf(part)
	}
	if t.hasDirectoryOlderThan(newestTime(archives)) {
		return t.Parts // Step 2 rules that out, so the times are those of a copy, as from "cp -r".
	}
	firstOfLast := startOfLastInstallation(archives)
	for i, part := range t.Parts {
		if i < firstOfLast || !archives[i].isContinuous() {
			doubtful = append(doubtful, part)
		}
	}
	return doubtful
}

func (t *Tree) unpackingOf(part Part) (files unpacking) {
	for _, name := range part.Files {
		info, err := os.Lstat(t.path(name))
		if err == nil && info.Mode().IsRegular() && !info.ModTime().After(t.written) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return files
}

// isContinuous reports whether the files' times fit a single run of the unpacker. They do not if the user has replaced
// a file by an older one, for example with "mv", which keeps the time.
func (files unpacking) isContinuous() bool {
	for i := 1; i < len(files); i++ {
		pause := files[i].ModTime().Sub(files[i-1].ModTime())
		allowed := minPause + time.Duration(files[i].Size()/slowestRate)*time.Second
		if pause > allowed {
			return false
		}
	}
	return len(files) > 0
}

// startOfLastInstallation returns the index of the first archive that the last installation certainly unpacked.
//
// The archives of one installation overlap in time. An installation may therefore start at index i only if all the
// files before i, edited or not, are older than all the files from i on.
func startOfLastInstallation(archives []unpacking) int {
	for i := len(archives) - 1; i > 0; i-- {
		earlierEnd := newestTime(archives[:i])
		overlaps := func(files unpacking) bool { return files.isContinuous() && files[0].ModTime().Before(earlierEnd) }
		if !slices.ContainsFunc(archives[i:], overlaps) {
			return i
		}
	}
	return 0
}

func newestTime(archives []unpacking) (newest time.Time) {
	for _, file := range slices.Concat(archives...) {
		if file.ModTime().After(newest) {
			newest = file.ModTime()
		}
	}
	return newest
}

func (t *Tree) hasDirectoryOlderThan(limit time.Time) bool {
	return slices.ContainsFunc(directories(t.files()), func(dir string) bool {
		info, err := os.Stat(t.path(dir))
		return err == nil && info.ModTime().Before(limit)
	})
}
