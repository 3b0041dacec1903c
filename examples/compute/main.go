// Compute runs one kernel on the best device of the machine: through CUDA on an NVIDIA GPU, else through
// OpenCL, on the CPU if need be.
package main

import (
	"flag"
	"fmt"
	"log"

	"github.com/cudaenv/cudaenv/compute"
)

const cudaSource = `
extern "C" __global__ void saxpy(float a, const float *x, float *y, int n) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) y[i] += a * x[i];
}`

const openCLSource = `
__kernel void saxpy(float a, __global const float *x, __global float *y, int n) {
	int i = get_global_id(0);
	if (i < n) y[i] += a * x[i];
}`

func main() {
	backend := flag.String("backend", "", "cuda or opencl; the best device's if empty")
	flag.Parse()
	log.SetFlags(0)
	if err := run(compute.Config{Backend: compute.Backend(*backend), Profile: true}); err != nil {
		log.Fatal(err)
	}
}

func run(config compute.Config) error {
	device, err := compute.Open(config)
	if err != nil {
		return err
	}
	defer device.Close() // Frees the kernel and the buffers too.

	program := compute.Program{CUDA: compute.Source{Text: cudaSource}, OpenCL: compute.Source{Text: openCLSource}}
	saxpy, err := device.Kernel(program, "saxpy")
	if err != nil {
		return err
	}

	const n = 1_000_000
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(i)
	}
	x, err := compute.Upload(device, values, compute.Normal)
	if err != nil {
		return err
	}
	y, err := compute.Upload(device, values, compute.Normal)
	if err != nil {
		return err
	}

	elapsed, err := saxpy.Launch(compute.Range{Global: []int{n}, Local: []int{256}}, float32(2), x, y, int32(n))
	if err != nil {
		return err
	}
	results, err := y.Download()
	if err != nil {
		return err
	}
	for i, result := range results {
		if want := 3 * values[i]; result != want {
			return fmt.Errorf("element %d is %v, not %v", i, result, want)
		}
	}
	fmt.Printf("%s: %d results are right, and took %v on the device\n", device.Info(), n, elapsed)
	return nil
}
