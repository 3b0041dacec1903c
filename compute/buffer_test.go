package compute_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/compute"
)

func TestBufferStartsZeroed(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		for _, kind := range everyKind() {
			for _, length := range []int{1, 6, 4099, 1 << 16} {
				// Leave dirt in the memory that the next buffer is likely to get.
				dirty, err := compute.Upload(d.Device, slices.Repeat([]byte{0xff}, length), kind)
				require.NoError(t, err)
				require.NoError(t, dirty.Close())

				fresh, err := compute.Alloc[byte](d.Device, length, kind)
				require.NoError(t, err)
				assert.Equal(t, make([]byte, length), download(t, fresh))
				require.NoError(t, fresh.Close())
			}
		}
	})
}

func TestBufferCopiesAgreeWithSlices(t *testing.T) {
	type pixel [3]uint16 // Six bytes, so that a confusion of elements and bytes shows.
	const length = 500
	onEveryDevice(t, func(t *testing.T, d target) {
		var buffers []*compute.Buffer[pixel]
		var models [][]pixel
		for _, kind := range everyKind() {
			models = append(models, make([]pixel, length))
			buffers = append(buffers, upload(t, d, make([]pixel, length), kind))
		}
		random := rand.New(rand.NewPCG(1, 2))
		for step := range 600 {
			dst, src, n := random.IntN(len(buffers)), random.IntN(len(buffers)), random.IntN(length/2)
			to, from := random.IntN(length-n+1), random.IntN(length-n+1)
			switch step % 3 {
			case 0:
				values := sequence(n, func(i int) pixel { return pixel{uint16(step), uint16(i), uint16(dst)} })
				require.NoError(t, buffers[dst].Write(to, values))
				copy(models[dst][to:], values)
				clear(values) // Write must be done with it.
			case 1:
				err := compute.Copy(buffers[dst], to, buffers[src], from, n)
				if dst == src && to < from+n && from < to+n {
					require.ErrorContains(t, err, "overlap")
					continue
				}
				require.NoError(t, err)
				copy(models[dst][to:], models[src][from:from+n])
			case 2:
				values := make([]pixel, n)
				require.NoError(t, buffers[src].Read(from, values))
				require.Equal(t, models[src][from:from+n], values, "step %d", step)
			}
		}
		for i, buffer := range buffers {
			assert.Equal(t, models[i], download(t, buffer))
		}
	})
}

func TestBufferBounds(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		small, large := upload(t, d, counting(8), compute.Normal), upload(t, d, counting(64), compute.Normal)
		// 1<<62 elements of 4 bytes wrap around to offset 0.
		for _, bad := range [][2]int{{-1, 1}, {0, 9}, {8, 1}, {9, 0}, {5, 4}, {1 << 62, 1}, {math.MaxInt, 2}, {math.MinInt, 2}} {
			offset, values := bad[0], make([]int32, bad[1])
			require.ErrorIs(t, small.Write(offset, values), compute.ErrBounds, bad)
			require.ErrorIs(t, small.Read(offset, values), compute.ErrBounds, bad)
			require.ErrorIs(t, compute.Copy(small, offset, large, 0, bad[1]), compute.ErrBounds, bad)
			require.ErrorIs(t, compute.Copy(large, 0, small, offset, bad[1]), compute.ErrBounds, bad)
		}
		for _, length := range []int{-1, 1 << 62, math.MaxInt} {
			require.ErrorIs(t, compute.Copy(large, 1, small, 1, length), compute.ErrBounds)
			_, err := compute.Alloc[int32](d.Device, length, compute.Normal)
			require.ErrorIs(t, err, compute.ErrBounds)
		}
		require.NoError(t, small.Write(8, nil))
		assert.Equal(t, counting(8), download(t, small))
		assert.Equal(t, counting(64), download(t, large))

		require.NoError(t, compute.Copy(small, 4, small, 0, 4), "ranges that only touch")
		assert.Equal(t, []int32{1, 2, 3, 4, 1, 2, 3, 4}, download(t, small))
	})
}

func TestBufferTooLarge(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		_, err := compute.Alloc[byte](d.Device, int(d.Info().Memory)*2, compute.Normal)
		require.ErrorIs(t, err, compute.ErrOutOfMemory)
		assert.Equal(t, compute.Usage{}, d.Usage())
		assert.Equal(t, counting(4), download(t, upload(t, d, counting(4), compute.Normal)), "the device still works")
	})
}

func refusal[T any](d target) error {
	_, err := compute.Alloc[T](d.Device, 1, compute.Normal)
	return err
}

func TestBufferRefusesGoPointers(t *testing.T) {
	type nested struct {
		X     float32
		Inner [2]struct{ Name string }
	}
	onEveryDevice(t, func(t *testing.T, d target) {
		for _, err := range []error{
			refusal[*int32](d), refusal[string](d), refusal[[]byte](d), refusal[any](d), refusal[func()](d),
			refusal[map[int]int](d), refusal[chan int](d), refusal[unsafe.Pointer](d), refusal[nested](d),
		} {
			require.ErrorContains(t, err, "Go pointers")
		}
		require.ErrorContains(t, refusal[struct{}](d), "no size")
		_, err := compute.Alloc[byte](d.Device, 1, compute.Constant+1)
		require.ErrorContains(t, err, "not a kind of buffer")
	})
}

func TestBufferMapping(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		shared, other := upload(t, d, counting(100), compute.ZeroCopy), upload(t, d, make([]int32, 100), compute.Normal)
		view, err := shared.Map()
		require.NoError(t, err)
		assert.Equal(t, counting(100), view)
		slices.Reverse(view)
		want := slices.Clone(view)

		_, err = shared.Map()
		for _, err := range []error{
			err, shared.Read(0, make([]int32, 1)), shared.Write(0, []int32{1}),
			compute.Copy(shared, 0, other, 0, 1), compute.Copy(other, 0, shared, 0, 1),
		} {
			require.ErrorIs(t, err, compute.ErrMapped)
		}

		require.NoError(t, shared.Unmap())
		require.ErrorContains(t, shared.Unmap(), "not mapped")
		require.NoError(t, compute.Copy(other, 0, shared, 0, 100))
		assert.Equal(t, want, download(t, other))

		_, err = other.Map()
		require.ErrorContains(t, err, "only a ZeroCopy buffer")
		_, err = shared.Map() // It is closed while mapped.
		require.NoError(t, err)
	})
}

func TestBufferMayBeEmpty(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		empty := upload(t, d, []int32(nil), compute.ZeroCopy)
		assert.Empty(t, download(t, empty))
		assert.Zero(t, empty.Handle())
		require.NoError(t, compute.Copy(empty, 0, empty, 0, 0))
		view, err := empty.Map()
		require.NoError(t, err)
		assert.Empty(t, view)
		require.NoError(t, empty.Unmap())
	})
}

func TestBufferUsage(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		first, err := compute.Alloc[float64](d.Device, 100, compute.Normal)
		require.NoError(t, err)
		second, err := compute.Alloc[int16](d.Device, 50, compute.ZeroCopy)
		require.NoError(t, err)
		assert.Equal(t, compute.Usage{InUse: 900, Peak: 900}, d.Usage())
		assert.NotZero(t, first.Handle())
		assert.NotEqual(t, first.Handle(), second.Handle())

		require.NoError(t, first.Close())
		require.ErrorIs(t, first.Close(), compute.ErrClosed)
		require.ErrorIs(t, first.Read(0, make([]float64, 1)), compute.ErrClosed)
		assert.Zero(t, first.Handle())
		upload(t, d, make([]byte, 7), compute.Constant)
		assert.Equal(t, compute.Usage{InUse: 107, Peak: 900}, d.Usage())
		assert.Equal(t, compute.Usage{}, open(t, d.config).Usage(), "each Device counts its own")
		require.NoError(t, second.Close())
	})
}

func TestBufferOfAnotherDevice(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		ours, theirs := upload(t, d, counting(4), compute.Normal), upload(t, open(t, d.config), counting(4), compute.Normal)
		require.ErrorContains(t, compute.Copy(ours, 0, theirs, 0, 4), "another Device")
		require.ErrorIs(t, compute.Copy(ours, 0, nil, 0, 4), compute.ErrClosed)
	})
}
