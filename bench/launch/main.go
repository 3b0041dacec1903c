// Launch times kernel launches and pinned copies through package driver. The programs in peers/ do the same in C
// and in CuPy, and run.sh runs them side by side. Each prints lines of a measure's name and its median.
package main

import (
	_ "embed"
	"fmt"
	"log"
	"runtime"
	"slices"
	"time"

	"github.com/cudaenv/cudaenv/driver"
)

//go:embed peers/kernels.ptx
var kernels []byte

const (
	copySize = 256 << 20
	stream   = 10000 // Launches in a row: far more than the driver's queue holds, so the GPU may set the pace.
	burst    = 200   // Few enough to fit the queue, so only the host's work is timed.
)

func main() {
	cuda := must(driver.Open())
	context := must(must(cuda.Device(0)).PrimaryContext())
	module := must(context.LoadModule(kernels))
	empty, four := must(module.Function("empty")), must(module.Function("four"))
	a, b, c := must(driver.Alloc[byte](context, copySize)), must(driver.Alloc[float32](context, 1)), must(driver.Alloc[float32](context, 1))
	host := must(driver.AllocHost[byte](context, copySize))
	for i, content := 0, host.Slice(); i < len(content); i++ {
		content[i] = byte(i * 31)
	}

	// seconds returns the median time of one step. The first sample warms up.
	seconds := func(samples, steps int, timeTheWait bool, step func(i int) error) float64 {
		times := make([]time.Duration, samples+1)
		for sample := range times {
			start := time.Now()
			for i := range steps {
				check(step(i))
			}
			times[sample] = time.Since(start)
			check(context.Synchronize())
			if timeTheWait {
				times[sample] = time.Since(start)
			}
		}
		slices.Sort(times[1:])
		return times[1+samples/2].Seconds() / float64(steps)
	}
	config := driver.LaunchConfig{Grid: driver.Dim{X: 1}, Block: driver.Dim{X: 1}}
	launchEmpty := func(int) error { return empty.Launch(config) }
	launchFour := func(i int) error { return four.Launch(config, a, b, c, int32(i)) }
	fmt.Println("launch-empty-ns", 1e9*seconds(9, stream, true, launchEmpty))
	fmt.Println("launch-4-arguments-ns", 1e9*seconds(9, stream, true, launchFour))
	fmt.Println("burst-4-arguments-ns", 1e9*seconds(201, burst, false, launchFour))
	fmt.Println("to-device-GB/s", copySize/1e9/seconds(9, 1, true, func(int) error { return driver.Copy(a, 0, host, 0, copySize) }))
	fmt.Println("to-host-GB/s", copySize/1e9/seconds(9, 1, true, func(int) error { return driver.Copy(host, 0, a, 0, copySize) }))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i := range stream {
		check(launchFour(i))
	}
	runtime.ReadMemStats(&after)
	fmt.Println("allocations-per-launch", float64(after.Mallocs-before.Mallocs)/stream)
	check(cuda.Close())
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
