package nvrtc

import (
	"fmt"
	"strconv"
	"sync"

	"github.com/cudaenv/cudaenv/internal/jitcache"
)

// cacheInput describes j for the kernel cache. It returns nil if the result cannot be cached, as when a flag names
// a file that we do not read.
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

// store reads and writes programs in the kernel cache, for one call of Compile, CompileAll or Link.
type store struct {
	cache  *jitcache.Cache // Nil if the cache is off.
	images sync.Map        // Maps a jitcache.Digest to its *sharedImage, so that each is read or written only once.
}

// A cache entry is a list of strings. The first is one of these kinds, which says what the other strings are.
const (
	// wholeEntry is a program that was compiled alone: its PTX, cubin, LTO IR and log, and then each lowered name.
	wholeEntry = "whole"
	// memberEntry is a program that was compiled in a batch: the key of the batch's imageEntry, Program.index and the log.
	memberEntry = "member"
	// imageEntry is the code of a batch: the fields ptx, cubin and hasState of a sharedImage.
	imageEntry = "image"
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

// get returns the program that is stored under key, or nil if there is none.
func (s *store) get(key jitcache.Digest, j job) *Program {
	if s.cache == nil {
		return nil
	}
	p := &Program{Architecture: j.architecture, LoweredNames: map[string]string{}, Cached: true}
	parts := s.cache.Get(key)
	switch {
	case len(parts) == 5+len(j.names) && parts[0] == wholeEntry:
		p.PTX = parts[1]
		p.Cubin = bytesOrNil(parts[2])
		p.LTOIR = bytesOrNil(parts[3])
		p.Log = parts[4]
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
