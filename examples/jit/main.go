// Jit adds two vectors on the GPU, with a kernel that it compiles as it runs.
package main

import (
	"fmt"
	"log"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/nvrtc"
)

const source = `extern "C" __global__ void vector_add(float *sum, const float *a, const float *b, int n) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) sum[i] = a[i] + b[i];
}`

func main() {
	cuda := must(driver.Open())
	device := must(cuda.Device(0))
	context := must(device.PrimaryContext())

	program := must(must(nvrtc.Open()).Compile(source, nvrtc.Options{Device: device}))
	add := must(must(context.LoadModule(program.Image())).Function("vector_add"))

	a := must(driver.Upload(context, []float32{1, 2, 3, 4}))
	b := must(driver.Upload(context, []float32{10, 20, 30, 40}))
	sum := must(driver.Alloc[float32](context, a.Len()))
	check(add.Launch(driver.ForElements(sum.Len()), sum, a, b, int32(sum.Len())))
	fmt.Println(must(sum.Download()))
	check(cuda.Close()) // This frees the context, and all that is in it.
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
