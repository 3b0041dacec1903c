// Package jitcache keeps compiled kernels on disk, under a key that covers all that the compiler can read.
//
// A cache can only save time: every failure to read is a miss, and every failure to write is ignored.
// Several processes may share one. They need no lock, because an entry is renamed into place when it is whole.
package jitcache

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The variables that place the cache, and turn it off.
const (
	DirVariable = "CUDA_ENV_CACHE_DIR"
	OffVariable = "CUDA_ENV_NO_CACHE"
)

const (
	defaultLimit = 1 << 30
	entrySuffix  = ".kernel"
	tempSuffix   = ".partial"
)

// Cache is a directory of entries. It need not exist yet.
type Cache struct {
	Dir   string
	Limit int64 // In bytes, for all entries together.
}

// Locate returns the cache that the environment names, even if it is turned off. It touches no file.
func Locate() (*Cache, error) {
	parent := os.Getenv(DirVariable)
	if parent == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("there is no directory for the kernel cache (%w): set %s", err, DirVariable)
		}
		parent = filepath.Join(user, "cuda-env")
	}
	// Use a directory of our own inside the one that was named, which may hold other files or be open to other users.
	dir, err := filepath.Abs(filepath.Join(parent, "kernels"))
	return &Cache{Dir: dir, Limit: defaultLimit}, err
}

// IsOff reports whether the environment turns the cache off.
func IsOff() bool {
	value := strings.ToLower(strings.TrimSpace(os.Getenv(OffVariable)))
	return !slices.Contains([]string{"", "0", "false", "no"}, value)
}

// Default returns the cache to use, or nil if there is none.
func Default() *Cache {
	cache, err := Locate()
	if err != nil || IsOff() {
		return nil
	}
	return cache
}

func (c *Cache) file(key Digest) string {
	return filepath.Join(c.Dir, hex.EncodeToString(key[:])+entrySuffix)
}

// checksum covers the key too, so that a file which was renamed to another key is a miss.
func checksum(key Digest, body []byte) []byte {
	hash := sha256.New()
	hash.Write(key[:])
	hash.Write(body)
	return hash.Sum(nil)
}

// Get returns the parts that were stored under key, or nil.
func (c *Cache) Get(key Digest) (parts []string) {
	content, info, err := readFile(c.file(key), c.slack())
	if err != nil || !isPrivate(info) || len(content) < sha256.Size {
		return nil
	}
	body := content[sha256.Size:]
	if !bytes.Equal(content[:sha256.Size], checksum(key, body)) {
		return nil
	}
	for len(body) > 0 {
		size, width := binary.Uvarint(body)
		if width <= 0 || size > uint64(len(body)-width) {
			return nil
		}
		body = body[width:]
		parts = append(parts, string(body[:size]))
		body = body[size:]
	}
	if now := time.Now(); now.Sub(info.ModTime()) > time.Hour {
		// evict removes the entries with the oldest modification times first, so record that this one was used.
		_ = os.Chtimes(c.file(key), now, now)
	}
	return parts
}

// Put stores parts under key, if it can.
func (c *Cache) Put(key Digest, parts ...string) {
	body := appendParts(nil, parts)
	content := append(checksum(key, body), body...)
	if int64(len(content)) > c.slack() {
		return
	}
	temp, err := c.CreateTemp()
	if err != nil {
		return
	}
	// There is no fsync: after a power failure the checksum catches a short file.
	_, err = temp.Write(content)
	if errors.Join(err, temp.Close()) != nil || os.Rename(temp.Name(), c.file(key)) != nil {
		_ = os.Remove(temp.Name())
		return
	}
	c.account(int64(len(content)))
}

// CreateTemp creates a file in the cache's directory. If the caller is killed before it removes the file,
// a later process does that.
func (c *Cache) CreateTemp() (*os.File, error) {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, err
	}
	if err := c.Check(); err != nil {
		return nil, err
	}
	return os.CreateTemp(c.Dir, "*"+tempSuffix)
}

// Check returns why the directory must not be used, or nil.
func (c *Cache) Check() error {
	info, err := os.Stat(c.Dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a directory: remove it, or set %s", c.Dir, DirVariable)
	case !isPrivate(info):
		return fmt.Errorf("other users can write to %s: make it yours alone (chmod 700), or set %s", c.Dir, DirVariable)
	}
	return nil
}
