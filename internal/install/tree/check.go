package tree

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
)

// state is the condition of a file that a receipt lists.
type state int

const (
	intact  state = iota
	lost          // The file is missing, empty or a truncated binary, as after a power loss or on a full disk.
	changed       // The user has edited or replaced it.
)

// Faults are the ways in which a tree differs from its receipt.
type Faults struct {
	Damaged []string // The names of the parts that have lost a file.
	Changed []string // The files that the user has edited or replaced.
}

// Check compares the files of the parts with the receipt. It reads only files whose time has changed.
func (t *Tree) Check() Faults {
	var faults Faults
	for _, part := range t.Parts {
		damaged := false
		for _, name := range part.Files {
			switch t.stateOf(name) {
			case lost:
				damaged = true
			case changed:
				faults.Changed = append(faults.Changed, name)
			case intact:
			}
		}
		if damaged {
			faults.Damaged = append(faults.Damaged, part.Name)
		}
	}
	return faults
}

// HasLost reports whether one file is missing, or is empty or truncated although we did not install it so.
func (t *Tree) HasLost(name string) bool { return t.stateOf(name) == lost }

func (t *Tree) stateOf(name string) state {
	path := t.path(name)
	info, err := os.Lstat(path)
	if isAbsent(err) {
		return lost
	}
	if err != nil {
		return changed // A file that we cannot examine is left alone.
	}
	installed, isMarked := t.Marks[name]
	switch {
	case isMarked && (installed.looksUntouched(info) || installed.matches(path, info)):
		return intact
	case !isMarked && t.looksOriginal(name, info):
		return intact
	case isEmptyFile(info), isTruncatedBinary(path, info):
		return lost
	}
	return changed
}

// Sizes returns the total size of each tree's listed files. If Share has made a hard link of one file in several trees,
// it counts only for the first of them.
func Sizes(trees []*Tree) []int64 {
	sizes := make([]int64, len(trees))
	var large []fs.FileInfo
	for i, t := range trees {
		for _, name := range t.files() {
			info, err := os.Lstat(t.path(name))
			if err != nil || !info.Mode().IsRegular() {
				continue
			}
			if info.Size() >= minLinkedSize {
				if slices.ContainsFunc(large, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
					continue
				}
				large = append(large, info)
			}
			sizes[i] += info.Size()
		}
	}
	return sizes
}

func isEmptyFile(info fs.FileInfo) bool { return info.Mode().IsRegular() && info.Size() == 0 }

// isTruncatedBinary reports whether a program or library is shorter than its headers say. Such a file is damaged, and
// not edited, so it is safe to replace.
func isTruncatedBinary(path string, info fs.FileInfo) bool {
	if !info.Mode().IsRegular() {
		return false
	}
	binary, err := binfile.Inspect(path)
	return err == nil && binary.Truncated
}

// isAbsent reports whether an error means that a path does not exist. That includes ENOTDIR, for a path whose parent is
// a file.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
