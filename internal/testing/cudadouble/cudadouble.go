// Package cudadouble builds a test double of the CUDA driver's library, from the C source in c/.
//
// The double backs device memory with host memory, and checks the arguments of every call: a call fails if no
// context is current on its thread, if a handle is stale or another context's, or if a range leaves its
// allocation. It does all work at once, but a stream or an event answers its first query with "not ready".
// Work on a capturing stream is kept for the graph. A free fails unless the context's work has been waited for.
//
// It imitates three faults of NVIDIA's driver 580:
//
//   - An allocation that fails for lack of memory leaves all the device's free memory reserved by the pool.
//   - The memory that a graph allocates stays reserved until cuDeviceGraphMemTrim. After a graph launch that failed for
//     lack of memory, even that call does not release it.
//   - The real driver can crash on a call that is forbidden during a stream capture. The double fails such a call
//     instead, and counts it: see [Probe.Overlaps].
//
// # Settings
//
// The double reads these variables when it is loaded. Each call of [Library] returns a separate copy of the file, so two
// doubles in one process share no settings or other state.
//
//	CUDADOUBLE_VERSION       What cuDriverGetVersion gives; 13000 by default. Newer PTX gets code 222.
//	                         Below 12040, cuFuncGetParamInfo is not supported.
//	CUDADOUBLE_INIT          A code for cuInit to return; or "hang"; or "crash", for a SIGSEGV.
//	CUDADOUBLE_DEVICES       The number of devices; 1 by default. With 0, cuInit returns 100.
//	CUDADOUBLE_CAPABILITY    Their compute capability; "9.0" by default. A cubin for another gets code 209.
//	CUDADOUBLE_WRONG_RESULT  With 1, cudaenv_proof gets its last element wrong.
//	CUDADOUBLE_FAIL          "SYMBOL:CODE", such as "cuMemAlloc_v2:2": that function always fails so.
//	CUDA_VISIBLE_DEVICES     If set and empty, or negative, it hides every device.
//
// Device n is called "Test Double n", and has 4 multiprocessors and 1 GiB.
//
// # Kernels
//
// It loads real PTX and cubins, and knows their kernels' parameters and their variables, but runs no device code.
// A kernel does nothing unless it is emulated by name. These are, with one thread for each element:
//
//	cudaenv_proof(unsigned *out, unsigned n)           out[i] = i*i + 1
//	vector_add(float *sum, float *a, float *b, int n)  sum[i] = a[i] + b[i]
//
// A pointer that leaves its allocation is a fault: the next call that waits returns 700, as do all after it.
// [Options] adds kernels, written as those at the end of c/launch.c are.
package cudadouble

import (
	"embed"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

//go:embed c/*.c
var sources embed.FS

// Options change a build of the double.
type Options struct {
	Kernels string   // More C source: KERNEL(name) { ... }.
	Without []string // Symbols to leave out, as an old driver would.
}

// Library builds the usual double for Linux, and returns its file: libcuda.so.1, alone in a new directory.
func Library(tb testing.TB) string {
	tb.Helper()
	return Options{}.Library(tb)
}

// Library builds the double for Linux, and returns its file: libcuda.so.1, alone in a new directory.
func (o Options) Library(tb testing.TB) string {
	tb.Helper()
	return o.build(tb, "libcuda.so.1", testenv.SharedLibrary)
}

// DLL builds the double for Windows, and returns its file: nvcuda.dll, alone in a new directory.
func (o Options) DLL(tb testing.TB) string {
	tb.Helper()
	return o.build(tb, "nvcuda.dll", testenv.DLL)
}

// Source returns the double as one C file.
func (o Options) Source(tb testing.TB) string {
	tb.Helper()
	var source strings.Builder
	for _, symbol := range o.Without {
		source.WriteString("#define " + symbol + " without_" + symbol + "\n")
	}
	for _, part := range strings.Fields("types core device context memory copy module launch graph graphics") {
		text, err := sources.ReadFile("c/" + part + ".c")
		if err != nil {
			tb.Fatal(err)
		}
		source.WriteString("#line 1 \"" + part + ".c\"\n" + string(text))
	}
	return source.String() + "#line 1 \"kernels\"\n" + o.Kernels
}

// build compiles each variant once for all packages. Each caller gets a copy, because the loader takes two links to one
// file for the same library, and they would share its state.
func (o Options) build(tb testing.TB, name string, compile func(testing.TB, string, string, ...string) string) string {
	tb.Helper()
	source := o.Source(tb)
	shared := testenv.Shared(tb, name+source, func(shared string) {
		if _, err := os.Stat(shared); err == nil {
			return
		}
		compiled := compile(tb, filepath.Join(tb.TempDir(), name), source, "-Wall", "-Werror", "-static-libgcc")
		require.NoError(tb, os.Rename(compiled, shared))
	})
	content, err := os.ReadFile(shared)
	require.NoError(tb, err)
	file := filepath.Join(tb.TempDir(), name)
	require.NoError(tb, os.WriteFile(file, content, 0o755))
	return file
}
