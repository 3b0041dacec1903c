package jitcache

import (
	"crypto/sha256"
	"os"
	"sync"
	"time"
)

// header is what one reading of a file found.
type header struct {
	digest     Digest
	size       int
	modified   int64
	references *references
}

// These maps remember headers for the life of the process, so that it reads the 6 MB that CUB can reach only once.
var (
	headerByStamp      sync.Map
	referencesByDigest sync.Map // A file without a reliable stamp must be read again, but need not be scanned again.
)

// settleTime is longer than any file system's clock tick. A write within a tick of the last leaves the stamp as it is.
const settleTime = 3 * time.Second

func readHeader(file string) (h *header, err error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if stamp, isReliable := stampOf(info); isReliable {
		known, _ := headerByStamp.Load(stamp)
		if h, ok := known.(*header); ok {
			return h, nil
		}
	}
	began := time.Now()
	content, info, err := readFile(file, maxHeaderSize)
	if err != nil {
		return nil, err
	}
	h = &header{digest: sha256.Sum256(content), size: len(content), modified: info.ModTime().UnixNano()}
	known, _ := referencesByDigest.Load(h.digest)
	h.references, _ = known.(*references)
	if h.references == nil {
		h.references = scan(string(content))
		referencesByDigest.Store(h.digest, h.references)
	}
	if stamp, isReliable := stampOf(info); isReliable && began.Sub(time.Unix(0, stamp.changed)) > settleTime {
		headerByStamp.Store(stamp, h)
	}
	return h, nil
}
