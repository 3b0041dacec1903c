package tree

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/cudaenv/cudaenv/internal/store"
)

// MergePrevious repairs a toolkit after the first version of cuda-env was killed while changing it.
//
// That version kept the toolkit's old state in the directory dir+".previous", either by renaming dir or by making hard
// links of its files. MergePrevious moves back what dir lacks, and removes the rest of the old state. A file that may
// be the only copy of the user's work is never removed.
func MergePrevious(dir string) error {
	previous, err := Open(dir + store.PreviousSuffix)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(dir); isAbsent(err) {
		return os.Rename(previous.Dir, dir)
	}
	files, err := List(previous.Dir)
	if err != nil {
		return err
	}
	_, err = os.Lstat(filepath.Join(dir, store.ReceiptFile))
	wasFinished := err == nil
	listed := setOf(previous.files())
	// The receipt goes last, so that another kill leaves a state that this function can still read.
	if at := slices.Index(files, store.ReceiptFile); at >= 0 {
		files = append(slices.Delete(files, at, at+1), store.ReceiptFile)
	}
	for _, name := range files {
		old := previous.path(name)
		current := filepath.Join(dir, name)
		isUnchanged := listed[name] && previous.mayRemove(name, false)
		isOurs := isUnchanged || name == store.ReceiptFile
		_, err := os.Lstat(current)
		switch {
		case wasFinished && isOurs, isDuplicate(old, current):
			err = os.Remove(old)
		case isAbsent(err):
			if err = os.MkdirAll(filepath.Dir(current), 0o777); err == nil {
				err = os.Rename(old, current)
			}
		case isOurs:
			err = os.Remove(old)
		}
		if err != nil {
			return err
		}
	}
	for _, name := range directories(files) {
		removeIfEmpty(previous.path(name))
	}
	return nil
}

// isDuplicate reports whether two paths are hard links of one file, or symbolic links with one target.
func isDuplicate(a, b string) bool {
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	if errA != nil || errB != nil {
		return false
	}
	targetA, errA := os.Readlink(a)
	targetB, errB := os.Readlink(b)
	haveSameTarget := errA == nil && errB == nil && targetA == targetB
	return os.SameFile(infoA, infoB) || haveSameTarget
}
