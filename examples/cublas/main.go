//go:build (linux || windows) && !nodlopen

// Cublas multiplies two matrices with cuBLAS, on a stream of package driver and then in a graph.
// It needs no cgo and no bindings: toolkit loads the library, and purego calls its functions.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/ebitengine/purego"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/toolkit"
)

// The functions that we call, as cublas_api.h declares them. Each returns a cublasStatus_t.
var (
	cublasCreate    func(handle *uintptr) int32
	cublasDestroy   func(handle uintptr) int32
	cublasSetStream func(handle uintptr, stream driver.Handle) int32
	cublasSgemm     func(handle uintptr, transA, transB, m, n, k int32, alpha *float32,
		a driver.DevicePointer, lda int32, b driver.DevicePointer, ldb int32, beta *float32, c driver.DevicePointer, ldc int32) int32
)

func loadCuBLAS() {
	found := must(toolkit.Finder{Require: []toolkit.Component{toolkit.CuBLAS}}.Find())
	library := must(found.Load("cublas"))
	purego.RegisterFunc(&cublasCreate, must(library.Symbol("cublasCreate_v2")))
	purego.RegisterFunc(&cublasDestroy, must(library.Symbol("cublasDestroy_v2")))
	purego.RegisterFunc(&cublasSetStream, must(library.Symbol("cublasSetStream_v2")))
	purego.RegisterFunc(&cublasSgemm, must(library.Symbol("cublasSgemm_v2")))
}

// call makes a call of cuBLAS, which needs the context to be current on its thread.
func call(gpu *driver.Context, function func() int32) error {
	return gpu.Do(func(*driver.Thread) error {
		if status := function(); status != 0 {
			return fmt.Errorf("cuBLAS failed with the status %d", status)
		}
		return nil
	})
}

func main() {
	cuda := must(driver.Open())
	gpu := must(must(cuda.Device(0)).PrimaryContext())
	stream := must(gpu.NewStream(driver.StreamNonBlocking, 0))

	loadCuBLAS()
	var handle uintptr
	check(call(gpu, func() int32 { return cublasCreate(&handle) }))
	check(call(gpu, func() int32 { return cublasSetStream(handle, stream.Handle()) }))

	// cuBLAS stores a matrix column by column.
	const n = 2
	a := must(driver.Upload(gpu, []float32{1, 2, 3, 4}))
	b := must(driver.Upload(gpu, []float32{5, 6, 7, 8}))
	sum := must(driver.Upload(gpu, make([]float32, n*n)))

	// addProduct queues sum += a × b.
	addProduct := func() error {
		// cuBLAS gets only raw pointers, so package driver cannot see which buffers it uses. Uses declares them. A graph
		// that captures this call then refuses to launch once one of them is closed.
		if err := stream.Uses(a, b, sum); err != nil {
			return err
		}
		const noTranspose = 0 // CUBLAS_OP_N
		one := float32(1)
		return call(gpu, func() int32 {
			return cublasSgemm(handle, noTranspose, noTranspose, n, n, n, &one, a.Pointer(), n, b.Pointer(), n, &one, sum.Pointer(), n)
		})
	}

	check(addProduct())
	check(stream.SynchronizeContext(context.Background()))
	fmt.Println(must(sum.Download())) // [23 34 31 46]

	step := must(stream.Capture(addProduct))
	for range 9 {
		check(step.Launch(stream))
	}
	check(stream.SynchronizeContext(context.Background()))
	fmt.Println(must(sum.Download())) // [230 340 310 460]

	check(step.Close())
	check(call(gpu, func() int32 { return cublasDestroy(handle) }))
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
