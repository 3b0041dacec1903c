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

func TestMain(m *testing.M) { testenv.MainWithOwnCache(m) }

const emulation = `
typedef struct { const float *matrix; size_t row_bytes; unsigned width, height; } tensor_map;

EXPORT CUresult cuTensorMapEncodeTiled(tensor_map *map, int type, unsigned rank, CUdeviceptr address, const uint64_t *size,
		const uint64_t *strides, const uint32_t *box, const uint32_t *steps, int interleave, int swizzle, int promotion, int fill) {
	CALL(IN_CONTEXT);
	CHECK(type == 7 && rank == 2 && steps[0] == 1 && steps[1] == 1 && !(interleave | swizzle | promotion | fill));
	CHECK(on_device(address, size[1] * strides[0]));
	*map = (tensor_map){(const float *)address, strides[0], box[0], box[1]};
	return CUDA_SUCCESS;
}

KERNEL(load_tile) {
	tensor_map map = ARG(tensor_map, 0);
	BUFFER(float, out, 3, map.width * map.height);
	for (unsigned y = 0; y < map.height; y++)
		memcpy(out + y * map.width, map.matrix + (ARG(int, 2) + y) * map.row_bytes / 4 + ARG(int, 1), 4 * map.width);
}`

func printsTheTile(t *testing.T) {
	file, stdout := must(os.Create(filepath.Join(t.TempDir(), "output"))), os.Stdout
	os.Stdout = file
	main()
	os.Stdout = stdout
	require.NoError(t, file.Close())
	assert.Equal(t, "[304 305 306 307 404 405 406 407]\n", string(must(os.ReadFile(file.Name()))))
}

func TestOnDouble(t *testing.T) {
	if !testenv.InChild() {
		double := cudadouble.Options{Kernels: emulation}.Library(t)
		testenv.RunInChild(t, "CUDA_HOME="+testenv.Conda(t, "13.0"), "LD_LIBRARY_PATH="+filepath.Dir(double))
		return
	}
	printsTheTile(t)
}

func TestOnGPU(t *testing.T) {
	var major int
	cuda, err := driver.Open()
	if err == nil {
		device, _ := cuda.Device(0)
		major, err = device.Attribute(driver.AttrComputeCapabilityMajor)
	}
	if major < 9 {
		t.Skipf("needs a GPU of compute capability 9.0: %v", err)
	}
	printsTheTile(t)
}
