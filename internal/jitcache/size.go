package jitcache

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// tallyName is a file that gets one byte for each block written since the last eviction. Appending is atomic,
	// so processes share the count without a lock, and a write does not have to list the directory.
	tallyName = "written.tally"
	blockSize = 4096
)

// slack returns the number of bytes that evict leaves free below c.Limit. So that many can be written before the next
// eviction. It is also the limit on the size of one entry.
func (c *Cache) slack() int64 { return c.Limit / 8 }

func blocks(size int64) int64 { return (size + blockSize - 1) / blockSize }

// account counts a new entry, and evicts old ones when the slack is used up.
func (c *Cache) account(size int64) {
	name := filepath.Join(c.Dir, tallyName)
	if tally, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|nonBlocking, 0); err == nil {
		_, writeErr := tally.Write(make([]byte, blocks(size)))
		info, statErr := tally.Stat()
		if cmp.Or(writeErr, statErr, tally.Close()) == nil && info.Size() < blocks(c.slack()) {
			return
		}
	}
	_ = os.RemoveAll(name)
	_ = os.WriteFile(name, nil, 0o600) // If this fails, the next write finds no tally and evicts again, which is harmless.
	c.evict()
}

// evict removes the entries that were used longest ago, and temporary files that were abandoned.
func (c *Cache) evict() {
	files, _ := c.files()
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	room := c.Limit - c.slack()
	for _, file := range files {
		isAbandoned := strings.HasSuffix(file.Name(), tempSuffix) && time.Since(file.ModTime()) > time.Hour
		if !isAbandoned {
			room -= blocks(file.Size()) * blockSize
		}
		if isAbandoned || room < 0 {
			_ = os.Remove(filepath.Join(c.Dir, file.Name())) // This fails if another process has just removed the file.
		}
	}
}

// files lists entries and temporary files. Nothing else in the directory is ever removed.
func (c *Cache) files() (files []fs.FileInfo, err error) {
	listed, err := os.ReadDir(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range listed {
		suffix := filepath.Ext(entry.Name())
		stem := strings.TrimSuffix(entry.Name(), suffix)
		isHexadecimal := strings.Trim(stem, "0123456789abcdef") == ""
		if !isHexadecimal || suffix != entrySuffix && suffix != tempSuffix {
			continue
		}
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	return files, err
}

// Usage returns the number of entries, and the bytes that they and temporary files take.
func (c *Cache) Usage() (entries int, size int64, err error) {
	files, err := c.files()
	for _, file := range files {
		size += file.Size()
		if strings.HasSuffix(file.Name(), entrySuffix) {
			entries++
		}
	}
	return entries, size, err
}

// Clear removes every entry. Programs that are running are not disturbed.
func (c *Cache) Clear() error {
	files, err := c.files()
	for _, file := range files {
		if failure := os.Remove(filepath.Join(c.Dir, file.Name())); !errors.Is(failure, fs.ErrNotExist) {
			err = cmp.Or(err, failure)
		}
	}
	return err
}
