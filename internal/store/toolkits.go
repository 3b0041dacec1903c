package store

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/host"
)

// ReceiptFile, at the top of a toolkit, lists what the installer put there.
const ReceiptFile = "cuda-env.json"

// PreviousSuffix ends the name of a directory that holds a toolkit's old state. The first version of cuda-env left one
// behind if it was killed while changing the toolkit. That directory is used in place of the toolkit until the next
// install or uninstall moves it back.
const PreviousSuffix = ".previous"

// Source is where a toolkit's files come from.
type Source string

// The sources.
const (
	NVIDIA     Source = "nvidia"
	CondaForge Source = "conda-forge"
)

// Toolkit is an installed toolkit, or a host compiler. Its directory is named RELEASE-SOURCE-GOOS-GOARCH, because
// machines with different processors often share a home directory.
type Toolkit struct {
	// Release is like "12.4.1". conda-forge's releases have no patch number. For a compiler, see CompilerRelease.
	Release string
	Source  Source
	// Variant is 0 for the first directory of a release. If two projects need different versions of one part, such as
	// cuDNN, the second gets a whole toolkit of its own. That has Variant 2, and "-2" at the end of its name.
	Variant int
	Dir     string
}

const compilerPrefix = "gxx"

// CompilerRelease returns the Toolkit.Release of a host compiler, such as "gxx13" for conda-forge's g++ 13.
func CompilerRelease(gccMajor int) string { return compilerPrefix + strconv.Itoa(gccMajor) }

// IsCompilerRelease reports whether a release is that of a host compiler, such as "gxx13".
func IsCompilerRelease(release string) bool {
	major, _ := strconv.Atoi(strings.TrimPrefix(release, compilerPrefix))
	return major > 0 && release == CompilerRelease(major)
}

// Toolkit returns variant 0 of a release on this machine, whether or not it is installed.
func (s Store) Toolkit(release string, source Source) Toolkit { return s.Variant(release, source, 0) }

// Variant returns one variant of a release on this machine, whether or not it is installed.
func (s Store) Variant(release string, source Source, variant int) Toolkit {
	name := release + "-" + string(source) + "-" + s.Platform().String()
	if variant > 0 {
		name += "-" + strconv.Itoa(variant)
	}
	return Toolkit{release, source, variant, s.paths.Join(s.ToolkitsDir(), name)}
}

// ParseName parses a directory's name, such as "12.4.1-nvidia-linux-amd64-2". It returns false unless that is the name
// of a toolkit or a host compiler for this machine's platform.
func (s Store) ParseName(name string) (Toolkit, bool) {
	front, back, _ := strings.Cut(name, "-"+s.Platform().String())
	release, source, _ := strings.Cut(front, "-")
	variant, _ := strconv.Atoi(strings.TrimPrefix(back, "-"))
	_, isNumber := version.Numbers(release)
	isRelease := isNumber || IsCompilerRelease(release)
	isSource := Source(source) == NVIDIA || Source(source) == CondaForge
	if !isRelease || !isSource {
		return Toolkit{}, false
	}
	toolkit := s.Variant(release, Source(source), variant)
	return toolkit, s.paths.Base(toolkit.Dir) == name
}

// Holds reports whether a toolkit has all of parts, with the same checksums. It may have other parts too.
//
// It does not parse the receipt's JSON, which is large. The receipt starts with the key "checksums", whose values stand
// one to a line, and Holds looks for those lines.
func (s Store) Holds(toolkit Toolkit, parts []Part) bool {
	missing := map[string]bool{}
	for _, part := range parts {
		// The user may have replaced a package with conda, which does not update our receipt.
		if part.Build != "" && !host.Exists(s.machine, s.paths.Join(toolkit.Dir, part.Record())) {
			return false
		}
		missing[part.SHA256] = true
	}
	checksum := func(line string) string { return strings.Trim(line, `",`) }
	isWanted := func(line string) bool { return missing[checksum(line)] }
	lines, _ := s.machine.Lines(s.paths.Join(toolkit.Dir, ReceiptFile), host.MaxTextSize, isWanted)
	for _, line := range lines {
		delete(missing, checksum(line.Text))
	}
	return len(parts) > 0 && len(missing) == 0
}

// HasReceipt reports whether a directory holds a finished installation.
func (s Store) HasReceipt(dir string) bool {
	return host.Exists(s.machine, s.paths.Join(dir, ReceiptFile))
}

// Installed returns this machine's toolkits, the newest release first. It only reads, and takes no lock.
func (s Store) Installed() ([]Toolkit, error) { return s.list(false) }

// InstalledCompilers returns this machine's host compilers, the newest first.
func (s Store) InstalledCompilers() ([]Toolkit, error) { return s.list(true) }

func (s Store) list(compilers bool) ([]Toolkit, error) {
	names, err := s.machine.List(s.ToolkitsDir(), func(name string) bool {
		toolkit, ok := s.ParseName(strings.TrimSuffix(name, PreviousSuffix))
		return ok && IsCompilerRelease(toolkit.Release) == compilers
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	// Check the format even if there are no toolkits here, because a later format may keep them elsewhere.
	if err = cmp.Or(s.CheckFormat(), err); err != nil {
		return nil, err
	}
	var toolkits []Toolkit
	for _, name := range names { // The names are sorted, so NAME comes before NAME.previous.
		toolkit, _ := s.ParseName(strings.TrimSuffix(name, PreviousSuffix))
		if slices.Contains(toolkits, toolkit) {
			continue
		}
		toolkit.Dir = s.paths.Join(s.ToolkitsDir(), name)
		if s.HasReceipt(toolkit.Dir) {
			toolkits = append(toolkits, toolkit)
		}
	}
	slices.SortStableFunc(toolkits, func(a, b Toolkit) int {
		x, _ := version.Numbers(strings.TrimPrefix(a.Release, compilerPrefix))
		y, _ := version.Numbers(strings.TrimPrefix(b.Release, compilerPrefix))
		return cmp.Or(slices.Compare(y, x), cmp.Compare(a.Variant, b.Variant))
	})
	return toolkits, nil
}

// Toolkits returns the directories of the installed toolkits. The directory of one from conda-forge is a conda prefix.
func (s Store) Toolkits() ([]string, error) { return dirsOf(s.Installed()) }

// Compilers returns the directories of InstalledCompilers. Each is a conda prefix.
func (s Store) Compilers() ([]string, error) { return dirsOf(s.InstalledCompilers()) }

func dirsOf(toolkits []Toolkit, err error) ([]string, error) {
	dirs := make([]string, len(toolkits))
	for i, toolkit := range toolkits {
		dirs[i] = toolkit.Dir
	}
	return dirs, err
}
