package driver_test

import (
	"bytes"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
)

const manyCycles = uint64(200e6) // About a tenth of a second.

func runsStreams(r *rig) {
	least, greatest, err := r.context.StreamPriorityRange()
	r.ok(err)
	require.Less(r, greatest, least)
	urgent, usual := must(r.context.NewStream(driver.StreamNonBlocking, math.MinInt)), must(r.context.NewStream(0, 0))
	r.equal(greatest, must(urgent.Priority()))
	r.equal(driver.StreamNonBlocking, must(urgent.Flags()))
	r.equal(driver.StreamFlags(0), must(usual.Flags()))
	require.NotZero(r, urgent.Handle())

	standard := r.context.DefaultStream()
	require.Zero(r, standard.Handle())
	r.equal(0, must(standard.Priority()))
	r.fails(driver.ErrArgument, standard.Close())
	r.ok(standard.Synchronize())

	// Without the wait, the copy would overtake the kernel, which is queued behind a slow one.
	const n = 1000
	buffer, host := must(driver.Upload(r.context, make([]uint32, n))), must(driver.AllocHost[uint32](r.context, n))
	config, written := driver.ForElements(n), must(r.context.NewEvent(driver.EventDisableTiming))
	config.Stream = usual
	spin, proof := r.kernel("spin"), r.kernel("cudaenv_proof")
	r.ok(spin.Launch(config, manyCycles))
	r.ok(proof.Launch(config, buffer, uint32(n)))
	r.ok(written.Record(usual))
	r.ok(urgent.Wait(written))
	r.ok(driver.CopyAsync(host, 0, buffer, 0, n, urgent))
	require.False(r, must(urgent.Done()))
	r.ok(urgent.Synchronize())
	require.True(r, must(urgent.Done()))
	r.equal(squaresPlusOne(n), host.Slice())
}

func timesEvents(r *rig) {
	spin, start, end := r.kernel("spin"), must(r.context.NewEvent(0)), must(r.context.NewEvent(driver.EventBlockingSync))
	r.fails(driver.ErrInvalidHandle, errorOf(end.Since(start)))
	began := time.Now()
	r.ok(start.Record(nil))
	r.ok(spin.Launch(driver.ForElements(1), manyCycles))
	time.Sleep(5 * time.Millisecond) // The double's kernels take no time.
	r.ok(end.Record(nil))
	require.False(r, must(end.Done()))
	r.ok(end.Synchronize())
	require.True(r, must(end.Done()))
	elapsed := must(end.Since(start))
	require.Greater(r, elapsed, time.Millisecond)
	require.Less(r, elapsed, 2*time.Since(began))
}

func launches(r *rig) {
	type pair struct{ A, B int32 }
	echo, out := r.kernel("echo"), must(driver.Alloc[uint32](r.context, 14))
	config := driver.LaunchConfig{Grid: driver.Dim{X: 2, Y: 3, Z: 4}, Block: driver.Dim{X: 5, Y: 6, Z: 7}, SharedMemory: 50 << 10}
	b, c := uint16(60000), float32(1.5)
	launch := func() error { return echo.Launch(config, out, uint8(200), b, c, math.Pi, pair{int32(b), 9}) }
	r.fails(driver.ErrInvalidValue, launch())
	r.ok(echo.SetAttribute(driver.FuncMaxDynamicSharedSizeBytes, config.SharedMemory))
	r.equal(config.SharedMemory, must(echo.Attribute(driver.FuncMaxDynamicSharedSizeBytes)))
	r.ok(launch())
	pi := math.Float64bits(math.Pi)
	r.equal([]uint32{200, 60000, uint32(pi), uint32(pi >> 32), math.Float32bits(c), 60000, 9, 2, 3, 4, 5, 6, 7, 50 << 10}, must(out.Download()))

	config = driver.LaunchConfig{Grid: driver.Dim{X: 2}, Block: driver.Dim{X: 5}, Stream: must(r.context.NewStream(0, 0))}
	allocations := testing.AllocsPerRun(100, func() {
		if err := launch(); err != nil {
			r.Fatal(err)
		}
	})
	if !raceDetector { // It makes a sync.Pool drop things.
		require.Zero(r, allocations)
	}
	r.equal([]uint32{2, 1, 1, 5, 1, 1, 0}, must(out.Download())[7:])
}

// launchesAgain follows a good launch with others of the same types, for which most checks are skipped.
func launchesAgain(r *rig) {
	type buffer = *driver.Buffer[uint32]
	type wrapped struct{ buffer }
	proof, config := r.kernel("cudaenv_proof"), driver.ForElements(8)
	closed, closedStream := must(driver.Alloc[uint32](r.context, 8)), must(r.context.NewStream(0, 0))
	r.ok(errors.Join(closed.Close(), closedStream.Close()))
	good, mapped := must(driver.Alloc[uint32](r.context, 8)), must(driver.AllocMapped[uint32](r.context, 8))
	for _, c := range []struct {
		first, second any
		want          error
	}{
		{good, closed, driver.ErrClosed},
		{good, buffer(nil), driver.ErrClosed},
		{good, new(driver.Buffer[uint32]), driver.ErrClosed},
		{&wrapped{good}, &wrapped{closed}, driver.ErrClosed},
		{good, must(driver.Alloc[uint32](must(r.device.NewContext(0)), 8)), driver.ErrArgument},
		{mapped, must(driver.AllocHost[uint32](r.context, 8)), driver.ErrArgument},
		{good, int32(0), driver.ErrArgument},
	} {
		r.ok(proof.Launch(config, c.first, uint32(8)))
		r.fails(c.want, proof.Launch(config, c.second, uint32(8)))
		r.fails(c.want, proof.Launch(config, c.second, uint32(8)))
	}
	r.ok(proof.Launch(config, good, uint32(8)))
	r.fails(driver.ErrClosed, proof.Launch(driver.LaunchConfig{Grid: config.Grid, Block: config.Block, Stream: closedStream}, good, uint32(8)))
	r.ok(proof.Launch(config, good, uint32(8)))
	r.fails(driver.ErrArgument, proof.Launch(driver.LaunchConfig{}, good, uint32(8)))

	sibling := must(r.device.PrimaryContext())
	for n := range 8 {
		out := must(driver.Upload([]*driver.Context{r.context, sibling}[n/6], make([]uint32, 8)))
		r.ok(proof.Launch(config, []any{out, out.Pointer()}[n/2%2], uint32(n)))
		r.equal(append(squaresPlusOne(n), make([]uint32, 8-n)...), must(out.Download()))
	}
}

func checksArguments(r *rig) {
	proof, out, config := r.kernel("cudaenv_proof"), must(driver.Alloc[uint32](r.context, 4)), driver.ForElements(4)
	for message, args := range map[string][]any{
		"takes 2 arguments, not 0":                                      {},
		"takes 2 arguments, not 3":                                      {out, uint32(4), uint32(4)},
		"parameter 2 has 4 bytes, but its argument, of type int, has 8": {out, 4},
		"parameter 1 has 8 bytes":                                       {uint32(4), out},
		"[]uint32 holds Go pointers":                                    {ramp(0, 4), uint32(4)},
		"*uint32 holds Go pointers":                                     {new(uint32), uint32(4)},
		"argument 1: driver: bad argument: nil":                         {nil, uint32(4)},
		"of type [65536]uint8, has 65536":                               {out, [1 << 16]byte{}},
	} {
		err := proof.Launch(config, args...)
		r.fails(driver.ErrArgument, err)
		require.ErrorContains(r, err, "launching cudaenv_proof")
		require.ErrorContains(r, err, message)
	}
	one := driver.Dim{X: 1}
	for _, config := range []driver.LaunchConfig{
		{}, {Grid: one}, {Grid: driver.Dim{X: 1<<32 + 1}, Block: one}, {Grid: one, Block: driver.Dim{X: 1, Z: -1}},
		{Grid: one, Block: one, SharedMemory: -1}, {Grid: one, Block: one, SharedMemory: 1 << 32},
	} {
		r.fails(driver.ErrArgument, proof.Launch(config, out, uint32(4)))
	}
	r.fails(driver.ErrInvalidValue, proof.Launch(driver.LaunchConfig{Grid: one, Block: driver.Dim{X: 2048}}, out, uint32(4)))
	r.ok(proof.Launch(driver.ForElements(0), driver.DevicePointer(0), uint32(0)))
	r.ok(r.context.Synchronize())
	r.ok(out.Close()) // No refused launch kept its hold.
}

func reportsModuleErrors(r *rig) {
	load := func(old, replacement string) error {
		return errorOf(r.context.LoadModule(bytes.Replace(kernelsPTX, []byte(old), []byte(replacement), 1)))
	}
	err := load("ret;", "no_such_instruction;")
	var failure *driver.Error
	require.ErrorAs(r, err, &failure)
	r.equal(driver.Error{
		Call: "cuModuleLoadDataEx", Code: driver.ErrInvalidPTX, Name: "CUDA_ERROR_INVALID_PTX",
		Text: failure.Text, Cause: failure.Cause, Log: failure.Log,
	}, *failure)
	for _, part := range []string{failure.Text, failure.Cause, failure.Log} {
		require.NotEmpty(r, part)
		require.ErrorContains(r, err, part)
	}
	require.Contains(r, failure.Log, "no_such_instruction")
	r.fails(driver.ErrUnsupportedPTXVersion, load(".version 7.0", ".version 99.9"))
	r.fails(driver.ErrInvalidImage, errorOf(r.context.LoadModule([]byte("no code at all"))))
	for _, image := range []string{"", "\x7fELF", "\x50\xed\x55\xba\x01\x00\x10\x00\xff\xff\xff\xff\xff\xff\xff\xff"} {
		r.fails(driver.ErrArgument, errorOf(r.context.LoadModule([]byte(image))))
	}

	module := must(r.context.LoadModule(kernelsPTX))
	_, err = module.Function("absent")
	r.fails(driver.ErrNotFound, err)
	require.ErrorContains(r, err, `no kernel "absent"`)
	r.fails(driver.ErrArgument, errorOf(module.Function("empty\x00more")))
}

func findsGlobals(r *rig) {
	module := must(r.context.LoadModule(kernelsPTX))
	table := must(driver.Global[uint32](module, "table"))
	r.equal(make([]uint32, 4), must(table.Download()))
	r.ok(must(module.Function("cudaenv_proof")).Launch(driver.ForElements(4), table, uint32(4)))
	r.equal([][2]uint32{{1, 2}, {5, 10}}, must(must(driver.Global[[2]uint32](module, "table")).Download()))
	r.fails(driver.ErrArgument, errorOf(driver.Global[[3]uint32](module, "table")))
	r.fails(driver.ErrNotFound, errorOf(driver.Global[uint32](module, "absent")))
	r.ok(module.Close())
	r.fails(driver.ErrClosed, table.Fill(0))
}
