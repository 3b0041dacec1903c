// Tma calls a driver function that package driver does not bind: it encodes a descriptor for the Tensor Memory
// Accelerator, with which a kernel then loads one tile of a matrix. It needs compute capability 9.0 and CUDA 12.
package main

import (
	"fmt"
	"log"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/nvrtc"
)

const source = `
struct alignas(64) TensorMap { char opaque[128]; };

extern "C" __global__ void load_tile(const __grid_constant__ TensorMap map, int x, int y, float *out) {
	__shared__ alignas(128) float tile[8];
	__shared__ unsigned long long barrier;
	unsigned to = __cvta_generic_to_shared(tile), done = __cvta_generic_to_shared(&barrier);
	asm volatile(R"({
		.reg .pred arrived;
		mbarrier.init.shared.b64 [%1], 1;
		fence.proxy.async;
		mbarrier.arrive.expect_tx.shared.b64 _, [%1], %5;
		cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2, {%3, %4}], [%1];
	wait:
		mbarrier.try_wait.parity.shared.b64 arrived, [%1], 0;
		@!arrived bra wait;
	})" :: "r"(to), "r"(done), "l"(&map), "r"(x), "r"(y), "n"(sizeof tile) : "memory");
	for (int i = 0; i < 8; i++) out[i] = tile[i];
}`

// tensorMap is a CUtensorMap.
type tensorMap [128]byte

// From cuda.h.
const (
	dataTypeFloat32 = 7 // CU_TENSOR_MAP_DATA_TYPE_FLOAT32
	none            = 0 // CU_TENSOR_MAP_INTERLEAVE_NONE, and the same for the other three options.
)

func main() {
	cuda := must(driver.Open())
	device := must(cuda.Device(0))
	context := must(device.PrimaryContext())

	const width, height = 16, 16
	values := make([]float32, width*height)
	for i := range values {
		values[i] = float32(i/width*100 + i%width)
	}
	matrix, tile := must(driver.Upload(context, values)), must(driver.Alloc[float32](context, 8))

	// The descriptor must be aligned to 64 bytes, which Go does not promise for its own memory.
	descriptor := must(driver.AllocHost[tensorMap](context, 1))
	size, rowBytes, box, steps := []uint64{width, height}, []uint64{4 * width}, []uint32{4, 2}, []uint32{1, 1}
	check(context.Call("cuTensorMapEncodeTiled", descriptor, dataTypeFloat32, len(size), matrix, size, rowBytes, box, steps, none, none, none, none))

	program := must(must(nvrtc.Open()).Compile(source, nvrtc.Options{Device: device}))
	load := must(must(context.LoadModule(program.Image())).Function("load_tile"))
	one := driver.Dim{X: 1}
	check(load.Launch(driver.LaunchConfig{Grid: one, Block: one}, descriptor.Slice()[0], int32(4), int32(3), tile))
	fmt.Println(must(tile.Download())) // [304 305 306 307 404 405 406 407]
	check(cuda.Close())
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
