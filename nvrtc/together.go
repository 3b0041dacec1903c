package nvrtc

import (
	"context"
	"errors"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/batch"
	"github.com/cudaenv/cudaenv/internal/jitcache"
	"github.com/cudaenv/cudaenv/internal/native/rtc"
)

// CompileAll returns a program for each source, as [Compiler.CompileContext] would, but sooner. It compiles sources together
// where that cannot change what any of them means, and the others alone. Each is cached under its own key.
//
// Programs that were compiled together hold each other's kernels, under other names. [LoadAll] loads that code once.
//
// If some sources fail, their programs are nil, the others are valid, and the error joins a [*SourceError] for each failure.
func (c *Compiler) CompileAll(ctx context.Context, sources []string, options Options) ([]*Program, error) {
	tasks, err := c.compile(ctx, sources, options)
	if err != nil {
		return nil, err
	}
	programs := make([]*Program, len(tasks))
	var failures []error
	for i, t := range tasks {
		programs[i] = t.program.forCaller()
		switch {
		case errors.Is(t.err, ErrInvalidOption): // The options are wrong, so every source has this same error.
			return nil, t.err
		case t.err != nil:
			failures = append(failures, &SourceError{Index: i, Err: t.err})
		}
	}
	return programs, errors.Join(failures...)
}

// member is a task whose source can be joined with others.
type member struct {
	*task
	part *batch.Part
}

// start begins to compile the tasks. Sources that package batch accepts, and that start with the same #include lines, are
// compiled together. Each other source is compiled alone.
func (r *request) start(tasks []*task) {
	flags := rtc.ParseFlags(r.job.flags)
	// A name expression is looked up at global scope. Debugging information and relocatable code would show our namespaces.
	rdc := flags.Last("relocatable-device-code")
	isRelocatable := flags.Has("device-c", "dlink-time-opt", "extensible-whole-program") || rdc != "" && rdc != "false"
	// In a joined program NVRTC does not warn about an unused constant or static function, and --diag-error may make that an error.
	mustBeAlone := len(r.job.names) > 0 || flags.RecordsPaths() || isRelocatable || flags.Has("diag-error") || !ptxasAllowsJoining(flags)
	if len(tasks) < 2 || mustBeAlone {
		r.startAlone(tasks...)
		return
	}
	directives := flags.Directives()
	ownHeaders := map[*jitcache.Headers]*batch.Headers{}
	groups := map[string][]member{}
	var alone []*task
	for _, t := range tasks {
		if t.fingerprint == nil {
			alone = append(alone, t)
			continue
		}
		headers, isRead := ownHeaders[t.fingerprint.Headers]
		if !isRead {
			headers = r.readOwnHeaders(t.fingerprint.Headers)
			ownHeaders[t.fingerprint.Headers] = headers
		}
		if headers == nil {
			alone = append(alone, t)
			continue
		}
		part, err := batch.Parse(t.source, directives, headers)
		if err != nil {
			alone = append(alone, t)
			continue
		}
		groups[part.Prologue] = append(groups[part.Prologue], member{t, part})
	}
	for _, group := range groups {
		for _, members := range split(group, cap(r.workers)) {
			r.startTogether(members, maxAttempts)
		}
	}
	r.startAlone(alone...)
}

// perKernelPtxasOptions holds the options of ptxas that only tune the code of each kernel, or ask for warnings about it.
var perKernelPtxasOptions = strings.Fields(`O O0 O1 O2 O3 opt-level maxrregcount fmad dlcm def-load-cache dscm def-store-cache
	allow-expensive-optimizations register-usage-level warn-spills warn-on-spills warn-lmem-usage warn-on-local-memory-usage`)

// ptxasAllowsJoining reports whether -Xptxas passes only perKernelPtxasOptions. Other options may concern the whole
// program. For example, -c makes a cubin that Link accepts, in which the other sources' kernels would be defined again.
func ptxasAllowsJoining(flags rtc.Flags) bool {
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t,=\"", r) }
	for _, flag := range flags {
		if flag.Name != "ptxas-options" {
			continue
		}
		for word := range strings.FieldsFuncSeq(flag.Value, isSeparator) {
			if word[0] == '-' && !slices.Contains(perKernelPtxasOptions, strings.TrimLeft(word, "-")) {
				return false
			}
		}
	}
	return true
}

// readOwnHeaders reads the user's headers: those in Options.Headers, and the files outside the toolkit's include directories.
// It returns nil if a source that includes these headers must be compiled alone.
func (r *request) readOwnHeaders(headers *jitcache.Headers) *batch.Headers {
	texts := slices.Clone(r.job.headers)
	for _, file := range headers.Files {
		if r.compiler.isToolkitHeader(file) {
			continue
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return nil
		}
		texts = append(texts, string(text))
	}
	own, _ := batch.ReadHeaders(texts)
	return own
}

// split divides sources with the same includes into batches of about the same size.
//
// NVRTC parses one program at a time, under a lock, but generates code for several at once. Take the time to generate one
// kernel's code as the unit, and let f be the time that each batch spends under the lock. Then n kernels in b batches take
// b*f + n/b, which is least for b = sqrt(n/f).
func split(group []member, workers int) [][]member {
	const (
		// fixedCost is f for sources without headers. With NVRTC 13.0 on 16 cores, 100 small kernels were fastest in 4 batches.
		fixedCost = 6
		// headerBytesPerKernel is the size of the headers that NVRTC parses in one unit of time.
		headerBytesPerKernel = 256 << 10
		// bytesPerBatch limits the size of a batch's sources. Each Program holds the code of its whole batch, so the
		// memory of all the programs grows with the square of that size.
		bytesPerBatch = 32 << 10
		// bytesPerSource is added to the size of each source, because even an empty kernel takes room in a cubin.
		bytesPerSource = 1 << 10
		// headerDivisor raises the limit for sources with large headers, which each further batch must parse again.
		headerDivisor = 64
	)
	headerBytes := group[0].fingerprint.Headers.Bytes
	size := 0
	for _, m := range group {
		size += bytesPerSource + m.part.Size()
	}
	timeUnderLock := fixedCost + headerBytes/headerBytesPerKernel
	forSpeed := int(math.Round(math.Sqrt(float64(len(group)) / float64(timeUnderLock))))
	sizeLimit := bytesPerBatch + headerBytes/headerDivisor
	forMemory := 1 + size/sizeLimit
	batches := max(min(forSpeed, workers), forMemory)
	sourcesPerBatch := (len(group) + batches - 1) / batches
	return slices.Collect(slices.Chunk(group, sourcesPerBatch))
}

// maxAttempts is how often we try to compile a batch, each time without the sources that the last log named. It limits the
// time that is lost if a batch has many faulty sources and each log names only a few.
const maxAttempts = 3

// startTogether compiles members as one program. If the compiler prints an error or a warning about any source, the result is
// discarded. The sources that the log names are then compiled alone, so each gets exactly the messages that Compile gives.
// The other sources are tried together again.
func (r *request) startTogether(members []member, attempts int) {
	var tasks []*task
	var parts []*batch.Part
	for _, m := range members {
		tasks = append(tasks, m.task)
		parts = append(parts, m.part)
	}
	if len(members) < 2 || attempts == 0 {
		r.startAlone(tasks...)
		return
	}
	r.spawn(func() {
		joined, log := r.runJoined(parts)
		if joined != nil {
			shared := newSharedImage(joined)
			for index, t := range tasks {
				t.program = &Program{Architecture: joined.Architecture, Log: joined.Log, shared: shared, index: index}
			}
			r.publish(tasks...)
			return
		}
		blamed := batch.Blamed(log)
		var others []member
		for index, m := range members {
			if blamed[index] || len(blamed) == 0 {
				r.startAlone(m.task)
			} else {
				others = append(others, m)
			}
		}
		r.startTogether(others, attempts-1)
	})
}

// runJoined compiles the parts as one program. If that fails, or the result may differ from compiling each part alone, it
// returns a nil program and the compiler's log, which may be empty.
func (r *request) runJoined(parts []*batch.Part) (program *Program, log string) {
	if r.ctx.Err() != nil {
		return nil, ""
	}
	j := r.job
	j.source = batch.Join(parts)
	// If only PTX is wanted, make a cubin all the same. Otherwise a fault that only ptxas finds, such as bad inline assembly,
	// would show when the driver loads the PTX, and fail every source in it.
	var empty *Program
	if !strings.HasPrefix(j.architecture, "sm_") {
		empty = r.emptyProgram()
		if empty == nil {
			return nil, ""
		}
		j.flags = rtc.WithArchitecture(j.flags, ptxTarget().FindString(empty.PTX))
	}
	program, err := r.compiler.run(r.ctx, j)
	switch {
	case err != nil:
		return nil, err.Error() // The error's text includes the log.
	case !isAboutOptions(program.Log) || batch.CheckOutput(program.PTX) != nil:
		return nil, program.Log
	case rtc.ParseFlags(j.flags).Has("device-as-default-execution-space") && batch.HasOwnVariable(program.PTX):
		// The flag -default-device makes every constant a __device__ variable. The caller may look that up by its name,
		// which our namespace has changed.
		return nil, ""
	case empty != nil:
		// We replaced the caller's architecture above. The empty program has the warnings about the caller's own options.
		program.Log = empty.Log
	}
	return program, ""
}

// ptxTarget finds the "sm_80" of ".target sm_80" in the PTX of an empty program.
var ptxTarget = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bsm_\w+`)
})

// compileEmpty compiles a source with nothing in it, which shows NVRTC's default architecture. It returns nil on failure.
func (r *request) compileEmpty() *Program {
	program, _ := r.compiler.run(r.ctx, r.job) // After a failure, each source is compiled alone, and reports the error itself.
	return program
}
