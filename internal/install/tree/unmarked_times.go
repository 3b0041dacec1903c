package tree

import (
	"io/fs"
	"os"
	"slices"
	"time"
)

// The first version of cuda-env installed NVIDIA's archives in four steps:
//
//  1. It unpacked the new archives, several at once. Each file got the current time, and not its time in the archive.
//  2. It made all the toolkit's directories again, and linked the old and the new files into them.
//  3. It wrote the receipt, with the new archives at the end of the list.
//  4. It deleted its temporary hard links, in the order of the receipt. That set each file's ctime (see inode(7)).
//
// So an edit after the last installation is newer than the receipt, and Check finds it. An edit between two
// installations is older than the receipt, and can look just like the last file that was unpacked.
// A file that the user has put there with "mv" or "cp -p" keeps an old modification time, but gets a new ctime.

// Unpacking a file is expected to take at most a pause, plus the time for its size at slowestRate. If these limits are
// too low for a user's network, the only cost is that uninstall downloads the archive again.
const (
	shortPause  = time.Second      // For a toolkit in which only a pause can reveal a replaced file.
	longPause   = 30 * time.Second // For one whose ctimes reveal that too. A busy disk or network exceeds shortPause.
	slowestRate = 1 << 20          // Bytes per second.
)

// unpacking describes the regular files of one archive that are not newer than the receipt.
type unpacking struct {
	files []fs.FileInfo // The oldest is first.
	// isGenuine is true if the times fit a single run of the unpacker, after which no file was replaced by an older one.
	isGenuine bool
}

// doubtfulArchives returns the parts whose files' times cannot rule out an edit that is older than the receipt.
// The other parts were unpacked without a pause by the last installation.
func (t *Tree) doubtfulArchives() (doubtful []Part) {
	archives := make([]unpacking, len(t.Parts))
	hasCtimes := t.hasOriginalCtimes()
	for i, part := range t.Parts {
		archives[i] = t.unpackingOf(part, hasCtimes)
	}
	if t.hasDirectoryOlderThan(newestTime(archives)) {
		return t.Parts // Step 2 rules that out, so the times are those of a copy, as from "cp -r".
	}
	firstOfLast := startOfLastInstallation(archives)
	for i, part := range t.Parts {
		if i < firstOfLast || !archives[i].isGenuine {
			doubtful = append(doubtful, part)
		}
	}
	return doubtful
}

func (t *Tree) unpackingOf(part Part, hasCtimes bool) unpacking {
	var files []fs.FileInfo
	for _, name := range part.Files {
		info, err := os.Lstat(t.path(name))
		if err == nil && info.Mode().IsRegular() && !info.ModTime().After(t.written) {
			files = append(files, info)
		}
	}
	followsStep4 := slices.IsSortedFunc(files, func(a, b fs.FileInfo) int { return ctime(a).Compare(ctime(b)) })
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	if hasCtimes {
		return unpacking{files, followsStep4 && isContinuous(files, longPause)}
	}
	return unpacking{files, isContinuous(files, shortPause)}
}

// hasOriginalCtimes reports whether the ctimes are still those of the installation. They are not after "cp -a" or
// "chown -R", or in a container's image. Each of those also moves the ctime of every directory past its modification time.
func (t *Tree) hasOriginalCtimes() bool {
	return slices.ContainsFunc(directories(t.files()), func(dir string) bool {
		info, err := os.Stat(t.path(dir))
		return err == nil && !info.ModTime().After(t.written) && ctime(info).Equal(info.ModTime())
	})
}

// isContinuous reports whether there are files, and each was written soon after the one before it.
func isContinuous(files []fs.FileInfo, maxPause time.Duration) bool {
	for i := 1; i < len(files); i++ {
		pause := files[i].ModTime().Sub(files[i-1].ModTime())
		allowed := maxPause + time.Duration(files[i].Size()/slowestRate)*time.Second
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
		overlaps := func(archive unpacking) bool {
			return archive.isGenuine && archive.files[0].ModTime().Before(earlierEnd)
		}
		if !slices.ContainsFunc(archives[i:], overlaps) {
			return i
		}
	}
	return 0
}

func newestTime(archives []unpacking) (newest time.Time) {
	for _, archive := range archives {
		for _, file := range archive.files {
			if file.ModTime().After(newest) {
				newest = file.ModTime()
			}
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
