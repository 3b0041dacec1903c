package compute_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/compute"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// The suite's kernels are written once. These macros make them CUDA C++ or OpenCL C.
const (
	cudaDialect = `#define KERNEL extern "C" __global__ void
#define GLOBAL
#define CONSTANT const
#define SHARED __shared__
#define BARRIER __syncthreads()
#define AXIS(v, d) ((d) == 0 ? v.x : (d) == 1 ? v.y : v.z)
#define LOCAL_ID(d) AXIS(threadIdx, d)
#define LOCAL_SIZE(d) AXIS(blockDim, d)
#define GROUP_ID(d) AXIS(blockIdx, d)
#define ID(d) (GROUP_ID(d) * LOCAL_SIZE(d) + LOCAL_ID(d))
#define SIZE(d) (AXIS(gridDim, d) * LOCAL_SIZE(d))
typedef long long int64;
`
	openCLDialect = `#define KERNEL __kernel void
#define GLOBAL __global
#define CONSTANT __constant
#define SHARED __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define LOCAL_ID get_local_id
#define LOCAL_SIZE get_local_size
#define GROUP_ID get_group_id
#define ID get_global_id
#define SIZE get_global_size
typedef long int64;
`
)

func inBoth(body string, options ...string) compute.Program {
	return compute.Program{
		CUDA:    compute.Source{Text: cudaDialect + body},
		OpenCL:  compute.Source{Text: openCLDialect + body},
		Options: options,
	}
}

// target is one device of this machine, opened for one test.
type target struct {
	*compute.Device
	config compute.Config
}

func everyDevice(tb testing.TB) (configs []compute.Config) {
	for _, backend := range []compute.Backend{compute.CUDA, compute.OpenCL} {
		for index := range compute.Count(compute.Config{Backend: backend}) {
			configs = append(configs, compute.Config{Backend: backend, Index: index})
		}
	}
	if len(configs) == 0 {
		_, err := compute.Devices(compute.Config{})
		testenv.Skip(tb, "needs a device (Debian: pocl-opencl-icd): %v", err)
	}
	return configs
}

// onEveryDevice runs a test on each device that is found, and fails it if it leaves a byte in use.
func onEveryDevice(t *testing.T, test func(*testing.T, target)) {
	for _, config := range everyDevice(t) {
		t.Run(fmt.Sprintf("%s-%d", config.Backend, config.Index), func(t *testing.T) {
			test(t, open(t, config))
		})
	}
}

func open(tb testing.TB, config compute.Config) target {
	device, err := compute.Open(config)
	require.NoError(tb, err)
	tb.Cleanup(func() {
		assert.Zero(tb, device.Usage().InUse, "bytes in use at the end")
		assert.NoError(tb, device.Close())
	})
	return target{device, config}
}

func (d target) kernel(tb testing.TB, program compute.Program, name string) *compute.Kernel {
	tb.Helper()
	kernel, err := d.Kernel(program, name)
	require.NoError(tb, err)
	return kernel
}

func upload[T any](tb testing.TB, d target, values []T, kind compute.BufferKind) *compute.Buffer[T] {
	tb.Helper()
	buffer, err := compute.Upload(d.Device, values, kind)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, buffer.Close()) })
	return buffer
}

func download[T any](tb testing.TB, buffer *compute.Buffer[T]) []T {
	tb.Helper()
	values, err := buffer.Download()
	require.NoError(tb, err)
	return values
}

func launch(tb testing.TB, kernel *compute.Kernel, size compute.Range, arguments ...any) {
	tb.Helper()
	_, err := kernel.Launch(size, arguments...)
	require.NoError(tb, err)
}

func items(sizes ...int) compute.Range { return compute.Range{Global: sizes} }

func sequence[T any](length int, element func(i int) T) []T {
	values := make([]T, length)
	for i := range values {
		values[i] = element(i)
	}
	return values
}

func counting(length int) []int32 { return sequence(length, func(i int) int32 { return int32(i + 1) }) }

func everyKind() []compute.BufferKind {
	return []compute.BufferKind{compute.Normal, compute.ZeroCopy, compute.WriteOnly, compute.Constant}
}

// together starts goroutines at one moment, and requires that none fails.
func together(t *testing.T, goroutines int, work func(id int) error) {
	t.Helper()
	var group sync.WaitGroup
	start, failures := make(chan struct{}), make([]error, goroutines)
	for id := range goroutines {
		group.Go(func() {
			<-start
			failures[id] = work(id)
		})
	}
	close(start)
	group.Wait()
	for _, err := range failures {
		require.NoError(t, err)
	}
}
