#include <cub/block/block_reduce.cuh>

extern "C" __global__ void kernel(float *x, float *sum) {
	using Reduce = cub::BlockReduce<float, 256>;
	__shared__ Reduce::TempStorage storage;
	float total = Reduce(storage).Sum(x[threadIdx.x] * NUMBER);
	if (threadIdx.x == 0) *sum += total;
}
