package compute_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/compute"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func openOpenCL(t *testing.T) target {
	config := compute.Config{Backend: compute.OpenCL}
	if _, err := compute.Devices(config); err != nil {
		testenv.Skip(t, "needs an OpenCL device (Debian: pocl-opencl-icd): %v", err)
	}
	return open(t, config)
}

// A driver follows what it takes for a handle, so each of these would crash the process.
func TestOpenCLRefusesNumbersForHandles(t *testing.T) {
	d := openOpenCL(t)
	program := compute.Program{OpenCL: compute.Source{Text: `
		__kernel void pointer(__global int *p) {}
		__kernel void scratch(__local int *p) {}
		__kernel void image(__read_only image2d_t i) {}
		__kernel void sampler(sampler_t s) {}`}}
	buffer := upload(t, d, counting(1), compute.Normal)
	for name, arguments := range map[string][]any{
		"pointer": {int64(1)}, "scratch": {int64(1), buffer}, "image": {int64(1), buffer}, "sampler": {int64(1), buffer},
	} {
		for _, argument := range arguments {
			_, err := d.kernel(t, program, name).Launch(items(1), argument)
			require.ErrorIs(t, err, compute.ErrArgument, name)
		}
	}
}

func TestOpenCLRequiredGroupSize(t *testing.T) {
	d := openOpenCL(t)
	kernel := d.kernel(t, inBoth(`__attribute__((reqd_work_group_size(8, 1, 1)))
		KERNEL size(GLOBAL int *out) { if (ID(0) == 0) out[0] = LOCAL_SIZE(0); }`), "size")
	out := upload(t, d, []int32{0}, compute.Normal)
	launch(t, kernel, items(64), out)
	assert.Equal(t, []int32{8}, download(t, out))
	for _, size := range []compute.Range{items(65), {Global: []int{64}, Local: []int{16}}} {
		_, err := kernel.Launch(size, out)
		require.ErrorContains(t, err, "requires")
	}
}
