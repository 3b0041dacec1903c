package jitcache

import (
	"crypto/sha256"
	"io/fs"
	"sync"
	"time"
)

// header is what one reading of a file found.
type header struct {
	digest Digest
	size   int
	references
}

// stamp changes with every write to a file, even if its size and modification time are put back.
type stamp struct {
	device, inode           uint64
	size, modified, changed int64
}

// headersRead maps a stamp to a *header, so that a process reads the 13 MB that CUB can reach only once.
var headersRead sync.Map

// settleTime is longer than any file system's clock tick. A write within a tick of the last leaves the stamp as it is.
const settleTime = 3 * time.Second

func readHeader(info fs.FileInfo, read func() ([]byte, error)) (*header, error) {
	stamp, isReliable := stampOf(info)
	known, _ := headersRead.Load(stamp)
	if h, ok := known.(*header); ok && isReliable {
		return h, nil
	}
	isReliable = isReliable && time.Since(time.Unix(0, stamp.changed)) > settleTime
	content, err := read()
	if err != nil {
		return nil, err
	}
	h := &header{digest: sha256.Sum256(content), size: len(content), references: scan(content)}
	if isReliable {
		headersRead.Store(stamp, h)
	}
	return h, nil
}
