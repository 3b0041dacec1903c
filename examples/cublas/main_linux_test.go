//go:build !nodlopen

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// standIn has cuBLAS's four functions. It is compiled into the double, so that it can queue work on a stream.
const standIn = `
static CUstream blas_stream;
typedef struct { int n; float alpha, beta, *a, *b, *c; } gemm;

static CUresult run_gemm(const void *details) {
	const gemm *g = details;
	for (int i = 0; i < g->n * g->n; i++) {
		float sum = 0;
		for (int k = 0; k < g->n; k++) sum += g->a[i % g->n + k * g->n] * g->b[k + i / g->n * g->n];
		g->c[i] = g->alpha * sum + g->beta * g->c[i];
	}
	return CUDA_SUCCESS;
}

EXPORT int cublasCreate_v2(void **handle) { CALL(IN_CONTEXT); ANSWER(handle, &blas_stream); }
EXPORT int cublasDestroy_v2(CUstream *handle) { CALL(IN_CONTEXT); return handle != &blas_stream; }
EXPORT int cublasSetStream_v2(CUstream *handle, CUstream stream) { CALL(IN_CONTEXT); ANSWER(handle, stream); }
EXPORT int cublasSgemm_v2(CUstream *handle, int ta, int tb, int m, int n, int k, float *alpha, float *a, int lda, float *b, int ldb,
		float *beta, float *c, int ldc) {
	CALL(IN_CONTEXT);
	CHECK(!ta && !tb && m == n && k == n && lda == n && ldb == n && ldc == n);
	return submit(*handle, run_gemm, &(gemm){n, *alpha, *beta, a, b, c}, sizeof(gemm));
}`

func printsTheProducts(t *testing.T) {
	file, stdout := must(os.Create(filepath.Join(t.TempDir(), "output"))), os.Stdout
	os.Stdout = file
	main()
	os.Stdout = stdout
	require.NoError(t, file.Close())
	assert.Equal(t, "[23 34 31 46]\n[230 340 310 460]\n", string(must(os.ReadFile(file.Name()))))
}

func TestOnDouble(t *testing.T) {
	if testenv.InChild() {
		printsTheProducts(t)
		return
	}
	dir := filepath.Dir(cudadouble.Options{Kernels: standIn}.Library(t))
	for _, name := range []string{"libcublas.so.13", "libcudart.so.13"} { // The second makes the directory an installation.
		require.NoError(t, os.Link(filepath.Join(dir, "libcuda.so.1"), filepath.Join(dir, name)))
	}
	testenv.RunInChild(t, "CUDA_HOME="+dir, "LD_LIBRARY_PATH="+dir, "PATH="+dir)
}

func TestOnGPU(t *testing.T) {
	cuda, err := driver.Open()
	if err == nil {
		err = cuda.Init()
	}
	if err != nil {
		t.Skipf("needs a GPU: %v", err)
	}
	printsTheProducts(t)
}
