package jitcache

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/native/dl"
)

// format changes with the layout of an entry or the meaning of a key. Old entries are then never read.
const format = "cuda-env kernel cache 2"

// Digest is a SHA-256 sum.
type Digest [sha256.Size]byte

// Sum returns the digest of a list of texts. Different lists never give the same input to the hash.
func Sum(parts ...string) Digest { return sha256.Sum256(appendParts(nil, parts)) }

// Key returns the key for a result that depends on these texts alone, and on no header.
func Key(parts ...string) Digest { return Sum(append([]string{format}, parts...)...) }

func appendParts(to []byte, parts []string) []byte {
	for _, part := range parts {
		to = append(binary.AppendUvarint(to, uint64(len(part))), part...)
	}
	return to
}

// Input is everything that decides the result of a compilation, except for the text of the source.
type Input struct {
	Settings    []string // The compiler, the target and the options.
	FileName    string   // The source's name. Its directory is searched first for #include "...".
	Others      []Source // Headers from memory, and the options -D, -U and -include written as directives.
	IncludeDirs []string
}

// Source is text that the compiler gets from memory.
type Source struct {
	Name string
	Text string
}

// Fingerprint identifies an Input, a source, and the present state of their headers.
type Fingerprint struct {
	Key     Digest
	Headers *Headers
}

// Headers is the state of the files on disk that a compilation can read.
type Headers struct {
	Digest Digest // The digest of the files' names and contents.
	Files  []string
	Bytes  int
	// times is the digest of the files' modification times. With it, Fingerprint.Equal notices a header that was
	// changed during a compilation and then changed back.
	times Digest
}

// Equal reports whether no header changed between two fingerprints of one source. It is false if either is nil.
func (f *Fingerprint) Equal(other *Fingerprint) bool {
	return f != nil && other != nil && f.Key == other.Key && f.Headers.times == other.Headers.times
}

// Fingerprints returns a fingerprint for each source. It reads every header that the compiler could read, once for all
// sources that have the same #include lines. A source's fingerprint is nil if we cannot tell which headers it reads.
// If in is nil, all fingerprints are nil.
//
// Take a fingerprint before compiling and one after, and store the result only if they are equal.
func (in *Input) Fingerprints(sources ...string) []*Fingerprint {
	fingerprints := make([]*Fingerprint, len(sources))
	if in == nil {
		return fingerprints
	}
	counts := fmt.Sprint(len(in.Settings), len(in.IncludeDirs))
	parts := slices.Concat([]string{format, counts, in.FileName}, in.Settings, in.IncludeDirs)
	for _, other := range in.Others {
		parts = append(parts, other.Name, other.Text)
	}
	common := Sum(parts...)
	headersByReferences := map[string]*Headers{}
	for i, source := range sources {
		found := scan(source)
		summary := fmt.Sprintf("%#v %q %v %v", found.names, found.macros, found.needsCCCL, found.err)
		headers, isRead := headersByReferences[summary]
		if !isRead {
			headers, _ = in.readHeaders(found) // After an error, the source is not cached. The user need not know why.
			headersByReferences[summary] = headers
		}
		if headers != nil {
			fingerprints[i] = &Fingerprint{Key: Sum(string(common[:]), source, string(headers.Digest[:])), Headers: headers}
		}
	}
	return fingerprints
}

// readHeaders follows the references of a source. Its error says why the set of headers is not known.
func (in *Input) readHeaders(ofSource *references) (*Headers, error) {
	set := newHeaderSet(in.IncludeDirs)
	if err := set.follow(in.FileName, nil, ofSource); err != nil {
		return nil, err
	}
	for _, other := range in.Others {
		if err := set.follow(other.Name, nil, scan(other.Text)); err != nil {
			return nil, err
		}
	}
	if err := set.complete(); err != nil {
		return nil, err
	}
	return &Headers{
		Digest: Sum(slices.Concat(set.files, set.digests)...),
		Files:  set.files,
		Bytes:  set.size,
		times:  sha256.Sum256(set.times),
	}, nil
}

// Libraries returns a text that identifies the loaded libraries whose file names, in lower case, contain one of the words.
// Hashing a compiler would take longer than compiling a kernel, so the text has each library's path, size and
// modification time, and the build ID of its image in memory.
func Libraries(words ...string) (string, error) {
	var found []string
	for _, object := range dl.Objects() {
		name := strings.ToLower(filepath.Base(object.File))
		if !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) }) {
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
		return "", fmt.Errorf("no loaded library has one of %q in its name", words)
	}
	slices.Sort(found)
	return strings.Join(found, "\n"), nil
}

// Variables returns the settings in the environment whose names start with one of the prefixes.
func Variables(prefixes ...string) []string {
	var settings []string
	for _, setting := range os.Environ() {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(setting, prefix) }) {
			settings = append(settings, setting)
		}
	}
	slices.Sort(settings)
	return settings
}
