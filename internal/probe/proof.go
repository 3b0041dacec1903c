package probe

import (
	"errors"
	"fmt"
	"sync"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/nvrtc"
)

// proofSource includes a header, so that compiling it tests the toolkit's headers too.
const proofSource = `#include <cuda_fp16.h>
extern "C" __global__ void cudaenv_proof(unsigned int *out, unsigned int n) {
	unsigned int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) out[i] = i * i + 1;
}`

const proofLength = 1000

// Proof is the result of compiling and running a test kernel on one GPU.
type Proof struct {
	Compiled bool
	Code     driver.Code // The driver's error code, if it returned one.
	Problem  string      // Empty if the result was right.
}

// proveAll tests the GPUs concurrently, because creating a context takes a tenth of a second.
func proveAll(c toolkitID, devices []*driver.Device) []Proof {
	proofs := make([]Proof, len(devices))
	compiler, openErr := c.openNVRTC()
	var group sync.WaitGroup
	for i, device := range devices {
		group.Go(func() {
			var program *nvrtc.Program
			proof, err := &proofs[i], openErr
			if err == nil {
				program, err = compiler.Compile(proofSource, nvrtc.Options{Device: device, NoCache: true})
			}
			if err == nil {
				proof.Compiled = true
				err = prove(program, device)
			}
			if err != nil {
				proof.Problem = err.Error()
				errors.As(err, &proof.Code)
			}
		})
	}
	group.Wait()
	return proofs
}

func prove(program *nvrtc.Program, device *driver.Device) error {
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
