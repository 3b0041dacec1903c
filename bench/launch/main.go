// Launch times kernel launches, steps of many small kernels and pinned copies through package driver, in turns with the same loops in C.
// The script run.sh builds the C side and runs this, and then does the same for CuPy.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/native/ccall"
)

//go:embed peers/kernels.ptx
var kernels string

// C and Go take turns. A turn runs one side's loop once, and ends with a wait for the GPU.
const (
	copySize     = 256 << 20
	launches     = 1000 // The launches in one turn.
	launchTurns  = 301
	copyingTurns = 31
	stepKernels  = 200 // The kernels in one step. A step ends with a wait for its stream.
	stepTurns    = 151
	steps        = 5 // The steps in one turn.
	threads      = 256
)

type bench struct {
	context *driver.Context
	peer    *ccall.Table
}

func main() {
	peer := flag.String("peer", "", "the library built from peers/launch.c")
	own := flag.Bool("own-context", false, "use a context from NewContext, not the primary one")
	flag.Parse()
	cuda := must(driver.Open())
	device := must(cuda.Device(0))
	open := device.PrimaryContext
	if *own {
		open = func() (*driver.Context, error) { return device.NewContext(0) }
	}
	b := bench{context: must(open()), peer: ccall.NewTable(must(dlinfo.Open(*peer)))}
	check(b.context.Do(func(*driver.Thread) error {
		return cError(b.peer.Func("set_up").Call1(uintptr(unsafe.Pointer(must(ccall.CString(kernels))))))
	}))
	fmt.Printf("Go on %s, own context: %v\n", must(device.Properties()).Name, *own)
	b.launches()
	b.steps()
	b.copies()
	b.waits()
	check(cuda.Close())
}

func (b bench) launches() {
	module := must(b.context.LoadModule([]byte(kernels)))
	empty, four := must(module.Function("empty")), must(module.Function("four"))
	buffer := func() *driver.Buffer[float32] { return must(driver.Alloc[float32](b.context, 1)) }
	x, y, z := buffer(), buffer(), buffer()
	config := driver.LaunchConfig{Grid: driver.Dim{X: 1}, Block: driver.Dim{X: 1}}
	nanoseconds := func(seconds float64) float64 { return 1e9 * seconds }
	b.compare("launch_empty", "ns", nanoseconds, launchTurns, launches, func() {
		for range launches {
			check(empty.Launch(config))
		}
	})
	b.compare("launch_four", "ns", nanoseconds, launchTurns, launches, func() {
		for i := range launches {
			check(four.Launch(config, x, y, z, int32(i)))
		}
	})
	b.compare("launch_both", "ns", nanoseconds, launchTurns, launches, func() {
		for i := range launches / 2 {
			check(empty.Launch(config))
			check(four.Launch(config, x, y, z, int32(i)))
		}
	})
}

func (b bench) steps() {
	count := must(must(b.context.LoadModule([]byte(kernels))).Function("count"))
	stream, pool := must(b.context.NewStream(driver.StreamNonBlocking, 0)), must(b.context.NewPool())
	counts, result := must(driver.Upload(b.context, make([]uint32, threads))), must(driver.Alloc[uint32](b.context, threads))
	config := driver.LaunchConfig{Grid: driver.Dim{X: 1}, Block: driver.Dim{X: threads}, Stream: stream}
	launchEach := func() {
		for range stepKernels {
			check(count.Launch(config, counts, result))
		}
	}
	graph := must(stream.Capture(func() error { launchEach(); return nil }))
	var want uint32 // The kernels that have run.
	compare := func(name string, step func()) {
		b.compare(name, "µs", func(seconds float64) float64 { return 1e6 * seconds }, stepTurns, steps, func() {
			for range steps {
				step()
				check(stream.Synchronize())
				want += stepKernels
			}
		})
		if got := must(counts.Download())[threads-1]; got != want {
			log.Fatalf("%s: %d kernels ran, not %d", name, got, want)
		}
	}
	compare("step_launches", launchEach)
	compare("step_graph", func() { check(graph.Launch(stream)) })
	withTemporaries := func(growth int) {
		for i := range stepKernels {
			temporary := must(driver.AllocAsync[uint32](pool, threads+i*growth, stream))
			check(count.Launch(config, counts, temporary))
			check(temporary.CloseAsync(stream))
		}
	}
	compare("step_pool", func() { withTemporaries(0) })
	compare("step_sizes", func() { withTemporaries(256) }) // Each temporary has another size.
}

func (b bench) copies() {
	device, host := must(driver.Alloc[byte](b.context, copySize)), must(driver.AllocHost[byte](b.context, copySize))
	for i, content := 0, host.Slice(); i < len(content); i++ {
		content[i] = byte(i * 31)
	}
	bandwidth := func(seconds float64) float64 { return copySize / 1e9 / seconds }
	b.compare("to_device", "GB/s", bandwidth, copyingTurns, 1, func() { check(driver.Copy(device, 0, host, 0, copySize)) })
	b.compare("to_host", "GB/s", bandwidth, copyingTurns, 1, func() { check(driver.Copy(host, 0, device, 0, copySize)) })
}

// waits prints the processor time of 32 goroutines that each wait a second for a stream, and the time of an empty
// launch with its wait.
func (b bench) waits() {
	module := must(b.context.LoadModule([]byte(kernels)))
	empty, spin := must(module.Function("empty")), must(module.Function("spin"))
	oneSecond := 1000 * int64(must(b.context.Device().Attribute(driver.AttrClockRate))) // In the GPU's cycles.
	var configs []driver.LaunchConfig
	for range 32 {
		stream := must(b.context.NewStream(driver.StreamNonBlocking, 0))
		configs = append(configs, driver.LaunchConfig{Grid: driver.Dim{X: 1}, Block: driver.Dim{X: 1}, Stream: stream})
	}
	processorTime := func() time.Duration {
		return time.Duration(must(b.peer.Func("processor_time").Call0())) * time.Microsecond
	}

	measure := func(name string, wait func(*driver.Stream) error) {
		for _, config := range configs {
			check(spin.Launch(config, oneSecond))
		}
		before := processorTime()
		var group sync.WaitGroup
		for _, config := range configs {
			group.Go(func() { check(wait(config.Stream)) })
		}
		group.Wait()
		used := processorTime() - before

		start := time.Now()
		for range launches {
			check(empty.Launch(configs[0]))
			check(wait(configs[0].Stream))
		}
		fmt.Printf("  %-18s  32 waits use %v of processor time; a launch and its wait take %v\n", name, used, time.Since(start)/launches)
	}
	measure("Synchronize", (*driver.Stream).Synchronize)
	measure("SynchronizeContext", func(stream *driver.Stream) error { return stream.SynchronizeContext(context.Background()) })
}

// compare times the C function called name and the Go function loop, in turns. It prints the median of each side,
// converted by figure, and the median and quartiles of Go's figure divided by C's in the same turn. The side that
// goes first alternates, and one extra turn at the start is not counted.
func (b bench) compare(name, unit string, figure func(seconds float64) float64, turns, steps int, loop func()) {
	sides := [2]func(){
		func() { check(cError(b.peer.Func(name).Call1(uintptr(steps)))) },
		func() { loop(); check(b.context.Synchronize()) },
	}
	var figures [2][]float64
	var ratios []float64
	for turn := range turns + 1 {
		var pair [2]float64
		for _, side := range [2]int{turn % 2, 1 - turn%2} {
			start := time.Now()
			sides[side]()
			pair[side] = figure(time.Since(start).Seconds() / float64(steps))
		}
		if turn > 0 {
			figures[0] = append(figures[0], pair[0])
			figures[1] = append(figures[1], pair[1])
			ratios = append(ratios, pair[1]/pair[0])
		}
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	loop()
	runtime.ReadMemStats(&after)
	check(b.context.Synchronize())
	fmt.Printf("  %-13s C %7.1f  Go %7.1f %-4s  ratio %.3f (%.3f to %.3f)  %d allocations in %d\n", name, quartile(figures[0], 2), quartile(figures[1], 2),
		unit, quartile(ratios, 2), quartile(ratios, 1), quartile(ratios, 3), after.Mallocs-before.Mallocs, steps)
}

func quartile(values []float64, n int) float64 {
	slices.Sort(values)
	return values[n*len(values)/4]
}

func cError(result uintptr, err error) error {
	if code := driver.Code(result); err == nil && code != 0 {
		return code
	}
	return err
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
