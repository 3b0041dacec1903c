package driver_test

import (
	_ "embed"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
)

//go:embed testdata/kernels.ptx
var kernelsPTX []byte

const echoEmulation = `KERNEL(echo) {
	BUFFER(unsigned, out, 0, 14);
	out[0] = ARG(unsigned char, 1), out[1] = ARG(unsigned short, 2), out[13] = launch->shared;
	memcpy(out + 2, launch->args[4], 8), memcpy(out + 4, launch->args[3], 4), memcpy(out + 5, launch->args[5], 8);
	memcpy(out + 7, launch->grid, 12), memcpy(out + 10, launch->block, 12);
}
KERNEL(add_one) { BUFFER(unsigned, x, 0, launch->threads); for (size_t i = 0; i < launch->threads; i++) x[i]++; }
/* It blocks the launch itself, as the real driver does once a stream's queue is full. */
KERNEL(wait_for_flag) { BUFFER(volatile unsigned, flag, 0, 1); unlock(); while (!*flag) doze(); lock(); }
KERNEL(stall_until_flag) { BUFFER(volatile unsigned, flag, 0, 1); current()->stall = flag; }
KERNEL(cluster_size) { BUFFER(unsigned, out, 0, 3); for (int i = 0; i < 3; i++) out[i] = launch->cluster[i] ?: 1; }`

// dllVariable hands the double to the Windows build of these tests, which has no compiler.
const dllVariable = "CUDAENV_TEST_DOUBLE_DLL"

// rig is a driver, real or not, with a context. All that a test leaves in it is closed with the driver.
type rig struct {
	testing.TB
	driver  *driver.Driver
	device  *driver.Device
	context *driver.Context
	probe   *cudadouble.Probe // Nil on a GPU.
}

func newRig(tb testing.TB, d *driver.Driver, probe *cudadouble.Probe) *rig {
	tb.Helper()
	tb.Cleanup(func() {
		if _, err := d.Version(); err == nil {
			require.NoError(tb, d.Close())
		}
		if probe != nil {
			require.Zero(tb, probe.LiveObjects(), "objects left in the driver")
			require.Zero(tb, probe.Overlaps(), "calls that can crash the real driver")
		}
	})
	r := &rig{TB: tb, driver: d, probe: probe}
	r.device = must(d.Device(0))
	r.context = must(r.device.PrimaryContext())
	return r
}

func doubleFile(tb testing.TB) string {
	tb.Helper()
	dll := os.Getenv(dllVariable)
	if dll == "" {
		return cudadouble.Options{Kernels: echoEmulation}.Library(tb)
	}
	return writeDLL(tb, must(os.ReadFile(dll)))
}

// writeDLL puts its file beside the double, where the Linux side removes it: os.RemoveAll fails under Wine 8.
func writeDLL(tb testing.TB, content []byte) string {
	tb.Helper()
	file := filepath.Join(must(os.MkdirTemp(filepath.Dir(os.Getenv(dllVariable)), "")), "nvcuda.dll")
	require.NoError(tb, os.WriteFile(file, content, 0o755))
	return file
}

func doubleRig(tb testing.TB, file string) *rig {
	tb.Helper()
	probe := cudadouble.NewProbe(tb, file)
	return newRig(tb, must(driver.OpenFile(file)), probe)
}

func gpuRig(tb testing.TB) *rig {
	tb.Helper()
	d, err := driver.Open()
	if err == nil {
		if err = d.Init(); err != nil {
			require.NoError(tb, d.Close())
		}
	}
	if err != nil {
		tb.Skipf("needs a GPU: %v", err)
	}
	return newRig(tb, d, nil)
}

// must is for the steps that set a test up. A Go function cannot take t beside a call with two results.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func (r *rig) ok(err error) {
	r.Helper()
	require.NoError(r, err)
}

func (r *rig) fails(kind, err error) {
	r.Helper()
	require.ErrorIs(r, err, kind)
}

func (r *rig) equal(want, got any) {
	r.Helper()
	require.Equal(r, want, got)
}

func (r *rig) kernel(name string) *driver.Function {
	return must(must(r.context.LoadModule(kernelsPTX)).Function(name))
}

// foreign gives the driver's functions as another CUDA library in the process would call them.
func foreign(tb testing.TB, file string) *ccall.Table {
	tb.Helper()
	library := must(dlinfo.Open(file))
	tb.Cleanup(func() { require.NoError(tb, library.Close()) })
	return ccall.NewTable(library)
}

// ramp returns n numbers that rise from first.
func ramp(first, n int) []uint32 {
	values := make([]uint32, n)
	for i := range values {
		values[i] = uint32(first + i)
	}
	return values
}

func squaresPlusOne(n int) []uint32 {
	values := ramp(0, n)
	for i, v := range values {
		values[i] = v*v + 1
	}
	return values
}
