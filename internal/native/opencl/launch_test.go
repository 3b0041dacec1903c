package opencl

import (
	"path/filepath"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// These two are defined against the header's declarations, and write down what they get.
const launchRecorder = `
#include <stdio.h>
#include <string.h>
char notes[1000];
#define NOTE(...) sprintf(notes + strlen(notes), __VA_ARGS__)
#define ALIGNED ((uintptr_t)__builtin_frame_address(0) % 16 == 0)

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
	NOTE("set %p %u %.*s;", kernel, index, (int)size, (char *)value);
	return !ALIGNED ? -1 : index == 13 ? CL_INVALID_ARG_SIZE : 0;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
		const size_t *global, const size_t *local, cl_uint count, const cl_event *list, cl_event *event) {
	NOTE("run %p %p", queue, kernel);
	for (int i = 0; i < dimensions; i++) NOTE(" %zu/%zu", global[i], local[i]);
	return !ALIGNED || offset || count || list || event ? -1 : dimensions ? 0 : CL_INVALID_WORK_DIMENSION;
}
`

func TestBothWaysToLaunchMakeTheSameCalls(t *testing.T) {
	source := includes(t, 120) + launchRecorder
	for method := range reflect.TypeFor[*functions]().Methods() {
		if name := method.Name; name != "SetKernelArg" && name != "EnqueueNDRangeKernel" {
			source += "void other" + name + `(void) __asm__("cl` + name + `"); void other` + name + "(void) {}\n"
		}
	}
	library := open(t, testenv.SharedLibrary(t, filepath.Join(t.TempDir(), "librecorder.so"), source))
	address, err := library.Symbol("notes")
	require.NoError(t, err)
	notes := (*byte)(ccall.Pointer(address))
	bound, err := bind(library)
	require.NoError(t, err)
	l := &Library{c: bound}

	for _, way := range []func(*Launch) error{l.Launch, func(launch *Launch) error { return l.launchInSteps(launch, nil) }} {
		launch := &Launch{Queue: 0xa00000001, Kernel: 0xb00000002, Global: [3]uint{1 << 40, 20, 30}, Local: [3]uint{4, 5, 6}}
		try := func(dimensions uint32, arguments ...Argument) []any {
			*notes, launch.Dimensions, launch.Arguments = 0, dimensions, arguments
			result := ""
			if err := way(launch); err != nil {
				result = err.Error()
			}
			return []any{ccall.GoString(notes), launch.Accepted, result}
		}
		assert.Equal(t, []any{"set 0xb00000002 2 abc;set 0xb00000002 7 z;run 0xa00000001 0xb00000002 1099511627776/4 20/5 30/6", 2, ""},
			try(3, Argument{2, []byte("abcd")[:3]}, Argument{7, []byte("z")}))
		assert.Equal(t, []any{"set 0xb00000002 1 a;set 0xb00000002 13 b;", 1, "clSetKernelArg: CL_INVALID_ARG_SIZE (-51)"},
			try(1, Argument{1, []byte("a")}, Argument{13, []byte("b")}, Argument{14, []byte("c")}))
		assert.Equal(t, []any{"run 0xa00000001 0xb00000002", 0, "clEnqueueNDRangeKernel: CL_INVALID_WORK_DIMENSION (-53)"}, try(0))
	}
}
