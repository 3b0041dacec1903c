package nvrtc

import (
	"context"
	"fmt"
	"regexp"

	"github.com/cudaenv/cudaenv/internal/jitcache"
)

// compilerLibraries matches the files of NVRTC and of its builtins.
var compilerLibraries = regexp.MustCompile(`(?i)nvrtc`)

// compileCached looks in the kernel cache, and stores what it had to compile.
func (c *Compiler) compileCached(ctx context.Context, j job, noCache bool) (*Program, error) {
	cache := jitcache.Default()
	if cache == nil || noCache {
		return c.run(ctx, j)
	}
	input := c.cacheInput(j)
	before := input.Fingerprints(j.source)[0]
	if before == nil {
		return c.run(ctx, j)
	}
	if program := j.decode(cache.Get(before.Key)); program != nil {
		return program, nil
	}
	program, err := c.runWithPCH(ctx, j, cache, before.Headers)
	if !before.Equal(input.Fingerprints(j.source)[0]) {
		// A header changed during the compilation, and NVRTC may have read either content.
		c.precompiled.forget(before.Headers)
	} else if err == nil {
		cache.Put(before.Key, j.encode(program)...)
	}
	return program, err
}

// cacheInput returns nil if the result may depend on something that the key cannot cover.
func (c *Compiler) cacheInput(j job) *jitcache.Input {
	var headers []jitcache.Source
	for i, name := range j.headerNames {
		headers = append(headers, jitcache.Source{Name: name, Text: j.headers[i]})
	}
	input := jitcache.NVRTCInput(j.flags, j.fileName, headers)
	if input == nil || c.identity == "" {
		return nil
	}
	input.Settings = append(input.Settings, c.identity, fmt.Sprintf("%q", j.names))
	return input
}

func (j job) encode(p *Program) []string {
	parts := []string{p.PTX, string(p.Cubin), p.Log}
	for _, name := range j.names {
		parts = append(parts, p.LoweredNames[name])
	}
	return parts
}

func (j job) decode(parts []string) *Program {
	if len(parts) != 3+len(j.names) {
		return nil
	}
	p := &Program{PTX: parts[0], Log: parts[2], Architecture: j.architecture, LoweredNames: map[string]string{}, Cached: true}
	if parts[1] != "" {
		p.Cubin = []byte(parts[1])
	}
	for i, name := range j.names {
		p.LoweredNames[name] = parts[3+i]
	}
	return p
}
