package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/nvrtc"
)

// A library's kernel, and the function that the library's user gives it.
const (
	libraryKernel = `
__device__ float operation(float);
extern "C" __global__ void apply(float *out, const float *in) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	float x = in[i];
	for (int step = 0; step < 32; step++) x = operation(x);
	out[i] = x;
}`
	userFunction = `__device__ float operation(float x) { return fmaf(x, 0.5f, 1.0f); }`
	elements     = 16 << 20
	linkTurns    = 51
	launches     = 20 // The launches of one variant of the kernel that are timed together.
)

// compareLinking times one kernel on the GPU: from one source, linked with LTO, and linked without.
func compareLinking() {
	ctx := context.Background()
	device := must(must(driver.Open()).Device(0))
	gpu, compiler := must(device.PrimaryContext()), must(nvrtc.Open())
	link := func(flag string) *nvrtc.Program {
		options := nvrtc.Options{Device: device, Flags: []string{flag}, NoCache: true}
		programs := must(compiler.CompileAll(ctx, []string{libraryKernel, userFunction}, options))
		return must(compiler.Link(ctx, programs, nvrtc.LinkOptions{NoCache: true}))
	}
	names := []string{"one source", "-dlto", "-rdc=true"}
	whole := must(compiler.Compile(libraryKernel+userFunction, nvrtc.Options{Device: device, NoCache: true}))
	modules := must(nvrtc.LoadAll(gpu, []*nvrtc.Program{whole, link("-dlto"), link("-rdc=true")}))

	in, out := must(driver.Upload(gpu, make([]float32, elements))), must(driver.Alloc[float32](gpu, elements))
	began, ended := must(gpu.NewEvent(0)), must(gpu.NewEvent(0))
	times := make([][]time.Duration, len(names))
	for range linkTurns {
		for i, name := range names {
			kernel := must(modules.Function(i, "apply"))
			check(out.Fill(0))
			check(began.Record(nil))
			for range launches {
				check(kernel.Launch(driver.ForElements(elements), out, in))
			}
			check(ended.Record(nil))
			check(ended.Synchronize())
			times[i] = append(times[i], must(ended.Since(began))/launches)
			last := make([]float32, 1)
			check(out.Read(elements-1, last))
			// userFunction computes x/2 + 1, so applying it 32 times to 0 converges to 2.
			if last[0] != 2 {
				log.Fatalf("%s: the result is %v, not 2", name, last[0])
			}
		}
	}
	fmt.Printf("A kernel that calls a user's function, on %s with NVRTC %v\n", must(device.Properties()).Name, compiler.Version())
	for i, name := range names {
		slices.Sort(times[i])
		median := times[i][linkTurns/2]
		fmt.Printf("  %-16s %8v  %.3f times one source\n", name, median, median.Seconds()/times[0][linkTurns/2].Seconds())
	}
}
