package nvrtc

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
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
		case errors.Is(t.err, ErrInvalidOption): // It is no fault of the source, and all others have it too.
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

// start begins to compile tasks: together those that may be and that have the same includes, and the others alone.
func (r *request) start(tasks []*task) {
	flags := rtc.ParseFlags(r.job.flags)
	// A name expression is looked up at global scope. Debugging information and relocatable code would show our namespaces.
	rdc := flags.Last("relocatable-device-code")
	isRelocatable := flags.Has("device-c", "dlink-time-opt", "extensible-whole-program") || rdc != "" && rdc != "false"
	// In a joined program NVRTC does not warn about an unused constant or static function, and --diag-error may make that an error.
	mustBeAlone := len(r.job.names) > 0 || flags.RecordsPaths() || isRelocatable || flags.Has("diag-error")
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

// readOwnHeaders reads the headers that are not the installation's. It returns nil if their sources must be compiled alone.
func (r *request) readOwnHeaders(headers *jitcache.Headers) *batch.Headers {
	texts := slices.Clone(r.job.headers)
	for _, file := range headers.Files {
		isInside := func(dir string) bool {
			return strings.HasPrefix(filepath.Clean(file), dir+string(filepath.Separator))
		}
		if slices.ContainsFunc(r.compiler.includePaths, isInside) {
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
// NVRTC parses a program under a lock, and generates code outside it. With the locked part taking as long as the code for f
// kernels, b batches of n kernels take b*f + n/b, which is least for b = sqrt(n/f).
func split(group []member, workers int) [][]member {
	const (
		fixedCost            = 6         // f without headers. With NVRTC 13.0 on 16 cores, 100 small kernels were fastest in 4 batches.
		headerBytesPerKernel = 256 << 10 // So many bytes of headers add 1 to f.
		// Each Program holds the code of its whole batch, so memory grows with the square of a batch's size. A batch therefore
		// has about bytesPerBatch of source, in which each source counts bytesPerSource more than it has. Large headers make
		// a further batch expensive, so they raise the limit by their size over headerDivisor.
		bytesPerSource = 1 << 10
		bytesPerBatch  = 32 << 10
		headerDivisor  = 64
	)
	headerBytes := group[0].fingerprint.Headers.Bytes
	size := 0
	for _, m := range group {
		size += bytesPerSource + m.part.Size()
	}
	forSpeed := int(math.Round(math.Sqrt(float64(len(group)) / float64(fixedCost+headerBytes/headerBytesPerKernel))))
	forMemory := 1 + size/(bytesPerBatch+headerBytes/headerDivisor)
	batches := max(min(forSpeed, workers), forMemory)
	return slices.Collect(slices.Chunk(group, (len(group)+batches-1)/batches))
}

// maxAttempts bounds the time that is lost if the log names only a few of a batch's faulty sources each time.
const maxAttempts = 3

// startTogether compiles members as one program. Only a result without a message about a source is kept. Sources that the log names are
// compiled alone, which gives each exactly its own errors and warnings, and the others are tried together again.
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

// runJoined returns the program of the joined parts if it can be kept, and otherwise the log, if there is one.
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
		return nil, err.Error() // It has the log.
	case !isAboutOptions(program.Log) || batch.CheckOutput(program.PTX) != nil:
		return nil, program.Log
	case rtc.ParseFlags(j.flags).Has("device-as-default-execution-space") && batch.HasOwnVariable(program.PTX):
		return nil, "" // That flag makes every constant a __device__ variable, which the caller may look up by name.
	case empty != nil:
		program.Log = empty.Log // It has the warnings about the caller's architecture, and not about the one that we put in.
	}
	return program, ""
}

// ptxTarget finds the "sm_80" of ".target sm_80" in the PTX of an empty program.
var ptxTarget = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bsm_\w+`)
})

// compileEmpty compiles a source with nothing in it, which shows NVRTC's default architecture. It returns nil on failure.
func (r *request) compileEmpty() *Program {
	program, _ := r.compiler.run(r.ctx, r.job) // Each source then reports the error.
	return program
}
