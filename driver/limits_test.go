package driver_test

import (
	"fmt"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/driver"
)

func launchesCooperatively(r *rig) {
	kernel, out := r.kernel("cudaenv_proof"), must(driver.Alloc[uint32](r.context, 1))
	threads, blocks, err := kernel.BestBlockSize(0)
	r.ok(err)
	r.equal(blocks, must(kernel.MaxActiveBlocks(threads, 0))*must(r.device.Properties()).Multiprocessors)
	require.Less(r, must(kernel.MaxActiveBlocks(32, 40<<10)), must(kernel.MaxActiveBlocks(32, 0)))
	r.fails(driver.ErrArgument, errorOf(kernel.MaxActiveBlocks(0, 0)))
	_, _, err = kernel.BestBlockSize(1 << 20)
	r.fails(driver.ErrArgument, err)

	config := driver.LaunchConfig{Grid: driver.Dim{X: blocks}, Block: driver.Dim{X: threads}, Cooperative: true}
	r.ok(kernel.Launch(config, out, uint32(1)))
	r.equal([]uint32{1}, must(out.Download()))
	config.Grid.X, config.Cooperative = blocks+1, false
	r.ok(kernel.Launch(config, out, uint32(1)))
	config.Cooperative = true
	err = kernel.Launch(config, out, uint32(1))
	r.fails(driver.ErrCooperativeLaunchTooLarge, err)
	require.ErrorContains(r, err, fmt.Sprint("the device holds ", blocks))
}

const clusterPTX = `.version 7.8
.target sm_90
.address_size 64
.visible .entry cluster_size(.param .u64 out)
{
	.reg .u32 %w;
	.reg .u64 %at;
	ld.param.u64 %at, [out];
	mov.u32 %w, %cluster_nctaid.x; st.u32 [%at], %w;
	mov.u32 %w, %cluster_nctaid.y; st.u32 [%at+4], %w;
	mov.u32 %w, %cluster_nctaid.z; st.u32 [%at+8], %w;
	ret;
}`

func launchesClusters(r *rig) {
	if must(r.device.Properties()).Capability.Major < 9 {
		r.Skip("needs a GPU of compute capability 9.0")
	}
	kernel, out := must(must(r.context.LoadModule([]byte(clusterPTX))).Function("cluster_size")), must(driver.Alloc[uint32](r.context, 3))
	launch := func(cluster driver.Dim) error {
		return kernel.Launch(driver.LaunchConfig{Grid: driver.Dim{X: 8, Y: 4}, Block: driver.Dim{X: 1}, Cluster: cluster}, out)
	}
	for _, cluster := range []driver.Dim{{}, {X: 4, Y: 2}, {Y: 2}, {}} {
		r.ok(launch(cluster))
		r.equal([]uint32{uint32(max(cluster.X, 1)), uint32(max(cluster.Y, 1)), 1}, must(out.Download()))
	}
	require.ErrorContains(r, launch(driver.Dim{X: 3}), "8 blocks along X are not a multiple of the cluster's 3")
	require.ErrorContains(r, launch(driver.Dim{X: 8, Y: 2}), "FuncNonPortableClusterSizeAllowed")
	r.fails(driver.ErrArgument, launch(driver.Dim{X: -1}))
}

func namesBrokenLimits(r *rig) {
	kernel, one := r.kernel("empty"), driver.Dim{X: 1}
	for cause, config := range map[string]driver.LaunchConfig{
		"the block has 2048 threads along X, and the device allows 1024": {Grid: one, Block: driver.Dim{X: 2048}},
		"the block has 65 threads along Z, and the device allows 64":     {Grid: one, Block: driver.Dim{X: 1, Z: 65}},
		"the block has 4096 threads, and the device allows 1024":         {Grid: one, Block: driver.Dim{X: 64, Y: 64}},
		"the grid has 70000 blocks along Y, and the device allows 65535": {Grid: driver.Dim{X: 1, Y: 70000}, Block: one},
		"SetAttribute(driver.FuncMaxDynamicSharedSizeBytes, 50000)":      {Grid: one, Block: one, SharedMemory: 50000},
		"1000000 bytes of dynamic shared memory, and the device has":     {Grid: one, Block: one, SharedMemory: 1000000},
	} {
		r.ok(kernel.Launch(inOneBlock(1, nil)))
		err := kernel.Launch(config)
		r.fails(driver.ErrInvalidValue, err)
		require.ErrorContains(r, err, cause)
	}
}

func callsUnboundFunctions(r *rig) {
	var free, total uint64
	r.ok(r.context.Call("cuMemGetInfo_v2", &free, &total))
	require.Greater(r, total, free/2)

	buffer, host, stream := must(driver.Alloc[uint32](r.context, 3)), must(driver.AllocHost[uint32](r.context, 3)), r.stream()
	r.ok(r.context.Call("cuMemcpyHtoD_v2", buffer, ramp(5, 3), 12))
	r.ok(r.context.Synchronize())
	r.ok(r.context.Call("cuMemcpyDtoHAsync_v2", host, buffer, uint64(12), stream))
	r.ok(r.context.Call("cuStreamSynchronize", stream))
	r.equal(ramp(5, 3), host.Slice())

	module := must(r.context.LoadModule(kernelsPTX))
	var kernel driver.Handle
	var threads int32
	r.ok(r.context.Call("cuModuleGetFunction", &kernel, module, "empty"))
	r.equal(must(module.Function("empty")).Handle(), kernel)
	r.ok(r.context.Call("cuFuncGetAttribute", &threads, driver.FuncMaxThreadsPerBlock, must(module.Function("empty"))))
	r.equal(int32(1024), threads)

	r.fails(driver.ErrNotFound, r.context.Call("cuModuleGetFunction", &kernel, module, "absent"))
	r.fails(dlinfo.ErrNoSymbol, r.context.Call("cuNoSuchFunction"))
	for _, bad := range []any{1.5, struct{ A int }{}, []*int{nil}, "a\x00b", map[int]int{}} {
		r.fails(driver.ErrArgument, r.context.Call("cuCtxSynchronize", buffer, bad))
	}
	r.fails(driver.ErrArgument, r.context.Call("cuCtxSynchronize", make([]any, 16)...))
	r.ok(buffer.Close())
	for _, closed := range []any{buffer, (*driver.Function)(nil), new(driver.Stream), (*driver.Array[byte])(nil)} {
		r.fails(driver.ErrClosed, r.context.Call("cuCtxSynchronize", closed))
	}
}
