package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/nvrtc"
)

const threads = 256

// stopwatch adds up the time that the main goroutine spends in each phase.
type stopwatch struct {
	spent map[string]time.Duration
	last  time.Time
}

// lap adds the time since the previous lap to the total of the given phase.
func (s *stopwatch) lap(phase string) {
	now := time.Now()
	s.spent[phase] += now.Sub(s.last).Round(10 * time.Microsecond)
	s.last = now
}

// inBackground starts work, and returns a function that waits for its result.
func inBackground[T any](work func() (T, error)) func() T {
	result := sync.OnceValue(func() T { return must(work()) })
	go result()
	return result
}

// start is the program that is timed. It compiles count variants of a kernel, which all have one name, and runs each once.
// It prints the sum of their results, and where the time went. how is "together" or "one-by-one".
func start(how, file string, count int) {
	watch := &stopwatch{spent: map[string]time.Duration{}, last: time.Now()}
	template := string(must(os.ReadFile(file)))
	var sources []string
	for number := 1; number <= count; number++ {
		sources = append(sources, strings.ReplaceAll(template, "NUMBER", strconv.Itoa(number)))
	}

	// NVRTC loads while the driver starts. The driver's library is opened first, because the system's loader serves
	// one thread at a time, and NVRTC would keep it waiting.
	cuda := must(driver.Open())
	compiler := inBackground(nvrtc.Open)
	device := must(cuda.Device(0))
	// Compiling needs the device, but not its context, which takes the driver long to make.
	gpu := inBackground(device.PrimaryContext)
	watch.lap("driver")
	options := nvrtc.Options{Device: device}
	var programs []*nvrtc.Program
	if how == "together" {
		programs = must(compiler().CompileAll(context.Background(), sources, options))
	} else {
		for _, source := range sources {
			programs = append(programs, must(compiler().Compile(source, options)))
		}
	}
	watch.lap("compile")
	x, sum := must(driver.Upload(gpu(), slices.Repeat([]float32{1}, threads))), must(driver.Upload(gpu(), []float32{0}))
	watch.lap("context")
	modules := must(nvrtc.LoadAll(gpu(), programs))
	var kernels []*driver.Function
	for i := range programs {
		kernels = append(kernels, must(modules.Function(i, "kernel")))
	}
	watch.lap("load")
	for _, kernel := range kernels {
		check(kernel.Launch(driver.ForElements(threads), x, sum))
	}
	total := must(sum.Download())[0]
	watch.lap("run")
	fmt.Println(int(total), strings.TrimPrefix(fmt.Sprint(watch.spent), "map"))
}
