package driver_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
)

func (r *rig) stream() *driver.Stream { return must(r.context.NewStream(driver.StreamNonBlocking, 0)) }

// inOneBlock is the launch of add_one.
func inOneBlock(threads int, stream *driver.Stream) driver.LaunchConfig {
	return driver.LaunchConfig{Grid: driver.Dim{X: 1}, Block: driver.Dim{X: threads}, Stream: stream}
}

func allocatesFromPools(r *rig) {
	pool, stream, addOne := must(r.context.NewPool()), r.stream(), r.kernel("add_one")
	usage := func() [2]uint64 {
		r.ok(stream.Synchronize())
		used, reserved, err := pool.Usage()
		r.ok(err)
		return [2]uint64{used, reserved}
	}
	host := must(driver.AllocHost[uint32](r.context, 3))
	for i := range host.Len() {
		temporary := must(driver.AllocAsync[uint32](pool, 256, stream))
		r.ok(temporary.FillAsync(uint32(10*i), stream))
		r.ok(addOne.Launch(inOneBlock(256, stream), temporary))
		r.ok(driver.CopyAsync(host, i, temporary, 255, 1, stream))
		r.fails(driver.ErrArgument, must(temporary.View(0, 1)).CloseAsync(stream))
		r.ok(temporary.CloseAsync(stream))
		requireClosed(r, temporary)
		r.fails(driver.ErrClosed, addOne.Launch(inOneBlock(256, stream), temporary))
	}
	require.Zero(r, usage()[0])
	require.NotZero(r, usage()[1], "the pool keeps what was freed")
	r.equal([]uint32{1, 11, 21}, host.Slice())
	r.ok(pool.Trim(0))
	require.Zero(r, usage())

	allocations := testing.AllocsPerRun(100, func() {
		if err := must(driver.AllocAsync[uint32](pool, 4, stream)).CloseAsync(stream); err != nil {
			r.Fatal(err)
		}
	})
	if !raceDetector {
		r.equal(1.0, allocations)
	}
	r.fails(driver.ErrOutOfMemory, errorOf(driver.AllocAsync[byte](pool, 1<<44, stream)))
	r.fails(driver.ErrBounds, errorOf(driver.AllocAsync[byte](pool, -1, stream)))
	r.fails(driver.ErrArgument, errorOf(driver.AllocAsync[byte](pool, 1, must(must(r.device.NewContext(0)).NewStream(0, 0)))))
	r.fails(driver.ErrArgument, must(driver.Alloc[byte](r.context, 1)).CloseAsync(stream))
	r.ok(must(driver.AllocAsync[byte](pool, 0, nil)).Close())

	last := must(driver.AllocAsync[uint32](pool, 2, nil))
	r.ok(errors.Join(stream.Close(), last.Fill(7)))
	r.equal([]uint32{7, 7}, must(last.Download()))
	r.fails(driver.ErrClosed, last.CloseAsync(stream))
	r.ok(pool.Close())
	requireClosed(r, last)
}

// reusesFreedBlocks frees a block that a slow stream is still using. No later allocation may overwrite it early.
func reusesFreedBlocks(r *rig) {
	pool, slow, other := must(r.context.NewPool()), r.stream(), r.stream()
	spin, host := r.kernel("spin"), must(driver.AllocHost[uint32](r.context, 1))
	first := must(driver.AllocAsync[uint32](pool, 100, slow))
	r.ok(errors.Join(first.FillAsync(1, slow), spin.Launch(inOneBlock(1, slow), manyCycles), driver.CopyAsync(host, 0, first, 0, 1, slow), first.CloseAsync(slow)))
	r.ok(must(driver.AllocAsync[uint32](pool, 100, other)).FillAsync(3, other))
	again := must(driver.AllocAsync[uint32](pool, 99, slow))
	r.ok(errors.Join(again.FillAsync(2, slow), again.CloseAsync(slow), slow.Close(), r.context.Synchronize()))
	r.equal(ramp(1, 1), host.Slice())

	pool, siblings := must(r.context.NewPool()), must(must(r.device.PrimaryContext()).NewStream(0, 0))
	for n := range 300 {
		stream := []*driver.Stream{nil, other, siblings}[n%3]
		for range 2 {
			r.ok(must(driver.AllocAsync[byte](pool, n*4000, stream)).CloseAsync(stream))
		}
	}
	r.ok(errors.Join(siblings.Close(), pool.Trim(0)))
	used, reserved, err := pool.Usage()
	r.ok(err)
	require.Zero(r, used+reserved)
}

func fillsLater[T any](r *rig, value T) {
	stream, all := r.stream(), must(driver.Upload(r.context, make([]T, 13)))
	r.ok(must(all.View(1, 11)).FillAsync(value, stream))
	r.ok(must(all.View(0, 0)).FillAsync(value, stream))
	r.ok(stream.Synchronize())
	want := make([]T, 13)
	for i := range 11 {
		want[i+1] = value
	}
	r.equal(want, must(all.Download()))
}

func fillsOnStreams(r *rig) {
	fillsLater(r, byte(7))
	fillsLater(r, uint16(0x1234))
	fillsLater(r, float32(1.5))
	fillsLater(r, 3.14)
	fillsLater(r, [3]byte{1, 2, 3})
	fillsLater(r, [3]uint16{1, 2, 3})
}

func adoptsBuffers(r *rig) {
	var pointer driver.DevicePointer
	r.ok(r.context.Call("cuMemAlloc_v2", &pointer, 32))
	adopted := must(driver.AdoptBuffer[uint32](r.context, pointer+16, 4))
	r.ok(r.kernel("cudaenv_proof").Launch(driver.ForElements(4), adopted, uint32(4)))
	r.ok(adopted.Close())
	requireClosed(r, adopted)
	r.equal(squaresPlusOne(4), must(must(driver.AdoptBuffer[uint32](r.context, pointer, 8)).Download())[4:])

	r.fails(driver.ErrBounds, errorOf(driver.AdoptBuffer[uint32](r.context, pointer, 1<<30)))
	r.fails(driver.ErrArgument, errorOf(driver.AdoptBuffer[uint32](r.context, pointer+1, 1)))
	r.fails(driver.ErrArgument, errorOf(driver.AdoptBuffer[uint32](r.context, 0, 1)))
	r.fails(driver.ErrArgument, errorOf(driver.AdoptBuffer[uint32](r.context, 4096, 1)))
	for _, other := range []*driver.Buffer[uint32]{
		must(driver.AllocAsync[uint32](must(r.context.NewPool()), 4, nil)), must(must(driver.AllocMapped[uint32](r.context, 4)).Mapped()),
	} {
		r.ok(must(driver.AdoptBuffer[uint32](r.context, other.Pointer(), 4)).Fill(3))
		r.equal([]uint32{3, 3, 3, 3}, must(other.Download()))
	}
	r.ok(r.context.Synchronize())
	r.ok(r.context.Call("cuMemFree_v2", pointer))
}

func viewsAsOtherTypes(r *rig) {
	floats := must(driver.Upload(r.context, []float32{1, 2, 3}))
	r.equal([]uint32{0x3f800000, 0x40000000, 0x40400000}, must(must(driver.ViewAs[uint32](floats)).Download()))
	bytes := must(driver.ViewAs[byte](floats))
	r.ok(bytes.Write(3, []byte{0xbf}))
	r.equal([]float32{-1, 2, 3}, must(floats.Download()))
	r.fails(driver.ErrArgument, errorOf(driver.ViewAs[float64](floats)))
	r.fails(driver.ErrArgument, errorOf(driver.ViewAs[float32](must(bytes.View(1, 4)))))
	r.fails(driver.ErrArgument, errorOf(driver.ViewAs[*byte](must(bytes.View(0, 8)))))
	r.fails(driver.ErrArgument, bytes.Close())
	r.ok(floats.Close())
	r.fails(driver.ErrClosed, bytes.Fill(0))
}

func closeWaitsForQueuedWork(r *rig) {
	stream, spin := r.stream(), r.kernel("spin")
	for _, buffer := range []*driver.Buffer[byte]{must(driver.Alloc[byte](r.context, 1)), must(driver.AllocAsync[byte](must(r.context.NewPool()), 1, stream))} {
		r.ok(spin.Launch(inOneBlock(1, stream), manyCycles))
		r.ok(buffer.FillAsync(1, stream))
		r.ok(buffer.Close())
		require.True(r, must(stream.Done()))
	}
}
