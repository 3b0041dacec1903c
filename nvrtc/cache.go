package nvrtc

import (
	"fmt"
	"strconv"
	"sync"

	"github.com/cudaenv/cudaenv/internal/jitcache"
)

// cacheInput returns nil if the result may depend on something that the key cannot cover.
func (c *Compiler) cacheInput(j job) *jitcache.Input {
	var headers []jitcache.Source
	for i, name := range j.headerNames {
		headers = append(headers, jitcache.Source{Name: name, Text: j.headers[i]})
	}
	input := jitcache.NVRTCInput(j.flags, j.fileName, headers)
	if input != nil {
		input.Settings = append(input.Settings, c.identity, fmt.Sprintf("%q", j.names))
	}
	return input
}

// store keeps the programs of one call in the kernel cache. An entry's first part says what the others are.
type store struct {
	cache  *jitcache.Cache // Nil if there is none.
	images sync.Map        // From a key to the *sharedImage that this call has read or written.
}

const (
	wholeEntry  = "whole"  // The PTX, the cubin, the LTO IR, the log, and each lowered name.
	memberEntry = "member" // The key of an imageEntry, the program's index in it, and the log.
	imageEntry  = "image"  // The PTX and the cubin of a sharedImage, and whether it has state.
)

func (s *store) put(key jitcache.Digest, j job, p *Program) {
	switch {
	case s.cache == nil:
	case p.shared == nil:
		parts := []string{wholeEntry, p.PTX, string(p.Cubin), string(p.LTOIR), p.Log}
		for _, name := range j.names {
			parts = append(parts, p.LoweredNames[name])
		}
		s.cache.Put(key, parts...)
	default:
		image := p.shared
		if _, isStored := s.images.LoadOrStore(image.key, image); !isStored {
			s.cache.Put(image.key, imageEntry, image.ptx, string(image.cubin), strconv.FormatBool(image.hasState))
		}
		s.cache.Put(key, memberEntry, string(image.key[:]), strconv.Itoa(p.index), p.Log)
	}
}

// get returns nil for a miss.
func (s *store) get(key jitcache.Digest, j job) *Program {
	if s.cache == nil {
		return nil
	}
	p := &Program{Architecture: j.architecture, LoweredNames: map[string]string{}, Cached: true}
	switch parts := s.cache.Get(key); {
	case len(parts) == 5+len(j.names) && parts[0] == wholeEntry:
		p.PTX, p.Cubin, p.LTOIR, p.Log = parts[1], bytesOrNil(parts[2]), bytesOrNil(parts[3]), parts[4]
		for i, name := range j.names {
			p.LoweredNames[name] = parts[5+i]
		}
		return p
	case len(parts) == 4 && parts[0] == memberEntry && len(parts[1]) == len(key):
		index, err := strconv.Atoi(parts[2])
		p.index, p.Log = index, parts[3]
		p.shared = s.getImage(jitcache.Digest([]byte(parts[1])))
		if err == nil && p.shared != nil {
			return p
		}
	}
	return nil
}

func (s *store) getImage(key jitcache.Digest) *sharedImage {
	known, _ := s.images.Load(key)
	if image, ok := known.(*sharedImage); ok {
		return image
	}
	parts := s.cache.Get(key)
	if len(parts) != 4 || parts[0] != imageEntry {
		return nil
	}
	image := &sharedImage{key: key, ptx: parts[1], cubin: bytesOrNil(parts[2]), hasState: parts[3] != "false"}
	s.images.Store(key, image)
	return image
}

func bytesOrNil(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}
