package nvrtc

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/base/cxx"
	"github.com/cudaenv/cudaenv/internal/jitcache"
	"github.com/cudaenv/cudaenv/internal/native/rtc"
	"github.com/cudaenv/cudaenv/toolkit"
)

// A precompiled header (PCH) is an image of NVRTC's heap after the #include lines at the top of a source, its prologue.
// It is valid only in the process that made it, and NVRTC does not check that the headers are still the same.
// So we name each PCH by the digest of those headers, and do not use NVRTC's automatic mode, whose files
// (170 MB for CUB) outlive a Go program.
const (
	// minPCHHeaderBytes is the least total size of a source's headers for which we make a PCH.
	// NVRTC parses smaller headers about as fast as it loads a PCH.
	minPCHHeaderBytes = 256 << 10
	// largeHeaderBytes is the size from which we make a PCH for the first source already, as for CUB. Parsing such headers
	// twice costs more than a PCH that is never used. Smaller headers, such as cuda_fp16.h, get one for the second source.
	largeHeaderBytes = 2 << 20

	maxPCHs          = 4
	maxSeenPrologues = 1000
)

// firstWithPCH is the release of NVRTC that brought --create-pch and --use-pch.
var firstWithPCH = toolkit.Version{Major: 12, Minor: 8}

// precompiledHeaders are the PCHs of one Compiler.
type precompiledHeaders struct {
	mutex sync.Mutex
	kept  []*pch                   // Ordered by last use, the most recent at the end.
	seen  map[jitcache.Digest]bool // The keys for which find has returned nil once. It makes a PCH the next time.
}

type pch struct {
	key, headers jitcache.Digest
	reused       bool // Guarded by precompiledHeaders.mutex.

	mutex sync.RWMutex // Locked while it is created or removed, and read-locked while NVRTC uses it.
	file  *os.File     // Nil if the prologue could not be precompiled.
	path  string
}

// runWithPCH compiles j as Compiler.run does, but uses a precompiled header if that is likely to save time.
func (c *Compiler) runWithPCH(ctx context.Context, j job, cache *jitcache.Cache, headers *jitcache.Headers) (*Program, error) {
	isSupported := c.version.Compare(firstWithPCH) >= 0 && !rtc.ParseFlags(j.flags).RecordsPaths()
	if isSupported && cache != nil && headers.Bytes >= minPCHHeaderBytes {
		if program := c.tryPCH(ctx, j, cache, headers); program != nil {
			return program, nil
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return c.run(ctx, j) // A source that failed with a PCH is compiled again, so that an error never depends on a PCH.
}

// tryPCH compiles j with a PCH, which it creates if necessary. It returns nil if it has no PCH or the compilation fails.
func (c *Compiler) tryPCH(ctx context.Context, j job, cache *jitcache.Cache, headers *jitcache.Headers) *Program {
	prologue := cxx.Prologue(j.source)
	if prologue == "" {
		return nil
	}
	// The file's name is in the key because a header can use it, through __BASE_FILE__.
	settings := fmt.Sprintf("%q %q %q", j.fileName, j.flags, jitcache.NVRTCVariables())
	key := jitcache.Sum(slices.Concat([]string{string(headers.Digest[:]), prologue, settings}, j.headerNames, j.headers)...)
	p, isNew := c.precompiled.find(key, headers)
	if p == nil {
		return nil
	}
	body := j.source[len(prologue):]
	// "#pragma nv_hdrstop" marks the end of the PCH. Without it, NVRTC would also precompile the macros that follow the
	// last #include. The #line directive restores the source's own line numbers.
	j.source = fmt.Sprintf("%s#pragma nv_hdrstop\n#line %d\n", prologue, strings.Count(prologue, "\n")+1)
	// Suppress two warnings that only our use of a PCH causes. Warning 20283 is about the #line directive above.
	// Warning 639 says that NVRTC's heap is too small for a PCH.
	j.flags = append(slices.Clip(j.flags), "--pch-messages=false", "--diag-suppress=639,20283")
	if isNew {
		c.createPCH(ctx, j, cache, p)
		p.mutex.Unlock()
	}

	p.mutex.RLock()
	defer p.mutex.RUnlock()
	if p.file == nil {
		return nil
	}
	j.source += body
	j.flags = append(j.flags, "--use-pch="+p.path)
	program, err := c.run(ctx, j)
	if err != nil || strings.Contains(program.Log, p.path) { // A warning that names the file says that NVRTC could not use it.
		return nil
	}
	return program
}

// createPCH precompiles j.source, which is only the prologue, and sets p.file and p.path. The caller holds p.mutex.
//
// It leaves p.file nil if the headers cause a warning. A compilation that uses a PCH does not print the headers'
// warnings again, so the user would never see them.
func (c *Compiler) createPCH(ctx context.Context, j job, cache *jitcache.Cache, p *pch) {
	temp, err := cache.CreateTemp()
	if err != nil {
		return
	}
	name := temp.Name()
	_ = temp.Close() // The empty file only reserves a name. NVRTC writes the PCH to it.
	j.names = nil
	j.flags = append(slices.Clip(j.flags), "--create-pch="+name)
	j.createsPCH = true
	program, err := c.run(ctx, j)
	if ctx.Err() != nil { // The headers are not at fault, so let the next source try again.
		c.precompiled.drop(func(other *pch) bool { return other == p })
	} else if err == nil && isAboutOptions(program.Log) {
		p.file, _ = os.Open(name)
	}
	if p.file != nil && runtime.GOOS != "linux" {
		p.path = name
		return
	}
	// On Linux we keep the file open and remove its name, so that the system frees it even if the process is killed.
	// NVRTC can still read it as /proc/self/fd/N.
	if p.file != nil {
		p.path = fmt.Sprintf("/proc/self/fd/%d", p.file.Fd())
	}
	_ = os.Remove(name) // If this fails, the cache removes the file later, as an abandoned one.
}

// find returns the PCH for key, or nil if making one is not worthwhile. If isNew is true, p is empty and p.mutex is
// locked: the caller must call createPCH and then unlock it.
func (all *precompiledHeaders) find(key jitcache.Digest, headers *jitcache.Headers) (p *pch, isNew bool) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if i := slices.IndexFunc(all.kept, func(p *pch) bool { return p.key == key }); i >= 0 {
		p = all.kept[i]
		p.reused = true
		all.kept = append(slices.Delete(all.kept, i, i+1), p)
		return p, false
	}
	// Making a PCH adds a third or more to a compilation. If an earlier one was never reused, this program's includes
	// probably vary. Then, and for small headers, precompile only a key that we see twice.
	wasWasted := slices.ContainsFunc(all.kept, func(p *pch) bool { return !p.reused })
	if (wasWasted || headers.Bytes < largeHeaderBytes) && !all.seen[key] {
		if all.seen == nil || len(all.seen) > maxSeenPrologues {
			all.seen = map[jitcache.Digest]bool{}
		}
		all.seen[key] = true
		return nil, false
	}
	delete(all.seen, key)
	if len(all.kept) == maxPCHs {
		go all.kept[0].remove() // In the background, because remove waits for the compilations that use the PCH.
		all.kept = all.kept[1:]
	}
	p = &pch{key: key, headers: headers.Digest}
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
func (all *precompiledHeaders) forget(headers *jitcache.Headers) {
	for _, p := range all.drop(func(p *pch) bool { return p.headers == headers.Digest }) {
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
	_ = p.file.Close() // Nothing was written through it, so closing cannot lose data.
	if p.path == p.file.Name() {
		_ = os.Remove(p.path) // If this fails, the cache removes the file later, as an abandoned one.
	}
	p.file = nil
}
