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
	job          job // Without a source.
	noCache      bool
	input        *jitcache.Input // Nil if the headers cannot be known.
	store        store
	emptyProgram func() *Program // Calls compileEmpty once.

	workers chan struct{} // Holds a token for each compilation that runs.
	group   sync.WaitGroup
}

// task is one source of a request.
type task struct {
	source      string
	fingerprint *jitcache.Fingerprint // Nil if its headers are not known.
	flight      *flight               // Nil unless it leads or follows one.
	outcome
}

// outcome is the result of a task. Other tasks may share it, so callers get only copies of the program.
type outcome struct {
	program *Program
	err     error
}

// compile is what Compile and CompileAll share. Its error is about the call as a whole, and a task's about one source.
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
		compiler: c, ctx: ctx, job: j, noCache: options.NoCache, input: c.cacheInput(j),
		workers: make(chan struct{}, min(maxWorkers, runtime.GOMAXPROCS(0))),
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
// It returns the tasks that waited for another call in vain.
func (r *request) attempt(tasks []*task) (again []*task) {
	var own, following []*task
	if r.noCache && len(tasks) == 1 {
		r.input = nil // Nothing would use the fingerprint.
	}
	for i, fingerprint := range r.fingerprints(tasks) {
		t := tasks[i]
		t.fingerprint, t.flight = fingerprint, nil
		if fingerprint == nil || r.noCache {
			own = append(own, t)
			continue
		}
		// Join first, and read the cache second. The other way round, a leader could store its result and leave in between.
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

	// Wait for other calls only now. Two calls that each lead a source of the other would otherwise wait for ever.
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
		case t.err != nil && r.ctx.Err() != nil: // This call was cancelled, but the others were not.
			r.compiler.flights.finish(t.flight, nil)
		default:
			if t.err == nil {
				r.store.put(t.fingerprint.Key, r.job, t.program)
			}
			r.compiler.flights.finish(t.flight, &t.outcome)
		}
	}
}
