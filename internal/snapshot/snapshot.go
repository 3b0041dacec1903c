// Package snapshot records what a search reads on a machine, as one small text file, and replays it.
// docs/snapshot.md describes the format. Package fakefs is the public API.
package snapshot

import (
	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/base/ospath"
)

const (
	header        = "cudaenv snapshot"
	formatVersion = 3 // The format that Text writes. Read also accepts every earlier format.
)

// Snapshot is the content of the text format, as plain data.
type Snapshot struct {
	os, arch   string
	cwd, home  string
	executable string // Recorded only if the program has a bundle.
	environ    []string
	entries    []*entry

	cache        []ldcache.Entry
	cacheDamaged bool
	probes       []ldcache.Entry
	loaded       []string
	registry     []string

	volumes *treeNode // The entries as a tree. Read sets it.
}

func (s *Snapshot) paths() ospath.Syntax { return ospath.Syntax{Windows: s.os == "windows"} }

// nativeBinary returns the format and processor of the recorded machine's own programs. They are the default for an
// entry of kindBinary.
func (s *Snapshot) nativeBinary() binfile.Info {
	if s.os == "windows" {
		return binfile.Info{Format: binfile.PE, Arch: s.arch}
	}
	return binfile.Info{Format: binfile.ELF, Arch: s.arch}
}

// kind is the keyword of an entry.
type kind string

const (
	kindDir     kind = "dir"
	kindFile    kind = "file"
	kindScript  kind = "script"
	kindBinary  kind = "binary"
	kindEmpty   kind = "empty"
	kindSpecial kind = "special" // A FIFO, a device or a socket.
	kindLink    kind = "link"
)

// access is what the user of the machine may do with an entry.
type access struct {
	read, execute         bool
	worldWritable, sticky bool // Recorded only for directories. /tmp has both.
}

func (k kind) defaultAccess() access {
	return access{read: true, execute: k == kindDir || k == kindScript || k == kindBinary}
}

// entry is a file of any kind.
type entry struct {
	kind   kind
	path   string
	access access
	binary binfile.Info // Only for kindBinary.
	target string       // Only for kindLink.
	// lines has the recorded lines of a kindFile or kindScript. "" stands for a line that was left out.
	// For kindBinary, it has the strings that Mention found.
	lines []string
	// checksummed means that the file is a lock file or a store's receipt. Its lines have checksums and no user's
	// name, so the anonymizer must not change them.
	checksummed bool
	line        int // The entry's line number in the snapshot, for error messages.
}
