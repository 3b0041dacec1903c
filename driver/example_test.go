package driver_test

import (
	"errors"
	"fmt"

	"github.com/cudaenv/cudaenv/driver"
)

// The examples that need a GPU state no output. Their must panics on an error.
// See examples/jit for a whole program that compiles and launches a kernel.

func Example() {
	cuda, err := driver.Open()
	if err != nil {
		fmt.Println("working on the CPU:", err)
		return
	}
	defer func() { _ = cuda.Close() }()
	count, err := cuda.DeviceCount()
	if errors.Is(err, driver.ErrNoDevice) {
		fmt.Println("there is a driver for CUDA", must(cuda.Version()), "but no GPU")
	}
	for ordinal := range count {
		p := must(must(cuda.Device(ordinal)).Properties())
		fmt.Println(p.Name, p.Capability, p.TotalMemory>>20, "MiB")
	}
}

func ExampleCopyAsync() {
	cuda := must(driver.Open())
	defer func() { _ = cuda.Close() }()
	context := must(must(cuda.Device(0)).PrimaryContext())
	stream := must(context.NewStream(driver.StreamNonBlocking, 0))

	device := must(driver.Upload(context, []float32{1, 2, 3, 4}))
	host := must(driver.AllocHost[float32](context, 2))
	if err := errors.Join(driver.CopyAsync(host, 0, device, 2, 2, stream), stream.Synchronize()); err != nil {
		fmt.Println(err)
	}
	fmt.Println(host.Slice()) // [3 4]
}

func ExampleStream_Capture() {
	cuda := must(driver.Open())
	defer func() { _ = cuda.Close() }()
	context := must(must(cuda.Device(0)).PrimaryContext())
	stream, pool := must(context.NewStream(0, 0)), must(context.NewPool())

	result := must(driver.Alloc[float32](context, 2))
	step := must(stream.Capture(func() error {
		temporary, err := driver.AllocAsync[float32](pool, 2, stream)
		if err != nil {
			return err
		}
		// Kernels would be launched here too, with LaunchConfig.Stream set.
		return errors.Join(temporary.FillAsync(1.5, stream), driver.CopyAsync(result, 0, temporary, 0, 2, stream), temporary.CloseAsync(stream))
	}))
	for range 100 {
		if err := step.Launch(stream); err != nil {
			fmt.Println(err)
		}
	}
	fmt.Println(must(result.Download())) // [1.5 1.5]
}

func ExampleCopy2D() {
	image := driver.Slice[int32]{
		1, 2, 3,
		4, 5, 6,
		7, 8, 9,
	}
	corner := make(driver.Slice[int32], 4) // A buffer or an array would do as well.
	err := driver.Copy2D(driver.Plane[int32]{Memory: corner}, driver.Plane[int32]{Memory: image, X: 1, Y: 1, Pitch: 3 * 4}, 2, 2)
	fmt.Println(corner, err)
	// Output: [5 6 8 9] <nil>
}

func ExampleContext_Do() {
	cuda := must(driver.Open())
	defer func() { _ = cuda.Close() }()
	context := must(must(cuda.Device(0)).PrimaryContext())
	err := context.Do(func(thread *driver.Thread) error {
		// Here cuBLAS, or any other CUDA library, finds the context current.
		current, err := thread.Current()
		fmt.Println(current == context.Handle()) // true
		return err
	})
	fmt.Println(err)
}
