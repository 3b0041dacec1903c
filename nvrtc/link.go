package nvrtc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/jitcache"
	"github.com/cudaenv/cudaenv/internal/native/jitlink"
)

// LinkOptions say how to link. The zero value links for the architecture of the first program.
type LinkOptions struct {
	// Device and Architecture choose the output, as in [Options]. Only programs that were compiled with -dlto can
	// give PTX, for an architecture such as "compute_90".
	Device       *driver.Device
	Architecture string
	// Flags are nvJitLink's own options, one in each element: "-maxrregcount=64". Link itself adds -arch, -lto and -ptx.
	Flags []string
	// NoCache links afresh: it neither reads nor writes the kernel cache.
	NoCache bool
}

// Link joins programs that use each other's functions and variables into one that can be loaded, or takes the result from the
// kernel cache. Compile them with the flag -dlto, which lets the linker optimize across them as if they were one source, or with
// -rdc=true, which links sooner but inlines nothing. The result has the LoweredNames of all.
//
// It needs the installation's nvJitLink, which came with CUDA 12.0. A failure of the linker is a [*LinkError]. Links run one at a
// time and cannot be stopped, so if ctx is done meanwhile, Link fails only after its link has ended.
func (c *Compiler) Link(ctx context.Context, programs []*Program, options LinkOptions) (*Program, error) {
	unlock, err := c.use(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	l, err := c.newLink(programs, options)
	if err != nil {
		return nil, err
	}
	if err := c.linker.load(c); err != nil {
		return nil, err
	}
	var result *outcome
	for result == nil && ctx.Err() == nil {
		result = c.linkOnce(ctx, l, options.NoCache)
	}
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("nvrtc: linking: %w", ctx.Err())
	case result.err != nil:
		return nil, result.err
	}
	linked := result.program.forCaller()
	for _, program := range programs {
		maps.Copy(linked.LoweredNames, program.LoweredNames)
	}
	return linked, nil
}

// linker is the nvJitLink of a Compiler's installation. It is loaded at the first Link.
type linker struct {
	mutex   sync.Mutex
	library *dlinfo.Library
	api     *jitlink.API
	// identity tells this build of nvJitLink from others, and is part of each cache key.
	// It is empty if the library's file was deleted after loading. Nothing is cached then.
	identity string
}

func (l *linker) load(c *Compiler) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.library != nil {
		return nil
	}
	if c.version.Major < 12 {
		return fmt.Errorf("nvrtc: %w: linking needs nvJitLink, which came with CUDA 12.0, and this is CUDA %v", errors.ErrUnsupported, c.version)
	}
	library, err := c.toolkit.Load("nvJitLink")
	if err != nil {
		return fmt.Errorf("nvrtc: linking needs nvJitLink: %w", err)
	}
	l.library, l.api = library, jitlink.New(library, c.version.Major)
	l.identity, _ = jitcache.Libraries("nvjitlink") // If this fails, the linker works without the cache.
	return nil
}

func (l *linker) close() error {
	if l.library == nil {
		return nil
	}
	return l.library.Close()
}

// link holds the arguments of the nvJitLink calls that make one link.
type link struct {
	inputs       []jitlink.Input
	flags        []string
	architecture string
	givesPTX     bool
}

func (c *Compiler) newLink(programs []*Program, options LinkOptions) (l link, err error) {
	if len(programs) == 0 {
		return l, fmt.Errorf("nvrtc: %w: there is no program to link", ErrArgument)
	}
	for i, program := range programs {
		input, err := linkInput(program)
		if err != nil {
			return l, &SourceError{Index: i, Err: err}
		}
		input.Name = fmt.Sprintf("program %d", i)
		l.inputs = append(l.inputs, input)
	}
	l.architecture = options.Architecture
	if l.architecture == "" && options.Device != nil {
		l.architecture, err = c.architectureFor(options.Device)
		if err != nil {
			return l, err
		}
	}
	l.architecture = cmp.Or(l.architecture, programs[0].Architecture)
	l.givesPTX = strings.HasPrefix(l.architecture, "compute_")
	isLTO := func(input jitlink.Input) bool { return input.Kind == jitlink.LTOIR }
	isNotLTO := func(input jitlink.Input) bool { return !isLTO(input) }
	choosesOutput := func(flag string) bool { return strings.HasPrefix(flag, "-arch") || flag == "-ptx" }
	switch {
	case l.architecture == "":
		return l, fmt.Errorf("nvrtc: %w: linking needs an architecture: set Device or Architecture", ErrArgument)
	case l.givesPTX && slices.ContainsFunc(l.inputs, isNotLTO):
		return l, fmt.Errorf("nvrtc: %w: to link for %s, compile every program with -dlto, or else link for a real architecture such as sm_90", ErrArgument, l.architecture)
	case slices.ContainsFunc(options.Flags, choosesOutput):
		return l, fmt.Errorf("nvrtc: %w: choose the output with Device or Architecture, and not with -arch or -ptx", ErrArgument)
	}
	l.flags = append([]string{"-arch=" + l.architecture}, options.Flags...)
	if slices.ContainsFunc(l.inputs, isLTO) {
		l.flags = append(l.flags, "-lto")
	}
	if l.givesPTX {
		l.flags = append(l.flags, "-ptx")
	}
	return l, checkText(l.flags...)
}

func linkInput(program *Program) (jitlink.Input, error) {
	const elfTypeAt, relocatable = 16, 1 // The offset of e_type in an ELF header, and its value ET_REL: see elf(5).
	switch {
	case program == nil || len(program.LTOIR)+len(program.Cubin)+len(program.PTX) == 0:
		return jitlink.Input{}, fmt.Errorf("nvrtc: %w: the program is nil or empty", ErrArgument)
	case len(program.LTOIR) > 0:
		return jitlink.Input{Kind: jitlink.LTOIR, Data: program.LTOIR}, nil
	case len(program.Cubin) == 0 && program.shared == nil:
		return jitlink.Input{Kind: jitlink.PTX, Data: []byte(program.PTX + "\x00")}, nil
	case len(program.Cubin) > elfTypeAt && program.Cubin[elfTypeAt] == relocatable:
		return jitlink.Input{Kind: jitlink.Cubin, Data: program.Cubin, PTX: program.PTX}, nil
	}
	return jitlink.Input{}, fmt.Errorf("nvrtc: %w: the program is not relocatable: compile it with the flag -dlto or -rdc=true", ErrArgument)
}

// linkOnce takes the result from the kernel cache, from a concurrent call that links the same programs, or from nvJitLink.
// It returns nil if ctx is done while it waits for such a concurrent call.
func (c *Compiler) linkOnce(ctx context.Context, l link, noCache bool) *outcome {
	namesFile := func(flag string) bool { return strings.HasPrefix(flag, "-X") && jitcache.PtxasNamesFile(flag) }
	if noCache || c.linker.identity == "" || slices.ContainsFunc(l.flags, namesFile) {
		return c.linker.run(l)
	}
	parts := []string{"link", c.linker.identity, fmt.Sprintf("%q %q", l.flags, jitcache.NVRTCVariables())}
	for _, input := range l.inputs {
		parts = append(parts, fmt.Sprint(input.Kind), string(input.Data))
	}
	key := jitcache.Key(parts...)
	flight, isLeader := c.flights.join(key)
	if !isLeader {
		return flight.wait(ctx)
	}
	cache := store{cache: jitcache.Default()}
	j := job{architecture: l.architecture}
	result := &outcome{program: cache.get(key, j)}
	if result.program == nil {
		result = c.linker.run(l)
		if result.err == nil {
			cache.put(key, j, result.program)
		}
	}
	c.flights.finish(flight, result)
	return result
}

func (l *linker) run(job link) *outcome {
	code, log, err := l.api.Link(job.inputs, job.flags, job.givesPTX)
	if err != nil {
		return &outcome{err: &LinkError{Log: log, Err: err}}
	}
	program := &Program{Architecture: job.architecture, Log: log}
	if job.givesPTX {
		program.PTX = strings.TrimRight(string(code), "\x00")
	} else {
		program.Cubin = code
	}
	return &outcome{program: program}
}
