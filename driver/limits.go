package driver

import (
	"errors"
	"fmt"
	"slices"
)

// launchError names the kernel, and the limit that the launch broke. The driver says only "invalid argument".
func (f *Function) launchError(err error, config LaunchConfig) error {
	if err == nil {
		return nil
	}
	aboutLimits := []Code{ErrInvalidValue, ErrLaunchOutOfResources, ErrCooperativeLaunchTooLarge, ErrInvalidClusterSize, ErrNotSupported}
	if failure, ok := errors.AsType[*Error](err); ok && slices.Contains(aboutLimits, failure.Code) {
		limits := limitQuery{function: f}
		if cause := limits.brokenBy(config); limits.err == nil {
			failure.Cause = cause
		}
	}
	return fmt.Errorf("launching %s: %w", f.name, err)
}

// limitQuery asks the driver for the limits of a kernel and its device. If err is set afterwards, one of the
// questions failed, and the answers must not be used.
type limitQuery struct {
	function *Function
	err      error
}

func (q *limitQuery) answer(value int, err error) int {
	if q.err == nil {
		q.err = err
	}
	return value
}

func (q *limitQuery) ofDevice(a Attribute) int {
	return q.answer(q.function.context.device.Attribute(a))
}

func (q *limitQuery) ofKernel(a FunctionAttribute) int { return q.answer(q.function.Attribute(a)) }

func (d Dim) sizes() [3]int { return [3]int{max(d.X, 1), max(d.Y, 1), max(d.Z, 1)} }

func (d Dim) count() int { return d.sizes()[0] * d.sizes()[1] * d.sizes()[2] }

// brokenBy describes the first limit that config exceeds, or returns "".
func (q *limitQuery) brokenBy(config LaunchConfig) string {
	for axis, name := range "XYZ" {
		// In cuda.h, AttrMaxBlockDimY is AttrMaxBlockDimX+1, and so on.
		if size, limit := config.Block.sizes()[axis], q.ofDevice(AttrMaxBlockDimX+Attribute(axis)); size > limit {
			return fmt.Sprintf("the block has %d threads along %c, and the device allows %d", size, name, limit)
		}
		if size, limit := config.Grid.sizes()[axis], q.ofDevice(AttrMaxGridDimX+Attribute(axis)); size > limit {
			return fmt.Sprintf("the grid has %d blocks along %c, and the device allows %d", size, name, limit)
		}
	}
	threads := config.Block.count()
	if limit := q.ofDevice(AttrMaxThreadsPerBlock); threads > limit {
		return fmt.Sprintf("the block has %d threads, and the device allows %d", threads, limit)
	}
	if limit := q.ofKernel(FuncMaxThreadsPerBlock); threads > limit {
		return fmt.Sprintf("the block has %d threads, and this kernel allows %d, because of its __launch_bounds__ or its %d registers for each thread",
			threads, limit, q.ofKernel(FuncNumRegs))
	}
	if shared, limit := config.SharedMemory, q.ofKernel(FuncMaxDynamicSharedSizeBytes); shared > limit {
		if most := q.ofDevice(AttrMaxSharedMemoryPerBlockOptin) - q.ofKernel(FuncSharedSizeBytes); shared > most {
			return fmt.Sprintf("the launch asks for %d bytes of dynamic shared memory, and the device has at most %d for this kernel", shared, most)
		}
		return fmt.Sprintf("more than %d bytes of dynamic shared memory need opting in: first call SetAttribute(driver.FuncMaxDynamicSharedSizeBytes, %d)", limit, shared)
	}
	if config.Cooperative {
		if q.ofDevice(AttrCooperativeLaunch) == 0 {
			return "the device does not support cooperative launches"
		}
		if limit := q.answer(q.function.MaxActiveBlocks(threads, config.SharedMemory)) * q.ofDevice(AttrMultiprocessorCount); config.Grid.count() > limit {
			return fmt.Sprintf("all %d blocks of a cooperative launch must run at once, and the device holds %d of this size", config.Grid.count(), limit)
		}
	}
	return q.clusterLimit(config)
}

func (q *limitQuery) clusterLimit(config LaunchConfig) string {
	const portableSize = 8 // From "Thread Block Clusters" in the CUDA C++ Programming Guide.
	if config.Cluster == (Dim{}) {
		return ""
	}
	if q.ofDevice(AttrComputeCapabilityMajor) < 9 {
		return "clusters need compute capability 9.0 or higher"
	}
	for axis, name := range "XYZ" {
		if blocks, size := config.Grid.sizes()[axis], config.Cluster.sizes()[axis]; blocks%size != 0 {
			return fmt.Sprintf("the grid's %d blocks along %c are not a multiple of the cluster's %d", blocks, name, size)
		}
	}
	if size := config.Cluster.count(); size > portableSize {
		return fmt.Sprintf("the cluster has %d blocks: more than %d need SetAttribute(driver.FuncNonPortableClusterSizeAllowed, 1), and a device that has them", size, portableSize)
	}
	return "the cluster differs from the kernel's __cluster_dims__"
}
