package driver_test

import (
	"fmt"
	"math"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
)

func allocates(r *rig) {
	const n = 16 << 20
	before := must(r.context.FreeMemory())
	buffer := must(driver.Alloc[float32](r.context, n))
	r.equal(n, buffer.Len())
	require.LessOrEqual(r, must(r.context.FreeMemory()), before-4*n)
	view := must(buffer.View(3, 2))
	r.equal(buffer.Pointer()+12, view.Pointer())
	r.ok(view.Write(1, []float32{2.5}))
	got := make([]float32, 1)
	r.ok(buffer.Read(4, got))
	r.equal([]float32{2.5}, got)
	r.fails(driver.ErrArgument, view.Close())
	r.ok(buffer.Close())
	r.fails(driver.ErrClosed, view.Read(0, got))

	empty := must(driver.Upload(r.context, []int64(nil)))
	r.ok(empty.Fill(1))
	require.Empty(r, must(empty.Download()))

	r.fails(driver.ErrOutOfMemory, errorOf(driver.Alloc[byte](r.context, 1<<45)))
	r.fails(driver.ErrBounds, errorOf(driver.Alloc[int64](r.context, 1<<61)))
	r.fails(driver.ErrBounds, errorOf(driver.AllocHost[byte](r.context, -1)))
	r.fails(driver.ErrBounds, errorOf(driver.AllocPitched[byte](r.context, 1<<40, 1<<40)))
	r.fails(driver.ErrArgument, errorOf(driver.Alloc[string](r.context, 1)))
	r.fails(driver.ErrArgument, errorOf(driver.AllocMapped[struct{ P *int }](r.context, 1)))
	r.fails(driver.ErrArgument, errorOf(driver.Alloc[struct{}](r.context, 1)))

	shape := driver.ArrayDescriptor{Width: 5, Height: 3, Format: driver.FormatFloat16, Channels: 2}
	array := must(driver.AllocArray[[2]uint16](r.context, shape))
	r.equal(shape, array.Descriptor())
	r.equal(15, array.Len())
	r.fails(driver.ErrArgument, errorOf(driver.AllocArray[uint16](r.context, shape)))
	shape.Channels = 3
	r.fails(driver.ErrArgument, errorOf(driver.AllocArray[[3]uint16](r.context, shape)))
}

func fillsInside[T any](r *rig, value T) {
	r.Helper()
	want := make([]T, 13)
	buffer := must(driver.Upload(r.context, want))
	r.ok(must(buffer.View(1, 11)).Fill(value))
	copy(want[1:], slices.Repeat([]T{value}, 11))
	r.equal(want, must(buffer.Download()))
}

func fills(r *rig) {
	fillsInside(r, uint8(7))
	fillsInside(r, int16(-300))
	fillsInside(r, float32(1.5))
	fillsInside(r, int64(-1))
	fillsInside(r, math.Pi)
	fillsInside(r, [3]byte{1, 2, 1})
	fillsInside(r, [3]float32{1, 1, 1})
	fillsInside(r, complex(1, 2))
}

func mapsHostMemory(r *rig) {
	const n = 300
	proof, host := r.kernel("cudaenv_proof"), must(driver.AllocMapped[uint32](r.context, n))
	mapped := must(host.Mapped())
	for _, argument := range []any{host, mapped, mapped.Pointer()} {
		clear(host.Slice())
		r.ok(proof.Launch(driver.ForElements(n), argument, uint32(n)))
		r.ok(r.context.Synchronize())
		r.equal(squaresPlusOne(n), host.Slice())
	}
	r.ok(host.Close())
	require.Nil(r, host.Slice())
	r.fails(driver.ErrClosed, mapped.Fill(0))

	plain := must(driver.AllocHost[uint32](r.context, n))
	r.fails(driver.ErrArgument, errorOf(plain.Mapped()))
	r.fails(driver.ErrArgument, proof.Launch(driver.ForElements(n), plain, uint32(n)))
}

// grid is memory of some kind that holds height rows of width numbers.
type grid struct {
	driver.Plane[uint32]
	kind          string
	width, height int
}

// grids returns every kind of memory, each filled from first on.
func (r *rig) grids(first, width, height int) []grid {
	n := width * height
	shape := driver.ArrayDescriptor{Width: width, Format: driver.FormatUint32, Channels: 1}
	if height > 1 {
		shape.Height = height
	}
	var all []grid
	add := func(kind string, memory driver.Memory[uint32], pitch int) {
		g := grid{driver.Plane[uint32]{Memory: memory, Pitch: pitch}, kind, width, height}
		r.ok(driver.Copy2D(g.Plane, driver.Plane[uint32]{Memory: driver.Slice[uint32](ramp(first, n))}, width, height))
		all = append(all, g)
	}
	add("slice", make(driver.Slice[uint32], n), 4*width)
	add("pinned", must(driver.AllocHost[uint32](r.context, n)), 4*width)
	add("device", must(driver.Alloc[uint32](r.context, n)), 4*width)
	add("mapped", must(must(driver.AllocMapped[uint32](r.context, n)).Mapped()), 4*width)
	add("pitched", must(driver.AllocPitched[uint32](r.context, width, height)), 0)
	add("array", must(driver.AllocArray[uint32](r.context, shape)), 0)
	return all
}

func (r *rig) content(g grid) []uint32 {
	values := make(driver.Slice[uint32], g.width*g.height)
	r.ok(driver.Copy2D(driver.Plane[uint32]{Memory: values}, g.Plane, g.width, g.height))
	return values
}

// eachPair tries a copy from every kind of memory to every kind: at once, and on a stream.
func (r *rig) eachPair(width, height int, want []uint32, now func(dst, src grid) error, later func(dst, src grid, s *driver.Stream) error) {
	stream := must(r.context.NewStream(driver.StreamNonBlocking, 0))
	for _, src := range r.grids(1000, width, height) {
		for _, dst := range r.grids(0, width, height) {
			pair := fmt.Sprint(src.kind, " to ", dst.kind)
			require.NoError(r, now(dst, src), pair)
			require.Equal(r, want, r.content(dst), pair)
		}
		for _, dst := range r.grids(0, width, height) {
			pair, err := fmt.Sprint(src.kind, " to ", dst.kind, " on a stream"), later(dst, src, stream)
			if src.kind == "slice" || dst.kind == "slice" {
				require.ErrorIs(r, err, driver.ErrArgument, pair)
				continue
			}
			require.NoError(r, err, pair)
			r.ok(stream.Synchronize())
			require.Equal(r, want, r.content(dst), pair)
		}
	}
}

func copiesBetweenAllKinds(r *rig) {
	want := ramp(0, 20)
	copy(want[3:], ramp(1005, 11))
	r.eachPair(20, 1, want,
		func(dst, src grid) error { return driver.Copy(dst.Memory, 3, src.Memory, 5, 11) },
		func(dst, src grid, s *driver.Stream) error {
			return driver.CopyAsync(dst.Memory, 3, src.Memory, 5, 11, s)
		})
}

func copiesRows(r *rig) {
	const width, height = 9, 6
	want := ramp(0, width*height)
	for y := range 3 {
		copy(want[(3+y)*width+4:], ramp(1000+(1+y)*width+2, 5))
	}
	at := func(g grid, x, y int) driver.Plane[uint32] {
		g.X, g.Y = x, y
		return g.Plane
	}
	r.eachPair(width, height, want,
		func(dst, src grid) error { return driver.Copy2D(at(dst, 4, 3), at(src, 2, 1), 5, 3) },
		func(dst, src grid, s *driver.Stream) error {
			return driver.Copy2DAsync(at(dst, 4, 3), at(src, 2, 1), 5, 3, s)
		})

	pitched := must(driver.AllocPitched[[3]byte](r.context, 100, 2)) // No pitch is a multiple of 3.
	require.GreaterOrEqual(r, pitched.Pitch(), 300)
	in, out := slices.Repeat(driver.Slice[[3]byte]{{1, 2, 3}}, 200), make(driver.Slice[[3]byte], 200)
	r.ok(driver.Copy2D(driver.Plane[[3]byte]{Memory: pitched}, driver.Plane[[3]byte]{Memory: in}, 100, 2))
	r.ok(driver.Copy2D(driver.Plane[[3]byte]{Memory: out}, driver.Plane[[3]byte]{Memory: pitched}, 100, 2))
	r.equal(in, out)
}

func copiesBetweenContexts(r *rig) {
	other := must(must(r.driver.Device(must(r.driver.DeviceCount()) - 1)).NewContext(0))
	here, there := must(driver.Upload(r.context, ramp(1, 8))), must(driver.Upload(other, ramp(101, 8)))
	r.ok(driver.Copy(there, 6, here, 1, 2))
	pinned := must(driver.AllocHost[uint32](r.context, 8))
	r.ok(driver.Copy(pinned, 0, there, 0, 8))
	r.equal(append(ramp(101, 6), 2, 3), pinned.Slice())

	r.fails(driver.ErrArgument, driver.CopyAsync(there, 0, here, 0, 8, nil))
	array := must(driver.AllocArray[uint32](r.context, driver.ArrayDescriptor{Width: 8, Format: driver.FormatUint32, Channels: 1}))
	r.fails(driver.ErrArgument, driver.Copy(array, 0, there, 0, 8))
}

func checksBounds(r *rig) {
	large := must(driver.AllocHost[uint32](r.context, 1<<16))
	for _, g := range r.grids(0, 8, 1) {
		n := g.Memory.Len()
		for _, c := range [][2]int{{-1, 1}, {0, -1}, {0, n + 1}, {n, 1}, {n + 1, 0}, {math.MaxInt, 2}, {1, math.MaxInt}, {1 << 62, 1}} {
			r.fails(driver.ErrBounds, driver.Copy(g.Memory, c[0], large, 0, c[1]))
			r.fails(driver.ErrBounds, driver.CopyAsync(large, 0, g.Memory, c[0], c[1], nil))
		}
		r.ok(driver.Copy(g.Memory, n, large, 0, 0))
		r.equal(ramp(0, 8), r.content(g))
	}
	rows := driver.Plane[uint32]{Memory: large, Pitch: 1024}
	for _, g := range r.grids(0, 128, 4) { // The rows fill a whole pitch.
		for _, c := range [][4]int{
			{-1, 0, 1, 1}, {0, -1, 1, 1}, {0, 0, -1, 1}, {0, 0, 1, -1}, {1, 0, 128, 1}, {0, 1, 1, 4}, {0, 4, 1, 1},
			{math.MaxInt, 0, 2, 1}, {0, math.MaxInt, 1, 2}, {0, 1 << 55, 1, 1},
		} {
			g.X, g.Y = c[0], c[1]
			r.fails(driver.ErrBounds, driver.Copy2D(g.Plane, rows, c[2], c[3]))
			r.fails(driver.ErrBounds, driver.Copy2DAsync(rows, g.Plane, c[2], c[3], nil))
		}
		if g.kind == "array" {
			r.fails(driver.ErrArgument, driver.Copy(g.Memory, 0, large, 0, 1))
		}
	}
	r.fails(driver.ErrBounds, driver.Copy2D(driver.Plane[uint32]{Memory: large, Pitch: math.MaxInt}, rows, 1, 2))
	r.fails(driver.ErrBounds, errorOf(must(driver.Alloc[byte](r.context, 4)).View(2, 3)))
	r.fails(driver.ErrArgument, driver.Copy(nil, 0, large, 0, 1))
	r.fails(driver.ErrArgument, driver.Copy(driver.Slice[*int]{nil}, 0, driver.Slice[*int]{nil}, 0, 1))
}
