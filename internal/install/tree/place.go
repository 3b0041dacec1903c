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

// sortForPlacing puts last the files by which the search recognizes a component, and a component after those that it
// needs. So a search during an installation, or after a kill, never finds a component that cannot work. A library's
// links go before its file, so that all its names start to work at once.
func sortForPlacing(moves []move) {
	ranks := make(map[string]int, len(moves))
	proofs := proofRanks()
	for _, m := range moves {
		ranks[m.name] = 2 * proofs.of(m.name)
		if m.mark.kind != markLink {
			ranks[m.name]++
		}
	}
	slices.SortStableFunc(moves, func(a, b move) int { return cmp.Compare(ranks[a.name], ranks[b.name]) })
}

// ranking maps the base name of a file that proves a component to a rank above 0.
type ranking map[string]int

// rankOf grows with the number of a component's dependencies, direct or not. So cuDNN ranks above cuBLAS, which it needs.
func rankOf(name component.Name) int { return len(component.WithNeeds(name)) }

func proofRanks() ranking {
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

// of returns the rank of a file, which is 0 unless it proves a component.
func (r ranking) of(file string) int {
	base := path.Base(file)
	if rank, found := r[strings.TrimSuffix(base, ".exe")]; found {
		return rank
	}
	row := component.OfLibraryFile(base)
	if row == nil {
		return 0
	}
	// cublasLt and cuDNN's parts belong to a component too, but only its first library proves it.
	stem := strings.TrimPrefix(strings.ToLower(base), "lib")
	after, isFirst := strings.CutPrefix(stem, row.Stem())
	if isFirst && (strings.HasPrefix(after, ".") || strings.HasPrefix(after, "64_") || strings.HasPrefix(after, "_1")) {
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

// placeDirectly makes a new file with a link call, which fails instead of overwriting what the user has just saved there.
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
