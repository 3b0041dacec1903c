package driver_test

import (
	"testing"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func reportsAFault(r *rig) {
	buffer := must(driver.Alloc[uint32](r.context, 1))
	r.ok(r.kernel("cudaenv_proof").Launch(driver.ForElements(1), driver.DevicePointer(0), uint32(1)))
	r.fails(driver.ErrIllegalAddress, r.context.DefaultStream().SynchronizeContext(r.Context()))
	r.fails(driver.ErrIllegalAddress, r.context.Synchronize())
	r.fails(driver.ErrIllegalAddress, r.context.DefaultStream().Synchronize())
	r.fails(driver.ErrIllegalAddress, errorOf(buffer.Download()))
	r.ok(r.device.ResetPrimaryContext())
	r.fails(driver.ErrClosed, buffer.Close())
	r.Log("a new context after the reset:", errorOf(r.device.PrimaryContext()))
}

func TestFaultOnDouble(t *testing.T) { reportsAFault(doubleRig(t, doubleFile(t))) }

func TestFaultOnGPU(t *testing.T) {
	if !testenv.InChild() {
		testenv.RunInChild(t)
		return
	}
	reportsAFault(gpuRig(t))
}
