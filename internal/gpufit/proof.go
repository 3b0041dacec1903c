package gpufit

import (
	"fmt"
	"sync"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/nvrtc"
)

// The include makes the proof cover the headers too.
const proofSource = `#include <cuda_fp16.h>
extern "C" __global__ void cudaenv_proof(unsigned int *out, unsigned int n) {
	unsigned int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) out[i] = i * i + 1;
}`

const proofLength = 1000

// proveAll tries the GPUs side by side, since a context takes a tenth of a second to make.
func proveAll(c choice, devices []*driver.Device) []string {
	problems := make([]string, len(devices))
	compiler, openErr := c.openNVRTC()
	var group sync.WaitGroup
	for i, device := range devices {
		group.Go(func() {
			err := openErr
			if err == nil {
				err = prove(compiler, device)
			}
			if err != nil {
				problems[i] = err.Error()
			}
		})
	}
	group.Wait()
	return problems
}

func prove(compiler *nvrtc.Compiler, device *driver.Device) error {
	program, err := compiler.Compile(proofSource, nvrtc.Options{Device: device})
	if err != nil {
		return err
	}
	context, err := device.PrimaryContext()
	if err != nil {
		return err
	}
	module, err := context.LoadModule(program.Image())
	if err != nil {
		return err
	}
	kernel, err := module.Function("cudaenv_proof")
	if err != nil {
		return err
	}
	out, err := driver.Upload(context, make([]uint32, proofLength))
	if err != nil {
		return err
	}
	if err := kernel.Launch(driver.ForElements(proofLength), out, uint32(proofLength)); err != nil {
		return err
	}
	values, err := out.Download()
	for i, value := range values {
		if want := uint32(i*i + 1); value != want && err == nil {
			return fmt.Errorf("the kernel ran, but element %d is %d, not %d", i, value, want)
		}
	}
	return err
}
