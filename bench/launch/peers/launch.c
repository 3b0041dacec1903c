/* The loops of ../main.go in C. It is a library so that C and its rival can take turns on one thread and in one
   context: two processes differ by more than the two languages do. Each function returns a CUresult. */
#include <cuda.h>

enum { COPY_SIZE = 256 << 20 };

#define TRY(call) do { CUresult result = (call); if (result) return result; } while (0)

static CUcontext context;
static CUfunction empty, four;
static CUdeviceptr a, b, c;
static unsigned char *host;

/* set_up works in the current context. */
int set_up(const char *ptx) {
	CUmodule module;
	TRY(cuCtxGetCurrent(&context));
	TRY(cuModuleLoadData(&module, ptx));
	TRY(cuModuleGetFunction(&empty, module, "empty"));
	TRY(cuModuleGetFunction(&four, module, "four"));
	TRY(cuMemAlloc(&a, COPY_SIZE));
	TRY(cuMemAlloc(&b, 4));
	TRY(cuMemAlloc(&c, 4));
	TRY(cuMemAllocHost((void **)&host, COPY_SIZE));
	for (unsigned i = 0; i < COPY_SIZE; i++) host[i] = i * 31;
	return CUDA_SUCCESS;
}

#define LOOP(name, step) \
	int name(int steps) { \
		TRY(cuCtxPushCurrent(context)); \
		for (int i = 0; i < steps; i++) TRY(step); \
		TRY(cuCtxSynchronize()); \
		return cuCtxPopCurrent(&context); \
	}

LOOP(launch_empty, cuLaunchKernel(empty, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL))
LOOP(launch_four, cuLaunchKernel(four, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&a, &b, &c, &i}, NULL))
LOOP(launch_both, i % 2 ? cuLaunchKernel(four, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&a, &b, &c, &i}, NULL)
		: cuLaunchKernel(empty, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL))
LOOP(to_device, cuMemcpyHtoD(a, host, COPY_SIZE))
LOOP(to_host, cuMemcpyDtoH(host, a, COPY_SIZE))
