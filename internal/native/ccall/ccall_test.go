package ccall_test

import (
	"path/filepath"
	"reflect"
	"strconv"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

const source = `
#include <stdarg.h>
long none(void) { return 42; }
long hex(long count, ...) { /* Its other arguments, as the digits of a number. */
	va_list rest;
	long number = 0;
	for (va_start(rest, count); --count;) number = 16 * number + va_arg(rest, long);
	return number;
}
const char *second(const char **texts) { return texts[1]; }
`

func open(t *testing.T) (*ccall.Table, string) {
	t.Helper()
	library, err := dlinfo.Open(testenv.SharedLibrary(t, filepath.Join(t.TempDir(), "libcalls.so"), source))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, library.Close()) })
	return ccall.NewTable(library), library.File()
}

func TestEachArityPassesItsArgumentsInOrder(t *testing.T) {
	table, _ := open(t)
	got, err := table.Func("none").Call0()
	require.NoError(t, err)
	assert.EqualValues(t, 42, got)
	for _, count := range []int{1, 2, 3, 4, 5, 6, 7, 9, 10, 11} {
		args, want := []reflect.Value{reflect.ValueOf(uintptr(count))}, uint64(0)
		for digit := 1; digit < count; digit++ {
			args, want = append(args, reflect.ValueOf(uintptr(digit))), 16*want+uint64(digit)
		}
		results := reflect.ValueOf(table.Func("hex")).MethodByName("Call" + strconv.Itoa(count)).Call(args)
		assert.Equal(t, want, results[0].Uint(), count)
	}
	got, err = table.Func("hex").CallN([]uintptr{ccall.MaxArguments, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14})
	require.NoError(t, err)
	assert.EqualValues(t, uint64(0x123456789abcde), got)
}

func TestCallsDoNotAllocate(t *testing.T) {
	table, _ := open(t)
	// The mean is rounded down, which forgives what a sync.Pool drops under the race detector.
	assert.Zero(t, testing.AllocsPerRun(1000, func() { _, _ = table.Func("hex").Call3(3, 1, 2) }))
}

func TestAMissingSymbolFailsOnlyItsOwnCall(t *testing.T) {
	table, file := open(t)
	_, err := table.Func("absent").Call1(0)
	require.ErrorIs(t, err, dlinfo.ErrNoSymbol)
	require.ErrorContains(t, err, "absent in "+file)
	_, err = table.Func("none").Call0()
	require.NoError(t, err)
}

func TestStrings(t *testing.T) {
	table, _ := open(t)
	texts, err := ccall.CStrings([]string{"", "zwölf"})
	require.NoError(t, err)
	got, err := table.Func("second").Call1(uintptr(unsafe.Pointer(unsafe.SliceData(texts))))
	require.NoError(t, err)
	assert.Equal(t, uintptr(unsafe.Pointer(texts[1])), got)
	assert.Equal(t, "zwölf", ccall.GoString(texts[1]))
	assert.Empty(t, ccall.GoString(nil))
	assert.Equal(t, "ab", ccall.BufferString([]byte("ab\x00c")))
	_, err = ccall.CStrings([]string{"a\x00b"})
	require.ErrorContains(t, err, "NUL byte at offset 1")
}
