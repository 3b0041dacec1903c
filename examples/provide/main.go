// Provide compiles and runs a kernel on a machine that has only a driver. If no CUDA toolkit is there, it asks for
// consent, and downloads NVRTC and its headers.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/nvrtc"
	"github.com/cudaenv/cudaenv/provide"
	"github.com/cudaenv/cudaenv/toolkit"
)

const source = `#include <cuda_fp16.h>
extern "C" __global__ void halve(float *values, int n) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) values[i] = __half2float(__float2half(values[i] / 2));
}`

var (
	agreed      = flag.Bool("yes", false, "accept NVIDIA's licence and download without asking")
	compileOnly = flag.Bool("compile-only", false, "compile the kernel, and use no GPU")
	dir         = flag.String("dir", "", "install into this `directory`, and not the user's usual one")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	cuda := must(findOrInstall())
	fmt.Printf("CUDA %s at %s\n", cuda.Version, cuda.Root)

	compiler := must(nvrtc.OpenToolkit(cuda))
	if *compileOnly {
		must(compiler.Compile(source, nvrtc.Options{Architecture: "sm_80"}))
		fmt.Println("compiled")
		return
	}
	device := must(must(driver.Open()).Device(0))
	gpu := must(device.PrimaryContext())
	program := must(compiler.Compile(source, nvrtc.Options{Device: device}))
	halve := must(must(gpu.LoadModule(program.Image())).Function("halve"))
	values := must(driver.Upload(gpu, []float32{1, 2, 3, 4}))
	check(halve.Launch(driver.ForElements(values.Len()), values, int32(values.Len())))
	fmt.Println(must(values.Download()))
}

func findOrInstall() (*toolkit.Toolkit, error) {
	// Ctrl-C cancels the download, and leaves nothing half installed.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return provide.Toolkit(ctx, toolkit.Finder{}, provide.Options{
		Dir:      *dir,
		Approve:  func(plan provide.Plan) error { return askConsent(ctx, plan) },
		Progress: showProgress(),
	})
}

func askConsent(ctx context.Context, plan provide.Plan) error {
	fmt.Fprintf(os.Stderr, "This program needs %s, which it will put in %s.\n%s\n", plan, plan.Dir, plan.Licence)
	if *agreed {
		return nil
	}
	fmt.Fprint(os.Stderr, "Download it? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		var answer string
		_, _ = fmt.Scanln(&answer) // No answer means no.
		answers <- answer
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answers:
		if !strings.HasPrefix(strings.ToLower(answer), "y") {
			return errors.New("the download was declined")
		}
		return nil
	}
}

// showProgress returns a function that prints a line for each tenth of the download.
func showProgress() func(done, total int64) {
	var shown int64
	return func(done, total int64) {
		if tenths := 10 * done / total; tenths > shown {
			shown = tenths
			fmt.Fprintf(os.Stderr, "%d%%\n", 10*tenths)
		}
	}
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
