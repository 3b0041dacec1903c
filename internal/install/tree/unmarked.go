package tree

import (
	"io/fs"
	"slices"

	"github.com/cudaenv/cudaenv/internal/store"
)

// The first version of cuda-env wrote receipts that list the files, but have no marks. To tell which of those files the
// user has edited, we need other evidence:
//
//   - For a toolkit from conda-forge, conda has recorded a checksum of each file (unmarked_conda.go).
//   - For NVIDIA's archives, the modification times often show that nothing was edited (unmarked_times.go).
//
// A file that this evidence does not cover goes into Receipt.Unverified. It is not removed until Add or Adopt has
// compared it with a new download.

// judgeUnmarked sets t.recorded and t.Unverified for a receipt that has no marks.
func (t *Tree) judgeUnmarked() {
	if t.IsWholePrefix() {
		t.recorded, t.Unverified = t.readCondaRecords()
		return
	}
	for _, part := range t.doubtfulArchives() {
		t.Unverified = append(t.Unverified, part.Files...)
	}
}

// IsWholePrefix reports whether the receipt has a single part that stands for all the packages of a conda prefix.
// The first version of cuda-env wrote such receipts, and named that part "conda-forge".
func (t *Tree) IsWholePrefix() bool {
	return t.HasReceipt && t.Parts[0].Name == string(store.CondaForge)
}

// UnverifiedParts returns the names of the parts that have a file in Receipt.Unverified.
func (t *Tree) UnverifiedParts() (names []string) {
	isUnverified := func(file string) bool { return t.unverified[file] }
	for _, part := range t.Parts {
		if slices.ContainsFunc(part.Files, isUnverified) {
			names = append(names, part.Name)
		}
	}
	return names
}

// looksOriginal reports whether a listed file without a mark shows no sign of an edit. It is quick, because it trusts
// modification times. Before removing the file, also check t.unverified and differsFromRecord.
func (t *Tree) looksOriginal(name string, info fs.FileInfo) bool {
	hasContent := !info.IsDir() && !isEmptyFile(info)
	recorded, isRecorded := t.recorded[name]
	if !isRecorded {
		return hasContent && !info.ModTime().After(t.written)
	}
	if hasContent && !info.ModTime().After(recorded.installed) {
		return true
	}
	return recorded.matches(t.path(name), info)
}

// differsFromRecord reports whether conda has recorded a file, and the file now has other content.
func (t *Tree) differsFromRecord(name string, info fs.FileInfo) bool {
	recorded, isRecorded := t.recorded[name]
	return isRecorded && !recorded.matches(t.path(name), info)
}
