package store

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/host"
)

// ReceiptFile, at the top of a toolkit, lists what the installer put there.
const ReceiptFile = "cuda-env.json"

// PreviousSuffix ends the name of a directory that the first release left behind if it was killed while it changed a
// toolkit. That directory holds the old state, and stands in for the toolkit until the next install repairs it.
const PreviousSuffix = ".previous"

// Source is where a toolkit's files come from.
type Source string

// The sources.
const (
	NVIDIA     Source = "nvidia"
	CondaForge Source = "conda-forge"
)

// Toolkit is an installed toolkit. Its directory is named RELEASE-SOURCE-GOOS-GOARCH, because
// machines with different processors often share a home directory.
type Toolkit struct {
	Release string // "12.4.1". conda-forge's releases have no patch number.
	Source  Source
	Dir     string
}

// Toolkit returns the place of a release on this machine, whether or not it is installed.
func (s Store) Toolkit(release string, source Source) Toolkit {
	return Toolkit{release, source, s.paths.Join(s.ToolkitsDir(), release+"-"+string(source)+s.platformSuffix())}
}

func (s Store) platformSuffix() string { return "-" + s.Platform().String() }

// ParseName is the inverse of Toolkit. It fails for a directory that is not a toolkit of this machine.
func (s Store) ParseName(name string) (Toolkit, bool) {
	rest, forThisMachine := strings.CutSuffix(name, s.platformSuffix())
	release, source, _ := strings.Cut(rest, "-")
	_, isRelease := version.Numbers(release)
	if !forThisMachine || !isRelease || Source(source) != NVIDIA && Source(source) != CondaForge {
		return Toolkit{}, false
	}
	return s.Toolkit(release, Source(source)), true
}

// HasReceipt reports whether a directory holds a finished installation.
func (s Store) HasReceipt(dir string) bool {
	return host.Exists(s.machine, s.paths.Join(dir, ReceiptFile))
}

// Installed returns this machine's toolkits, the newest release first. It only reads, and takes no lock.
func (s Store) Installed() ([]Toolkit, error) {
	names, err := s.machine.List(s.ToolkitsDir(), func(name string) bool {
		_, ok := s.ParseName(strings.TrimSuffix(name, PreviousSuffix))
		return ok
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	// A later format may keep its toolkits elsewhere, so check it even if there are none here.
	if err = cmp.Or(s.CheckFormat(), err); err != nil {
		return nil, err
	}
	var toolkits []Toolkit
	for _, name := range names { // The names are sorted, so NAME comes before NAME.previous.
		toolkit, _ := s.ParseName(strings.TrimSuffix(name, PreviousSuffix))
		if slices.Contains(toolkits, toolkit) {
			continue
		}
		if toolkit.Dir = s.paths.Join(s.ToolkitsDir(), name); s.HasReceipt(toolkit.Dir) {
			toolkits = append(toolkits, toolkit)
		}
	}
	slices.SortStableFunc(toolkits, func(a, b Toolkit) int {
		x, _ := version.Numbers(a.Release)
		y, _ := version.Numbers(b.Release)
		return slices.Compare(y, x)
	})
	return toolkits, nil
}

// Toolkits returns the directories of Installed. That of a toolkit from conda-forge is a conda prefix.
func (s Store) Toolkits() ([]string, error) {
	toolkits, err := s.Installed()
	dirs := make([]string, len(toolkits))
	for i, toolkit := range toolkits {
		dirs[i] = toolkit.Dir
	}
	return dirs, err
}
