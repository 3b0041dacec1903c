package jitcache

import (
	"crypto/sha256"
	"os"
	"sync"
	"time"
)

// header describes the content of a header file at the time when readHeader read it.
type header struct {
	digest     Digest
	size       int
	modified   int64
	references *references
}

// These maps remember headers for the life of the process, so that it reads the 6 MB that CUB can reach only once.
var (
	// headerByStamp maps a file's stamp (its inode, size and times) to its *header.
	headerByStamp sync.Map
	// referencesByDigest maps the digest of a file's content to its *references. It saves the call of scan for a
	// file that must be read again because its stamp is not reliable.
	referencesByDigest sync.Map
)

// settleTime is how long a file must have been unchanged before we trust its stamp. File systems round times, FAT to two
// seconds, so a second write soon after the first may leave the stamp the same.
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
