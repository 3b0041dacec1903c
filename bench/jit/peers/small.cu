extern "C" __global__ void kernel(float *x, float *sum) {
	float value = x[threadIdx.x] * NUMBER;
	atomicAdd(sum, fmaxf(value, 0.0f));
}
