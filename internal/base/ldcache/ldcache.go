// Package ldcache reads glibc's ld.so.cache, the loader's index of libraries.
package ldcache

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
)

// File is where the loader keeps its cache.
const File = "/etc/ld.so.cache"

// MaxSize is the largest cache that is read. A large desktop's is about 200 kB.
const MaxSize = 16 << 20

// The two formats of glibc's sysdeps/generic/dl-cache.h. A file in the old one has a copy in the new one after it.
const (
	magic, headerSize, entrySize          = "glibc-ld.so.cache1.1", 48, 24
	oldMagic, oldHeaderSize, oldEntrySize = "ld.so-1.7.0", 16, 12

	maxString = 4096 // PATH_MAX.
)

// ErrDamaged is matched by the error for a file that is truncated or is not a cache.
var ErrDamaged = errors.New("damaged or unknown loader cache")

// Entry says that the loader takes the library Name from the file Path.
type Entry struct{ Name, Path string }

// Read returns, in the loader's order, the entries for goarch whose names start with prefix.
func Read(path, goarch, prefix string) ([]Entry, error) {
	file, size, err := binfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > MaxSize {
		return nil, fmt.Errorf("%s: %w: larger than %d bytes", path, ErrDamaged, MaxSize)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	entries, err := Parse(data, goarch, prefix)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return entries, nil
}

// Parse is Read for a cache that is already in memory.
func Parse(data []byte, goarch, prefix string) ([]Entry, error) {
	order := binary.NativeEndian
	if bytes.HasPrefix(data, []byte(oldMagic)) && len(data) >= oldHeaderSize {
		end := (oldHeaderSize + uint64(order.Uint32(data[12:]))*oldEntrySize + 7) &^ 7
		data = data[min(end, uint64(len(data))):]
	}
	if !bytes.HasPrefix(data, []byte(magic)) || len(data) < headerSize {
		return nil, fmt.Errorf("%w: no %s header", ErrDamaged, magic)
	}
	count := uint64(order.Uint32(data[20:]))
	if count > uint64(len(data)-headerSize)/entrySize {
		return nil, fmt.Errorf("%w: %d entries do not fit in it", ErrDamaged, count)
	}
	var entries []Entry
	wanted := flagsOf(goarch)
	// copied counts the bytes of all names and paths. The file's size does not limit it, because many entries can point
	// at one long string.
	copied := 0
	for i := range count {
		entry := data[headerSize+i*entrySize:]
		key, value := uint64(order.Uint32(entry[4:])), uint64(order.Uint32(entry[8:]))
		if key >= uint64(len(data)) || value >= uint64(len(data)) {
			return nil, fmt.Errorf("%w: entry %d points past its end", ErrDamaged, i)
		}
		if order.Uint32(entry) != wanted || !bytes.HasPrefix(data[key:], []byte(prefix)) {
			continue
		}
		name, nameEnds := cString(data[key:])
		path, pathEnds := cString(data[value:])
		copied += len(name) + len(path)
		if !nameEnds || !pathEnds || copied > MaxSize {
			return nil, fmt.Errorf("%w: at entry %d", ErrDamaged, i)
		}
		entries = append(entries, Entry{Name: name, Path: path})
	}
	return entries, nil
}

// PathsOf returns the files of the entries that have exactly this name.
func PathsOf(entries []Entry, name string) []string {
	var paths []string
	for _, entry := range entries {
		if entry.Name == name {
			paths = append(paths, entry.Path)
		}
	}
	return paths
}

func cString(data []byte) (string, bool) {
	text, _, ends := bytes.Cut(data[:min(len(data), maxString)], []byte{0})
	return string(text), ends
}

// flagsOf gives the flags of a glibc library for a processor, as in glibc's ldconfig.h.
func flagsOf(goarch string) uint32 {
	switch goarch {
	case "amd64":
		return 0x0303
	case "arm64":
		return 0x0a03
	case "ppc64le":
		return 0x0503
	}
	return 0x0003
}
