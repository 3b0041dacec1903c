/* The loops of ../main.go in C, with the context made current once. Usage: launch kernels.ptx */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { COPY_SIZE = 256 << 20, STREAM = 10000, BURST = 200 };

#define CHECK(call) do { CUresult r = (call); if (r) fprintf(stderr, "%s: error %d\n", #call, r), exit(1); } while (0)

static CUfunction empty, four;
static CUdeviceptr a, b, c;
static unsigned char *host;

static CUresult launch_empty(int i) { (void)i; return cuLaunchKernel(empty, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL); }
static CUresult launch_four(int i) { return cuLaunchKernel(four, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&a, &b, &c, &i}, NULL); }
static CUresult to_device(int i) { (void)i; return cuMemcpyHtoD(a, host, COPY_SIZE); }
static CUresult to_host(int i) { (void)i; return cuMemcpyDtoH(host, a, COPY_SIZE); }

static double now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

static int ascending(const void *x, const void *y) { return (*(double *)x > *(double *)y) - (*(double *)x < *(double *)y); }

static double seconds(int samples, int steps, int time_the_wait, CUresult (*step)(int)) {
	double times[samples + 1];
	for (int sample = 0; sample <= samples; sample++) {
		double start = now();
		for (int i = 0; i < steps; i++) CHECK(step(i));
		times[sample] = now() - start;
		CHECK(cuCtxSynchronize());
		if (time_the_wait) times[sample] = now() - start;
	}
	qsort(times + 1, samples, sizeof *times, ascending);
	return times[1 + samples / 2] / steps;
}

int main(int argc, char **argv) {
	CUcontext context;
	CUmodule module;
	if (argc != 2) return fprintf(stderr, "usage: %s kernels.ptx\n", argv[0]), 2;
	CHECK(cuInit(0));
	CHECK(cuDevicePrimaryCtxRetain(&context, 0));
	CHECK(cuCtxSetCurrent(context));
	CHECK(cuModuleLoad(&module, argv[1]));
	CHECK(cuModuleGetFunction(&empty, module, "empty"));
	CHECK(cuModuleGetFunction(&four, module, "four"));
	CHECK(cuMemAlloc(&a, COPY_SIZE));
	CHECK(cuMemAlloc(&b, 4));
	CHECK(cuMemAlloc(&c, 4));
	CHECK(cuMemAllocHost((void **)&host, COPY_SIZE));
	for (unsigned i = 0; i < COPY_SIZE; i++) host[i] = i * 31;

	printf("launch-empty-ns %f\n", 1e9 * seconds(9, STREAM, 1, launch_empty));
	printf("launch-4-arguments-ns %f\n", 1e9 * seconds(9, STREAM, 1, launch_four));
	printf("burst-4-arguments-ns %f\n", 1e9 * seconds(201, BURST, 0, launch_four));
	printf("to-device-GB/s %f\n", COPY_SIZE / 1e9 / seconds(9, 1, 1, to_device));
	printf("to-host-GB/s %f\n", COPY_SIZE / 1e9 / seconds(9, 1, 1, to_host));
}
