package nvrtc

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/base/lazy"

	"github.com/cudaenv/cudaenv/internal/jitcache"
	"github.com/cudaenv/cudaenv/toolkit"
)

// A precompiled header (PCH) is an image of NVRTC's heap after the #include lines at the top of a source. It is
// valid only in the process that made it, and NVRTC does not check that the headers are still the same.
// So we name each PCH by the digest of those headers, and do not use NVRTC's automatic mode, whose files
// (170 MB for CUB) outlive a Go program.
const (
	minPCHHeaderBytes = 2 << 20 // Less is parsed about as fast as a PCH is loaded.
	maxPCHs           = 4
)

// prologue matches the start of a source up to the last #include that only comments and simple directives precede.
var prologue = lazy.Regexp(`^(?:(?:\s|//[^\\\n]*\n|/\*[^*]*\*+(?:[^*/][^*]*\*+)*/|#[ \t]*(?:define|undef)\b(?:[^\\\n/]|/[^\\\n*])*\n)*` +
	`#[ \t]*include[ \t]*(?:<[^>\n]*>|"[^"\n]*")[ \t\r]*(?://[^\\\n]*)?\n)+`)

// precompiledHeaders are those of one Compiler.
type precompiledHeaders struct {
	mutex sync.Mutex
	kept  []*pch
	seen  map[jitcache.Digest]bool
}

type pch struct {
	key, headers jitcache.Digest
	reused       bool // Guarded by precompiledHeaders.mutex.

	mutex sync.RWMutex // Locked while it is created or removed, and read-locked while NVRTC uses it.
	file  *os.File     // Nil if there is none.
	path  string
}

// runWithPCH is run, with a precompiled header where that is likely to save time.
func (c *Compiler) runWithPCH(ctx context.Context, j job, cache *jitcache.Cache, found jitcache.Fingerprint) (*Program, error) {
	if c.version.Compare(toolkit.Version{Major: 12, Minor: 8}) >= 0 && found.HeaderBytes >= minPCHHeaderBytes && !parseFlags(j.flags).recordsPaths() {
		if program := c.tryPCH(ctx, j, cache, found.Headers); program != nil {
			return program, nil
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	program, _, err := c.run(ctx, j) // So an error never depends on a PCH.
	return program, err
}

// tryPCH returns nil if it did not compile, for whatever reason.
func (c *Compiler) tryPCH(ctx context.Context, j job, cache *jitcache.Cache, headers jitcache.Digest) *Program {
	start := prologue().FindString(j.source)
	if start == "" {
		return nil
	}
	key := jitcache.Sum(slices.Concat([]string{string(headers[:]), start, filepath.Dir(j.fileName), fmt.Sprintf("%q %q", j.flags, compilerVariables())}, j.headerNames, j.headers)...)
	p, isNew := c.precompiled.find(key, headers)
	if p == nil {
		return nil
	}
	// Without the pragma, macros that follow the last #include would be part of the PCH.
	j.source = fmt.Sprintf("%s#pragma nv_hdrstop\n#line %d\n%s", start, strings.Count(start, "\n")+1, j.source[len(start):])
	// Warning 639 says that the heap is too small for a PCH. 20283, about #line, is false after the pragma.
	j.flags = append(slices.Clip(j.flags), "--pch-messages=false", "--diag-suppress=639,20283")
	if isNew {
		defer p.mutex.Unlock()
		return c.createPCH(ctx, j, cache, p)
	}
	p.mutex.RLock()
	defer p.mutex.RUnlock()
	if p.file == nil {
		return nil
	}
	j.flags = append(j.flags, "--use-pch="+p.path)
	program, _, err := c.run(ctx, j)
	if err != nil || strings.Contains(program.Log, p.path) { // NVRTC warns that it could not use the file.
		return nil
	}
	return program
}

func (c *Compiler) createPCH(ctx context.Context, j job, cache *jitcache.Cache, p *pch) *Program {
	temp, err := cache.CreateTemp() // NVRTC replaces the file, so only its name is of use.
	if err != nil {
		return nil
	}
	_ = temp.Close()
	j.flags, j.createsPCH = append(j.flags, "--create-pch="+temp.Name()), true
	program, created, err := c.run(ctx, j)
	if err != nil {
		c.precompiled.drop(func(other *pch) bool { return other == p }) // Let the corrected source try again.
	} else if created {
		p.file, _ = os.Open(temp.Name())
		p.path = temp.Name()
	}
	if p.file != nil && runtime.GOOS == "linux" { // With no name, it is freed however the process ends.
		p.path = fmt.Sprintf("/proc/self/fd/%d", p.file.Fd())
	}
	if p.path != temp.Name() || p.file == nil {
		_ = os.Remove(temp.Name()) // Otherwise eviction does.
	}
	if err != nil || !created && program.Log != "" { // The log may be about the PCH.
		return nil
	}
	return program
}

// find returns the PCH for key, or nil if making one is not worthwhile. A new one is locked.
func (all *precompiledHeaders) find(key, headers jitcache.Digest) (p *pch, isNew bool) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if i := slices.IndexFunc(all.kept, func(p *pch) bool { return p.key == key }); i >= 0 {
		p = all.kept[i]
		all.kept, p.reused = append(slices.Delete(all.kept, i, i+1), p), true
		return p, false
	}
	// Making one adds a third to a compilation. While one has been made in vain, wait until a key comes again.
	if !all.seen[key] && slices.ContainsFunc(all.kept, func(p *pch) bool { return !p.reused }) {
		if all.seen == nil || len(all.seen) > 1000 {
			all.seen = map[jitcache.Digest]bool{}
		}
		all.seen[key] = true
		return nil, false
	}
	delete(all.seen, key)
	if len(all.kept) == maxPCHs {
		go all.kept[0].remove()
		all.kept = all.kept[1:]
	}
	p = &pch{key: key, headers: headers}
	p.mutex.Lock()
	all.kept = append(all.kept, p)
	return p, true
}

// drop takes the matching PCHs off the list, and returns them.
func (all *precompiledHeaders) drop(matches func(*pch) bool) (dropped []*pch) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	all.kept = slices.DeleteFunc(all.kept, func(p *pch) bool {
		if matches(p) {
			dropped = append(dropped, p)
		}
		return matches(p)
	})
	return dropped
}

// forget removes the PCHs of headers that were changed during a compilation.
func (all *precompiledHeaders) forget(headers jitcache.Digest) {
	for _, p := range all.drop(func(p *pch) bool { return p.headers == headers }) {
		p.remove()
	}
}

func (all *precompiledHeaders) close() {
	for _, p := range all.drop(func(*pch) bool { return true }) {
		p.remove()
	}
}

func (p *pch) remove() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.file == nil {
		return
	}
	_ = p.file.Close() // It was only read.
	if p.path == p.file.Name() {
		_ = os.Remove(p.path) // Otherwise eviction does.
	}
	p.file = nil
}
