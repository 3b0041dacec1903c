package nvrtc

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/cudaenv/cudaenv/internal/jitcache"
)

// maxWorkers bounds the compilations of one call that run at once. NVRTC parses under a lock that all its threads share,
// so more would only take memory.
const maxWorkers = 8

// request is one call of Compile or CompileAll.
type request struct {
	compiler     *Compiler
	ctx          context.Context
	job          job // What all sources have in common. job.source is empty.
	noCache      bool
	input        *jitcache.Input // What goes into each cache key beside the source. Nil if nothing can be cached.
	store        store
	emptyProgram func() *Program // Returns the result of compileEmpty, which it calls only the first time.

	workers chan struct{} // A semaphore: its capacity is the number of compilations that may run at once.
	group   sync.WaitGroup
}

// task is one source of a request.
type task struct {
	source      string
	fingerprint *jitcache.Fingerprint // Nil if we cannot tell which headers the source reads.
	flight      *flight               // Shares the compilation with concurrent calls. Nil if the task does not use the cache.
	outcome
}

// outcome is the result of a task. Other tasks may share it, so callers get only copies of the program.
type outcome struct {
	program *Program
	err     error
}

// compile implements both Compile and CompileAll, and returns a finished task for each source. The error is for a failure
// of the whole call, such as bad options. A source that does not compile has its error in task.err.
func (c *Compiler) compile(ctx context.Context, sources []string, options Options) ([]*task, error) {
	unlock, err := c.use(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	j, err := c.newJob(options)
	if err != nil {
		return nil, err
	}
	r := &request{
		compiler: c,
		ctx:      ctx,
		job:      j,
		noCache:  options.NoCache,
		input:    c.cacheInput(j),
		workers:  make(chan struct{}, min(maxWorkers, runtime.GOMAXPROCS(0))),
	}
	r.emptyProgram = sync.OnceValue(r.compileEmpty)
	if !options.NoCache && c.identity != "" {
		r.store.cache = jitcache.Default()
	}
	var tasks, valid []*task
	for _, source := range sources {
		t := &task{source: source}
		t.err = checkText(source)
		tasks = append(tasks, t)
		if t.err == nil {
			valid = append(valid, t)
		}
	}
	for len(valid) > 0 && ctx.Err() == nil {
		valid = r.attempt(valid)
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("nvrtc: compiling %s: %w", j.fileName, ctx.Err())
	}
	return tasks, nil
}

// attempt gives each task its outcome: from the cache, from a call that is compiling the same source, or by compiling it.
// It returns the tasks that need another attempt, because the call that they waited for had no result to share.
func (r *request) attempt(tasks []*task) (again []*task) {
	var own, following []*task
	if r.noCache && len(tasks) == 1 {
		r.input = nil // Do not read the headers: only the cache and the joining of sources need a fingerprint.
	}
	for i, fingerprint := range r.fingerprints(tasks) {
		t := tasks[i]
		t.fingerprint, t.flight = fingerprint, nil
		if fingerprint == nil || r.noCache {
			own = append(own, t)
			continue
		}
		// Call join before reading the cache. In the opposite order, another call could store its result and finish its
		// flight between the two steps, and we would compile the source again.
		flight, isLeader := r.compiler.flights.join(fingerprint.Key)
		t.flight = flight
		if !isLeader {
			following = append(following, t)
			continue
		}
		t.program = r.store.get(fingerprint.Key, r.job)
		if t.program == nil {
			own = append(own, t)
		} else {
			r.compiler.flights.finish(flight, &t.outcome)
		}
	}
	r.start(own)
	r.group.Wait()

	// Wait for other calls only after our own compilations. Otherwise two calls could deadlock, each waiting for
	// a source that the other has yet to compile.
	for _, t := range following {
		if shared := t.flight.wait(r.ctx); shared != nil {
			t.outcome = *shared
		} else {
			again = append(again, t)
		}
	}
	return again
}

func (r *request) fingerprints(tasks []*task) []*jitcache.Fingerprint {
	var sources []string
	for _, t := range tasks {
		sources = append(sources, t.source)
	}
	return r.input.Fingerprints(sources...)
}

// spawn runs work once a worker is free.
func (r *request) spawn(work func()) {
	r.group.Go(func() {
		r.workers <- struct{}{}
		defer func() { <-r.workers }()
		work()
	})
}

func (r *request) startAlone(tasks ...*task) {
	for _, t := range tasks {
		r.spawn(func() {
			j := r.job
			j.source = t.source
			switch {
			case r.ctx.Err() != nil:
				t.err = r.ctx.Err()
			case t.fingerprint == nil:
				t.program, t.err = r.compiler.run(r.ctx, j)
			default:
				t.program, t.err = r.compiler.runWithPCH(r.ctx, j, r.store.cache, t.fingerprint.Headers)
			}
			r.publish(t)
		})
	}
}

// publish stores the outcomes of tasks that were compiled together, and gives them to the calls that wait for them.
func (r *request) publish(tasks ...*task) {
	if tasks[0].flight == nil {
		return
	}
	for i, after := range r.fingerprints(tasks) {
		t := tasks[i]
		switch {
		case !t.fingerprint.Equal(after): // A header changed during the compilation, and NVRTC may have read either content.
			r.compiler.precompiled.forget(t.fingerprint.Headers)
			r.compiler.flights.finish(t.flight, nil)
		case t.err != nil && r.ctx.Err() != nil: // This call was cancelled. The calls that wait for it were not, so they try again.
			r.compiler.flights.finish(t.flight, nil)
		default:
			if t.err == nil {
				r.store.put(t.fingerprint.Key, r.job, t.program)
			}
			r.compiler.flights.finish(t.flight, &t.outcome)
		}
	}
}
