// Package nvrtc compiles CUDA C++ at run time, with the NVRTC and the headers of one installation. It needs no
// cgo, and no GPU.
//
// The installation's headers are on the search path, so a kernel can include <cuda_fp16.h>,
// <cooperative_groups.h> or <cuda/std/array> with no option. Given a device, [Compiler.Compile] picks the
// output that its driver will take; hand [Program.Image] to driver's Context.LoadModule.
//
// NVRTC has a fixed cost for each program, which [Compiler.CompileAll] pays once for many sources. [Compiler.Link] joins
// programs that call each other's functions.
//
// Results are kept in a cache on disk, so a program's second start compiles nothing. The key covers the compiler,
// the target, the options and the content of every header that can be read. CUDA_ENV_CACHE_DIR moves the cache;
// CUDA_ENV_NO_CACHE=1 and [Options.NoCache] turn it off.
//
// A process can hold the NVRTC of only one installation at a time. Everything here is safe to call from many
// goroutines. That gains little speed, because NVRTC parses under a lock that its threads share.
package nvrtc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/jitcache"
	"github.com/cudaenv/cudaenv/internal/native/dl"
	"github.com/cudaenv/cudaenv/internal/native/rtc"
	"github.com/cudaenv/cudaenv/toolkit"
)

// Compiler is a loaded NVRTC.
type Compiler struct {
	mutex        sync.RWMutex
	api          *rtc.API // Nil once closed.
	library      *dlinfo.Library
	toolkit      *toolkit.Toolkit
	version      toolkit.Version
	capabilities []compat.Capability
	includePaths []string
	// identity tells this build of NVRTC from others, and is part of each cache key.
	// It is empty if the library's files were deleted after loading. Nothing is cached then.
	identity    string
	firstRun    sync.Once
	precompiled precompiledHeaders
	flights     flights
	linker      linker
}

// Open searches with [toolkit.Finder] for a CUDA installation that has NVRTC, and loads that NVRTC.
func Open() (*Compiler, error) {
	t, err := toolkit.Finder{Require: []toolkit.Component{toolkit.NVRTC}}.Find()
	if err != nil {
		return nil, fmt.Errorf("nvrtc: %w", err)
	}
	return OpenToolkit(t)
}

// OpenToolkit loads the NVRTC of t, and the library nvrtc-builtins that NVRTC needs.
func OpenToolkit(t *toolkit.Toolkit) (*Compiler, error) {
	if t == nil {
		return nil, fmt.Errorf("nvrtc: %w: the toolkit is nil", ErrArgument)
	}
	library, err := t.Load("nvrtc")
	if err != nil {
		return nil, fmt.Errorf("nvrtc: %w", err)
	}
	c := &Compiler{library: library, toolkit: t, includePaths: slices.Clone(t.IncludePaths)}
	c.api = rtc.New(library, func(symbol string, result int32) error {
		return &Error{Call: symbol, Code: Code(result), Name: c.api.GetErrorString(result)}
	})
	if err := c.describe(); err != nil {
		_ = library.Close() // Report why it is unusable, rather than a failure to close it.
		return nil, fmt.Errorf("nvrtc: %w", err)
	}
	// The word matches the files of NVRTC and of its builtins. If this fails, the compiler works without the cache.
	c.identity, _ = jitcache.Libraries("nvrtc")
	return c, nil
}

// use checks that c is open and ctx is not nil. If so, Close waits until the caller has called unlock.
func (c *Compiler) use(ctx context.Context) (unlock func(), err error) {
	if c == nil {
		return nil, ErrClosed
	}
	c.mutex.RLock()
	switch {
	case c.api == nil:
		err = ErrClosed
	case ctx == nil:
		err = fmt.Errorf("nvrtc: %w: the context is nil", ErrArgument)
	default:
		return c.mutex.RUnlock, nil
	}
	c.mutex.RUnlock()
	return nil, err
}

// protectSignals deals with NVRTC's first compilation, during which its front end calls signal(3) to end the
// process on SIGINT and SIGTERM. If we only restored Go's handlers afterwards, a Ctrl-C during that compilation would
// still kill the program. So we disable NVRTC's calls to signal. Where that is impossible, we first compile an empty
// program, which shortens the time at risk to milliseconds.
func (c *Compiler) protectSignals() {
	if dl.DisableImport(c.library.File(), "signal") {
		return
	}
	if empty, err := c.api.CreateProgram("", "empty.cu", nil, nil); err == nil {
		_ = c.api.CompileProgram(empty, nil) // If this fails, the user's compilation will too, and say why.
		_ = c.api.DestroyProgram(empty)
	}
}

func (c *Compiler) describe() error {
	major, minor, err := c.api.Version()
	if err != nil {
		return err
	}
	c.version = toolkit.Version{Major: int(major), Minor: int(minor)}
	archs, err := c.api.GetSupportedArchs()
	if errors.Is(err, dlinfo.ErrNoSymbol) {
		c.capabilities = compat.Toolkit{Version: version.Version(c.version)}.Capabilities() // Before 11.2, NVRTC cannot list its architectures.
		return nil
	}
	slices.Sort(archs)
	for _, arch := range archs {
		c.capabilities = append(c.capabilities, compat.FromNumber(int(arch)))
	}
	return err
}

// File returns the library that was loaded, with every link resolved.
func (c *Compiler) File() string {
	if c == nil || c.library == nil {
		return ""
	}
	return c.library.File()
}

// Version returns the version that NVRTC reports.
func (c *Compiler) Version() toolkit.Version {
	if c == nil {
		return toolkit.Version{}
	}
	return c.version
}

// Capabilities returns the compute capabilities that NVRTC compiles for, in rising order.
func (c *Compiler) Capabilities() []driver.Capability {
	if c == nil {
		return nil
	}
	var capabilities []driver.Capability
	for _, capability := range c.capabilities {
		capabilities = append(capabilities, driver.Capability(capability))
	}
	return capabilities
}

// Close waits for the compilations that are under way, and releases the libraries. Programs stay valid.
func (c *Compiler) Close() error {
	if c == nil {
		return ErrClosed
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.api == nil {
		return ErrClosed
	}
	c.api = nil
	c.precompiled.close()
	return errors.Join(c.linker.close(), c.library.Close())
}
