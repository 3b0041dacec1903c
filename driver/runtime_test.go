package driver_test

import (
	"runtime"
	"testing"
	"unsafe"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
	"github.com/cudaenv/cudaenv/toolkit"
)

// A launch may leave the primary context on its thread. The CUDA runtime must work there even once that context
// is gone, and then share it.
func TestBesideTheRuntimeOnGPU(t *testing.T) {
	if !testenv.InChild() {
		testenv.RunInChild(t)
		return
	}
	r := gpuRig(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	r.ok(r.kernel("empty").Launch(driver.ForElements(1)))
	r.ok(r.context.Close())

	cudart := ccall.NewTable(must(must(toolkit.Find()).Load("cudart")))
	var theirs driver.DevicePointer
	r.succeeds(cudart.Func("cudaMalloc").Call2(uintptr(unsafe.Pointer(&theirs)), 16))
	r.context = must(r.device.PrimaryContext())
	r.ok(r.kernel("cudaenv_proof").Launch(driver.ForElements(4), theirs, uint32(4)))
	r.ok(r.context.Close())

	const deviceToHost = 2
	got := make([]uint32, 4)
	r.succeeds(cudart.Func("cudaMemcpy").Call4(uintptr(unsafe.Pointer(&got[0])), uintptr(theirs), 16, deviceToHost))
	r.equal(squaresPlusOne(4), got)
}
