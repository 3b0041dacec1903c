// Package lockfile reads and writes cuda-env.lock, which names the exact archives or packages of a project's toolkit.
//
// The file comes with a cloned repository, so it is not trusted. It holds no host name, absolute path or command, and
// the reader refuses any field that could be used as one. Format 1 is:
//
//	format 1
//	source nvidia
//	release 12.4.1
//	require gxx nvcc
//
//	[linux-amd64]
//	NAME VERSION SIZE SHA256 PATH     an archive; PATH is relative to NVIDIA's site or its mirror
//
//	[linux-amd64 gxx13]
//	NAME VERSION SIZE SHA256 BUILD    a conda package, here of the host compiler
//
//	end CRC
//
// The last line has a checksum of the others (see Lock.seal). It exposes a file that was cut short, an edited release,
// and a merge that has dropped a package or mixed the rows of two releases.
package lockfile

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/store"
)

// Name is the name of the file, which lies beside the pin file.
const Name = "cuda-env.lock"

const format = 1

// Lock is the content of a lock file.
type Lock struct {
	File    string
	Source  store.Source
	Release string // "12.4.1", or "12.4" from conda-forge.
	// Require is what the pin required when the lock was written, in sorted order. It tells whether the pin has changed since.
	Require  []string
	Sections []Section
}

// Section lists the parts of one platform's toolkit, or of its host compiler.
type Section struct {
	Platform store.Platform
	// Compiler is empty for the toolkit. For conda-forge's g++ it is a result of store.CompilerRelease, such as "gxx13".
	Compiler string
	Parts    []store.Part
}

func (s Section) title() string {
	return "[" + strings.TrimSpace(s.Platform.String()+" "+s.Compiler) + "]"
}

// Parts returns the archives or packages of the toolkit, or none if the lock does not cover the platform.
func (l *Lock) Parts(platform store.Platform) []store.Part {
	for _, section := range l.Sections {
		if section.Platform == platform && section.Compiler == "" {
			return section.Parts
		}
	}
	return nil
}

// Compiler returns the host compiler for a platform, if the lock has one.
func (l *Lock) Compiler(platform store.Platform) (Section, bool) {
	for _, section := range l.Sections {
		if section.Platform == platform && section.Compiler != "" {
			return section, true
		}
	}
	return Section{}, false
}

// Toolkit returns an installed toolkit that has every locked part, with the locked checksum. It may have other parts
// too. If there is none, Toolkit returns the directory that the release would be installed in, and false.
func (l *Lock) Toolkit(home store.Store) (toolkit store.Toolkit, installed bool) {
	all, _ := home.Installed() // A store that cannot be read has no such toolkit, and install says why.
	return holding(home, all, home.Toolkit(l.Release, l.Source), l.Parts(home.Platform()))
}

// CompilerDirs returns the compilers of a store that the project may use: the locked one, or none if that is not
// installed. It returns nil if the lock has no compiler, and so restricts nothing.
func (l *Lock) CompilerDirs(home store.Store) []string {
	section, isLocked := l.Compiler(home.Platform())
	if !isLocked {
		return nil
	}
	all, _ := home.InstalledCompilers()
	compiler, installed := holding(home, all, home.Toolkit(section.Compiler, store.CondaForge), section.Parts)
	if installed {
		return []string{compiler.Dir}
	}
	return []string{}
}

// holding returns a toolkit among all that has every one of parts, and the same release and source as fallback. If
// there is none, it returns fallback and false.
func holding(home store.Store, all []store.Toolkit, fallback store.Toolkit, parts []store.Part) (store.Toolkit, bool) {
	for _, toolkit := range all {
		isSameRelease := toolkit.Source == fallback.Source && toolkit.Release == fallback.Release
		if isSameRelease && home.Holds(toolkit, parts) {
			return toolkit, true
		}
	}
	return fallback, false
}

// Text returns the file's content, in sorted order.
func (l *Lock) Text() string {
	var text strings.Builder
	text.WriteString("# Written by \"cuda-env lock\". Commit this file, and do not edit it.\n")
	for _, lines := range l.blocks(func(part store.Part) string { return part.SHA256 }) {
		text.WriteString(strings.Join(lines, "\n") + "\n\n")
	}
	text.WriteString("end " + l.seal() + "\n")
	return text.String()
}

// seal returns the checksum for the line "end". It is the CRC-32 of the lines that blocks returns, with "-" in place of
// each part's SHA-256.
//
// The SHA-256 values are left out on purpose. install compares each with its download, so a wrong one gives an error
// that names the archive, which is more useful than "the lock file is damaged".
func (l *Lock) seal() string {
	lines := slices.Concat(l.blocks(func(store.Part) string { return "-" })...)
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(strings.Join(lines, "\n"))))
}

// blocks returns the lines of the header, and then those of each section, in sorted order.
func (l *Lock) blocks(checksumOf func(store.Part) string) [][]string {
	header := []string{
		fmt.Sprint("format ", format),
		"source " + string(l.Source),
		"release " + l.Release,
		"require " + strings.Join(l.Require, " "),
	}
	blocks := [][]string{header}
	sections := slices.SortedFunc(slices.Values(l.Sections), func(a, b Section) int {
		return cmp.Or(cmp.Compare(a.Platform.String(), b.Platform.String()), cmp.Compare(a.Compiler, b.Compiler))
	})
	for _, section := range sections {
		var rows []string
		for _, part := range section.Parts {
			rows = append(rows, fmt.Sprintf("%s %s %d %s %s", part.Name, part.Version, part.Size, checksumOf(part), cmp.Or(part.Path, part.Build)))
		}
		slices.Sort(rows)
		blocks = append(blocks, append([]string{section.title()}, rows...))
	}
	return blocks
}
