package compute_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/compute"
)

const kernels = `
KERNEL saxpy(GLOBAL float *out, CONSTANT float *x, GLOBAL const float *y, float a) {
	int i = ID(0);
	out[i] = a * x[i] + y[i];
}

KERNEL add(GLOBAL int *values, int amount) { values[ID(0)] += amount; }

// Each item counts itself, and the first notes the sizes of the launch.
KERNEL census(GLOBAL int *visits, GLOBAL int *sizes) {
	int i = (ID(2) * SIZE(1) + ID(1)) * SIZE(0) + ID(0);
	visits[i] += i + 1;
	for (int d = 0; i == 0 && d < 3; d++) {
		sizes[d] = SIZE(d);
		sizes[3 + d] = LOCAL_SIZE(d);
	}
}

KERNEL multiply(GLOBAL int *c, GLOBAL const int *a, GLOBAL const int *b, int rows, int inner, int columns) {
	int column = ID(0), row = ID(1), sum = 0;
	if (column >= columns || row >= rows) return;
	for (int k = 0; k < inner; k++) sum += a[row * inner + k] * b[k * columns + column];
	c[row * columns + column] = sum;
}

KERNEL sum_groups(GLOBAL int *sums, GLOBAL const int *values, int n) {
	SHARED int partial[64];
	int me = LOCAL_ID(0), i = ID(0);
	partial[me] = i < n ? values[i] : 0;
	for (int stride = 32; stride > 0; stride /= 2) {
		BARRIER;
		if (me < stride) partial[me] += partial[me + stride];
	}
	if (me == 0) sums[GROUP_ID(0)] = partial[0];
}

typedef struct { signed char tag; float weight; int64 id; } record;

KERNEL scalars(GLOBAL int64 *out, signed char a, unsigned short b, int c, int64 d, float e, record r, GLOBAL const record *rs) {
	int64 all[] = {a, b, c, d, (int64)(e * 4), r.tag, (int64)(r.weight * 4), r.id, rs[1].tag, rs[1].id};
	for (int i = 0; i < 10; i++) out[i] = all[i];
}

KERNEL is_null(GLOBAL int *out, GLOBAL int *pointer) { out[0] = pointer == 0; }

KERNEL churn(GLOBAL unsigned *values, int rounds) {
	unsigned x = values[ID(0)];
	for (int i = 0; i < rounds; i++) x = (x ^ x >> 15) * 2654435761u + 1;
	values[ID(0)] = x;
}
`

func TestLaunchWithEachKindOfBuffer(t *testing.T) {
	const n = 1000
	x, y := sequence(n, func(i int) float32 { return float32(i) / 4 }), sequence(n, func(i int) float32 { return float32(-3 * i) })
	want := sequence(n, func(i int) float32 { return 2.5*x[i] + y[i] }) // Exact, with or without a fused multiply-add.
	onEveryDevice(t, func(t *testing.T, d target) {
		out := upload(t, d, make([]float32, n), compute.WriteOnly)
		launch(t, d.kernel(t, inBoth(kernels), "saxpy"), items(n), out, upload(t, d, x, compute.Constant), upload(t, d, y, compute.ZeroCopy), float32(2.5))
		assert.Equal(t, want, download(t, out))
	})
}

func TestLaunchOnZeroCopyMemory(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		add, shared := d.kernel(t, inBoth(kernels), "add"), upload(t, d, make([]int32, 256), compute.ZeroCopy)
		want := make([]int32, 256)
		for range 3 {
			view, err := shared.Map()
			require.NoError(t, err)
			require.Equal(t, want, view)
			for i := range view {
				view[i] += int32(i)
				want[i] += int32(i) + 7
			}
			_, err = add.Launch(items(256), shared, int32(7))
			require.ErrorIs(t, err, compute.ErrMapped)
			require.NoError(t, shared.Unmap())
			launch(t, add, items(256), shared, int32(7))
		}
	})
}

func TestLaunchSizesMeanTheSame(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		census := d.kernel(t, inBoth(kernels), "census")
		for _, test := range []struct {
			size compute.Range
			want []int32 // The global size, then the local size.
		}{
			{items(1000), []int32{1000, 1, 1, 250, 1, 1}},
			{items(1009), []int32{1009, 1, 1, 1, 1, 1}},
			{items(12, 10, 6), []int32{12, 10, 6, 12, 10, 2}},
			{compute.Range{Global: []int{1000}, Local: []int{64}}, []int32{1024, 1, 1, 64, 1, 1}},
			{compute.Range{Global: []int{33, 5}, Local: []int{16, 4}}, []int32{48, 8, 1, 16, 4, 1}},
			{compute.Range{Global: []int{8, 5, 7}, Local: []int{4, 3, 2}}, []int32{8, 6, 8, 4, 3, 2}},
		} {
			total := int(test.want[0] * test.want[1] * test.want[2])
			visits, sizes := upload(t, d, make([]int32, total+300), compute.Normal), upload(t, d, make([]int32, 6), compute.Normal)
			launch(t, census, test.size, visits, sizes)
			assert.Equal(t, test.want, download(t, sizes))
			assert.Equal(t, append(counting(total), make([]int32, 300)...), download(t, visits), "each item runs once, and no other")
		}
	})
}

func TestLaunchMultipliesMatrices(t *testing.T) {
	const rows, inner, columns = 37, 19, 53
	a, b := counting(rows*inner), sequence(inner*columns, func(i int) int32 { return int32(i%17 - 8) })
	want := sequence(rows*columns, func(i int) (sum int32) {
		for k := range inner {
			sum += a[i/columns*inner+k] * b[k*columns+i%columns]
		}
		return sum
	})
	onEveryDevice(t, func(t *testing.T, d target) {
		c := upload(t, d, make([]int32, rows*columns), compute.Normal)
		launch(t, d.kernel(t, inBoth(kernels), "multiply"), compute.Range{Global: []int{columns, rows}, Local: []int{8, 8}},
			c, upload(t, d, a, compute.Normal), upload(t, d, b, compute.Constant), int32(rows), int32(inner), int32(columns))
		assert.Equal(t, want, download(t, c))
	})
}

func TestLaunchGroupsShareMemory(t *testing.T) {
	values, want := counting(1000), make([]int32, 16)
	for i, value := range values {
		want[i/64] += value
	}
	onEveryDevice(t, func(t *testing.T, d target) {
		sums := upload(t, d, make([]int32, 16), compute.Normal)
		launch(t, d.kernel(t, inBoth(kernels), "sum_groups"), compute.Range{Global: []int{1000}, Local: []int{64}},
			sums, upload(t, d, values, compute.Normal), int32(1000))
		assert.Equal(t, want, download(t, sums))
	})
}

func TestLaunchScalars(t *testing.T) {
	type record struct {
		Tag    int8
		Weight float32
		ID     int64
	}
	onEveryDevice(t, func(t *testing.T, d target) {
		out, records := upload(t, d, make([]int64, 10), compute.Normal), upload(t, d, []record{{}, {Tag: 9, ID: 1 << 50}}, compute.Normal)
		launch(t, d.kernel(t, inBoth(kernels), "scalars"), items(1),
			out, int8(-5), uint16(65535), int32(math.MinInt32), int64(-1<<60), float32(1.25), record{-7, 0.75, 1 << 40}, records)
		assert.Equal(t, []int64{-5, 65535, math.MinInt32, -1 << 60, 5, -7, 3, 1 << 40, 9, 1 << 50}, download(t, out))
	})
}

func TestLaunchOfNothing(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		out, isNull := upload(t, d, []int32{-1}, compute.Normal), d.kernel(t, inBoth(kernels), "is_null")
		launch(t, isNull, items(0), out, out)
		launch(t, isNull, compute.Range{Global: []int{4, 0}, Local: []int{2, 2}}, out, out)
		assert.Equal(t, []int32{-1}, download(t, out))
		launch(t, isNull, items(1), out, out)
		assert.Equal(t, []int32{0}, download(t, out))
		launch(t, isNull, items(1), out, upload(t, d, []int32{}, compute.Normal))
		assert.Equal(t, []int32{1}, download(t, out))
	})
}

// A driver often gives a new buffer the handle of the one that was just closed.
func TestLaunchFollowsChangingArguments(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		first, second := d.kernel(t, inBoth(kernels), "add"), d.kernel(t, inBoth(kernels), "add")
		for round := range int32(20) {
			values, err := compute.Alloc[int32](d.Device, 256, compute.Normal)
			require.NoError(t, err)
			launch(t, first, items(256), values, int32(1))
			launch(t, second, items(256), values, 100*round)
			launch(t, first, items(256), values, int32(1))
			require.Equal(t, slices.Repeat([]int32{100*round + 2}, 256), download(t, values))
			require.NoError(t, values.Close())
		}
	})
}

func TestLaunchRefusesWrongCalls(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		add, values := d.kernel(t, inBoth(kernels), "add"), upload(t, d, make([]int32, 256), compute.Normal)
		closed, err := compute.Alloc[int32](d.Device, 256, compute.Normal)
		require.NoError(t, err)
		launch(t, add, items(256), closed, int32(1))
		require.NoError(t, closed.Close())

		for name, arguments := range map[string][]any{
			"none":                  {},
			"too few":               {values},
			"too many":              {values, int32(1), int32(1)},
			"a Go int":              {values, 1},
			"a short scalar":        {values, int16(1)},
			"a buffer for a scalar": {values, values},
			"a scalar for a buffer": {int32(1), int32(1)},
			"nil":                   {nil, int32(1)},
			"a nil buffer":          {(*compute.Buffer[int32])(nil), int32(1)},
			"a zero buffer":         {new(compute.Buffer[int32]), int32(1)},
			"a closed buffer":       {closed, int32(1)},
			"a wrapped buffer":      {&struct{ *compute.Buffer[int32] }{values}, int32(1)},
			"another's buffer":      {upload(t, open(t, d.config), make([]int32, 256), compute.Normal), int32(1)},
			"a slice":               {make([]int32, 256), int32(1)},
			"a pointer":             {values, new(int32)},
		} {
			_, err := add.Launch(items(256), arguments...)
			require.ErrorContains(t, err, "cannot launch add", name)
			require.True(t, errors.Is(err, compute.ErrArgument) != errors.Is(err, compute.ErrClosed), "%s: %v", name, err)
		}
		for _, size := range []compute.Range{
			{}, items(1, 1, 1, 1), items(-1), items(math.MaxInt), items(1<<30, 1<<30, 1<<30),
			{Global: []int{4}, Local: []int{2, 2}},
			{Global: []int{4}, Local: []int{0}},
			{Global: []int{4}, Local: []int{1 << 20}},
			{Global: []int{4, 4}, Local: []int{512, 512}},
			{Global: []int{1 << 40}, Local: []int{1}},
		} {
			_, err := add.Launch(size, values, int32(1))
			require.ErrorIs(t, err, compute.ErrArgument, size)
		}
		launch(t, add, items(256), values, int32(3))
		assert.Equal(t, slices.Repeat([]int32{3}, 256), download(t, values), "only the last launch ran")
	})
}

func TestLaunchProfiling(t *testing.T) {
	const few, many = 1, 100_000
	want := uint32(0)
	for range few + many {
		want = (want^want>>15)*2654435761 + 1
	}
	onEveryDevice(t, func(t *testing.T, plain target) {
		elapsed, err := plain.kernel(t, inBoth(kernels), "churn").Launch(items(4), upload(t, plain, make([]uint32, 4), compute.Normal), int32(few))
		require.NoError(t, err)
		assert.Zero(t, elapsed)

		config := plain.config
		config.Profile = true
		d := open(t, config)
		churn, values := d.kernel(t, inBoth(kernels), "churn"), upload(t, d, make([]uint32, 4), compute.Normal)
		launch(t, churn, items(4), values, int32(few))
		start := time.Now()
		elapsed, err = churn.Launch(items(4), values, int32(many))
		wall := time.Since(start)
		require.NoError(t, err)
		// These check the unit. Each round is four dependent steps, which no device does in half a nanosecond.
		assert.Greater(t, elapsed, many*time.Nanosecond/2)
		assert.Less(t, elapsed, 2*wall+20*time.Millisecond)
		assert.Equal(t, slices.Repeat([]uint32{want}, 4), download(t, values))
	})
}

func TestLaunchFromManyGoroutines(t *testing.T) {
	const goroutines, rounds, n = 64, 10, 256
	onEveryDevice(t, func(t *testing.T, d target) {
		add, total := d.kernel(t, inBoth(kernels), "add"), upload(t, d, make([]int32, n), compute.Normal)
		round := func(amount int32, kind compute.BufferKind) error {
			own, err := compute.Upload(d.Device, counting(n), kind)
			if err != nil {
				return err
			}
			_, errOwn := add.Launch(items(n), own, amount)
			_, errTotal := add.Launch(items(n), total, int32(1))
			got := make([]int32, n)
			if err := errors.Join(errOwn, errTotal, d.Wait(), own.Read(0, got), own.Close()); err != nil {
				return err
			}
			if !slices.Equal(got, sequence(n, func(i int) int32 { return int32(i+1) + amount })) {
				return fmt.Errorf("adding %d gave %v", amount, got)
			}
			return nil
		}
		together(t, goroutines, func(id int) (err error) {
			for i := 0; i < rounds && err == nil; i++ {
				err = round(int32(id*1000+i), everyKind()[i%2])
			}
			return err
		})
		assert.Equal(t, slices.Repeat([]int32{goroutines * rounds}, n), download(t, total))
		assert.EqualValues(t, 4*n, d.Usage().InUse)
	})
}

func TestLaunchAfterARefusalUsesTheNewArguments(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		add := d.kernel(t, inBoth(kernels), "add")
		first, second := upload(t, d, make([]int32, 256), compute.Normal), upload(t, d, make([]int32, 256), compute.Normal)
		for _, wrong := range []any{first, int16(1)} {
			launch(t, add, items(256), first, int32(1))
			_, err := add.Launch(items(256), second, wrong)
			require.ErrorIs(t, err, compute.ErrArgument)
			launch(t, add, items(256), second, int32(10))
		}
		assert.Equal(t, slices.Repeat([]int32{2}, 256), download(t, first))
		assert.Equal(t, slices.Repeat([]int32{20}, 256), download(t, second))
	})
}
