package jitcache

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/native/dl"
)

// format changes with the layout of an entry or the meaning of a key. Old entries are then never read.
const format = "cuda-env kernel cache 1"

// Digest is a SHA-256 sum.
type Digest [sha256.Size]byte

// Sum returns the digest of a list of texts. Different lists never give the same input to the hash.
func Sum(parts ...string) Digest { return sha256.Sum256(appendParts(nil, parts)) }

func appendParts(to []byte, parts []string) []byte {
	for _, part := range parts {
		to = append(binary.AppendUvarint(to, uint64(len(part))), part...)
	}
	return to
}

// Input is everything that decides the result of a compilation.
type Input struct {
	Settings    []string // The compiler, the target and the options.
	Sources     []Source
	IncludeDirs []string
}

// Source is text that the compiler gets from memory.
type Source struct {
	Name string // Its directory is searched first for #include "...".
	Text string
}

// Fingerprint identifies an Input and the present state of its headers.
type Fingerprint struct {
	Key         Digest
	Headers     Digest // Of the names and contents of the headers on disk.
	HeaderBytes int
	// times lets two fingerprints differ if a header was changed between them, and then changed back.
	times Digest
}

// Fingerprint reads every header that the compiler could read. Its error says why that set is not known.
// Take one before compiling and one after, and store the result only if they are equal.
func (in *Input) Fingerprint() (Fingerprint, error) {
	headers := newHeaderSet(in.IncludeDirs)
	parts := slices.Concat([]string{format, fmt.Sprint(len(in.Settings), len(in.IncludeDirs))}, in.Settings, in.IncludeDirs)
	for _, source := range in.Sources {
		parts = append(parts, source.Name, source.Text)
		if err := headers.follow(source.Name, nil, new(scan([]byte(source.Text)))); err != nil {
			return Fingerprint{}, err
		}
	}
	if err := headers.complete(); err != nil {
		return Fingerprint{}, err
	}
	found := Fingerprint{Headers: Sum(headers.contents...), HeaderBytes: headers.size, times: sha256.Sum256(headers.times)}
	found.Key = Sum(append(parts, string(found.Headers[:]))...)
	return found, nil
}

// Libraries identifies the loaded libraries whose file names match. Hashing a compiler would take longer than
// compiling a kernel, so each is known by its path, size and time, and by the build ID of the image in memory.
func Libraries(names *regexp.Regexp) (string, error) {
	var found []string
	for _, object := range dl.Objects() {
		if !names.MatchString(filepath.Base(object.File)) {
			continue
		}
		file, err := filepath.EvalSymlinks(object.File)
		if err != nil {
			return "", err
		}
		info, err := os.Stat(file)
		if err != nil {
			return "", err
		}
		found = append(found, fmt.Sprintf("%q %d %d %x", file, info.Size(), info.ModTime().UnixNano(), dl.BuildID(object.File)))
	}
	if len(found) == 0 {
		return "", fmt.Errorf("no loaded library matches %s", names)
	}
	slices.Sort(found)
	return strings.Join(found, "\n"), nil
}

// Variables returns the settings in the environment whose names start with one of the prefixes.
func Variables(prefixes ...string) []string {
	return slices.Sorted(slices.Values(slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(setting, prefix) })
	})))
}
