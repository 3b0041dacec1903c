package plain_test

import (
	"reflect"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/native/plain"
)

func TestCheck(t *testing.T) {
	type particle struct {
		Position [3]float32
		Inner    struct{ Alive bool }
	}
	for range 2 { // The second answer comes from the cache.
		for _, value := range []any{true, 1, uintptr(1), 1.5, 2i, time.Second, [2][2]int8{}, particle{}} {
			require.NoError(t, plain.Check(reflect.TypeOf(value)))
		}
		for _, value := range []any{
			"", new(int), []int{}, map[int]int{}, make(chan int), t.Name, unsafe.Pointer(nil), [1]any{}, time.Time{},
			[2]struct{ Inner struct{ Name string } }{},
		} {
			require.ErrorContains(t, plain.Check(reflect.TypeOf(value)), "holds Go pointers")
		}
	}
	require.Error(t, plain.Check(nil))
	require.ErrorContains(t, plain.Check(reflect.TypeFor[[0]int]()), "no size")
	size, err := plain.Size[particle]()
	require.NoError(t, err)
	assert.Equal(t, 16, size)
	assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = plain.Size[particle]() }))
}

func TestBytesSharesTheMemory(t *testing.T) {
	values := []uint16{0x0101, 0}
	assert.Equal(t, []byte{1, 1, 0, 0}, plain.Bytes(values))
	copy(plain.Bytes(values)[2:], []byte{2, 2})
	assert.Equal(t, []uint16{0x0101, 0x0202}, values)
}
