package compute_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/cudaenv/cudaenv/compute"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	device, err := compute.Open(compute.Config{})
	check(err)
	defer device.Close()

	scale, err := device.Kernel(compute.Program{
		CUDA: compute.Source{Text: `extern "C" __global__ void scale(float *v, float by) {
			v[blockIdx.x * blockDim.x + threadIdx.x] *= by;
		}`},
		OpenCL: compute.Source{Text: `__kernel void scale(__global float *v, float by) {
			v[get_global_id(0)] *= by;
		}`},
	}, "scale")
	check(err)
	buffer, err := compute.Upload(device, []float32{1, 2, 3}, compute.Normal)
	check(err)
	_, err = scale.Launch(compute.Range{Global: []int{buffer.Len()}}, buffer, float32(10))
	check(err)
	results, err := buffer.Download()
	check(err)
	fmt.Println(results) // [10 20 30]
}

func ExamplePlatforms() {
	platforms, problems := compute.Platforms()
	for _, platform := range platforms {
		fmt.Println(platform.Name, platform.Version, platform.Devices)
	}
	for _, problem := range problems {
		fmt.Println(problem)
	}
}

func ExampleOpen() {
	device, err := compute.Open(compute.Config{Type: compute.GPU, Vendor: compute.AMD})
	if errors.Is(err, compute.ErrNoDevice) {
		fmt.Println("no GPU of any vendor:", err)
		return
	} else if err != nil {
		log.Fatal(err)
	}
	defer device.Close()
	fmt.Println(device.Info().Name)
}

func ExampleBuffer_Map() {
	fill := func(buffer *compute.Buffer[float32]) error {
		values, err := buffer.Map()
		if err != nil {
			return err
		}
		for i := range values {
			values[i] = float32(i)
		}
		return buffer.Unmap() // Kernels may use it again.
	}
	device, err := compute.Open(compute.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer device.Close()
	buffer, err := compute.Alloc[float32](device, 1024, compute.ZeroCopy)
	if err == nil {
		err = fill(buffer)
	}
	fmt.Println(device.Usage().InUse, err) // 4096 <nil>
}
