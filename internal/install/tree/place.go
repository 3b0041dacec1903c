package tree

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/store"
)

// partialSuffix ends the name of a file that is being copied to its place.
const partialSuffix = ".cuda-env-partial"

// sortForPlacing orders files so that package discover never finds a component that cannot work yet, whether it looks
// during an installation or after a kill:
//
//  1. Files that discover does not look for come first.
//  2. Then comes each component's key file, after the key files of the components that it needs.
//
// A key file is the one by which discover recognizes a component, such as nvcc or libcublas.so.12. Within a rank, links
// come before regular files, so that all the names of a library start to work at the same moment.
func sortForPlacing(moves []move) {
	ranks := make(map[string]int, len(moves))
	keyFiles := keyFileRanks()
	for _, m := range moves {
		ranks[m.name] = 2 * keyFiles.of(m.name)
		if m.mark.kind != markLink {
			ranks[m.name]++
		}
	}
	slices.SortStableFunc(moves, func(a, b move) int { return cmp.Compare(ranks[a.name], ranks[b.name]) })
}

// ranking maps the base name of a key file, other than a shared library, to its rank. A higher rank is placed later.
type ranking map[string]int

// rankOf returns the rank of a component's key file: 1, plus the number of its direct and indirect dependencies. So
// cuDNN ranks above cuBLAS, which it needs.
func rankOf(name component.Name) int { return len(component.WithNeeds(name)) }

func keyFileRanks() ranking {
	ranks := ranking{}
	for i := range component.Table {
		row := &component.Table[i]
		switch {
		case row.HasTwin():
			ranks[path.Base(row.Headers[0])] = rankOf(row.Name.Dev())
		case len(row.Libraries) > 0:
		case len(row.Static) > 0:
			ranks["lib"+row.Static[0]+".a"] = rankOf(row.Name)
			ranks[row.Static[0]+".lib"] = rankOf(row.Name)
		case len(row.Headers) > 0:
			ranks[path.Base(row.Headers[0])] = rankOf(row.Name)
		case len(row.Tools) > 0:
			ranks[row.Tools[0]] = rankOf(row.Name)
		}
	}
	return ranks
}

// of returns the rank of a file. It is 0 unless the file is a key file.
func (r ranking) of(file string) int {
	base := path.Base(file)
	if rank, found := r[strings.TrimSuffix(base, ".exe")]; found {
		return rank
	}
	row := component.OfLibraryFile(base)
	if row == nil {
		return 0
	}
	// Only a component's main library is its key file: libcublas.so.12 or cublas64_12.dll, but not libcublasLt.so.12.
	stem := strings.TrimPrefix(strings.ToLower(base), "lib")
	after, isFirst := strings.CutPrefix(stem, row.Stem())
	isVersionNext := strings.HasPrefix(after, ".") || strings.HasPrefix(after, "64_") || strings.HasPrefix(after, "_1")
	if isFirst && isVersionNext {
		return rankOf(row.Name)
	}
	return 0
}

// place makes a staged file appear at its destination, whole and in one step.
// It takes its owner and permissions from the toolkit's directory, which top describes.
func (m move) place(destination string, top fs.FileInfo) error {
	err := m.placeDirectly(destination, top)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// The destination is on another file system, or on one without hard links.
	partial := destination + partialSuffix
	if err := m.copyTo(partial); err != nil {
		return err
	}
	store.Inherit(partial, top)
	if _, err := os.Lstat(destination); err == nil && !m.replaces {
		return inTheWay(destination, "a new file")
	}
	return robustio.Rename(partial, destination)
}

// placeDirectly links or renames a staged file into place, without copying it. A new file is linked, because link(2)
// fails if the destination exists. rename(2) would overwrite a file that the user has just saved there.
func (m move) placeDirectly(destination string, top fs.FileInfo) error {
	store.Inherit(m.from, top)
	switch {
	case m.replaces:
		return os.Rename(m.from, destination)
	case m.mark.kind == markLink:
		return os.Symlink(m.mark.target, destination)
	}
	return os.Link(m.from, destination)
}

func (m move) copyTo(destination string) error {
	if m.mark.kind == markLink {
		return os.Symlink(m.mark.target, destination)
	}
	if err := copyFile(m.from, destination); err != nil {
		return err
	}
	if err := os.Chtimes(destination, time.Time{}, time.Unix(0, m.mark.modified)); err != nil {
		return err
	}
	return flushFile(destination)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
