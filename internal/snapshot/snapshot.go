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
	formatVersion = 3 // The one that is written. Every earlier one is read too.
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

// nativeBinary is what an entry of kind binary is, unless its attributes say otherwise.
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
	worldWritable, sticky bool // Of directories only. /tmp is both.
}

func (k kind) defaultAccess() access {
	return access{read: true, execute: k == kindDir || k == kindScript || k == kindBinary}
}

// entry is a file of any kind.
type entry struct {
	kind   kind
	path   string
	access access
	binary binfile.Info // Of kindBinary.
	target string       // Of kindLink.
	lines  []string     // Of kindFile and kindScript, where "" stands for a line that was left out. Of kindBinary, the markers found in it.
	// checksummed means that lines are those of a lock file or a receipt. They name no user, and must stay as they are.
	checksummed bool
	line        int // Where it was read, for errors.
}
