/* The loops of ../main.go in C. It is a library so that C and its peer can take turns on one thread and in one
   context: two processes differ by more than the two languages do. Each function returns a CUresult. */
#include <cuda.h>
#include <time.h>

enum { COPY_SIZE = 256 << 20, STEP_KERNELS = 200, THREADS = 256 };

#define TRY(call) do { CUresult result = (call); if (result) return result; } while (0)

static CUcontext context;
static CUfunction empty, four, count;
static CUstream stream;
static CUmemoryPool pool;
static CUgraphExec graph;
static CUdeviceptr a, b, c;
static unsigned char *host;

/* Each temporary is larger than the last by growth bytes. */
static int step(int with_temporaries, size_t growth) {
	for (int i = 0; i < STEP_KERNELS; i++) {
		CUdeviceptr copy = c;
		if (with_temporaries) TRY(cuMemAllocFromPoolAsync(&copy, 4 * THREADS + i * growth, pool, stream));
		TRY(cuLaunchKernel(count, 1, 1, 1, THREADS, 1, 1, 0, stream, (void *[]){&b, &copy}, NULL));
		if (with_temporaries) TRY(cuMemFreeAsync(copy, stream));
	}
	return CUDA_SUCCESS;
}

static int set_up_steps(void) {
	CUmemPoolProps props = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
	CUgraph captured;
	TRY(cuMemPoolCreate(&pool, &props));
	TRY(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){-1}));
	TRY(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
	TRY(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
	TRY(step(0, 0));
	TRY(cuStreamEndCapture(stream, &captured));
	return cuGraphInstantiateWithFlags(&graph, captured, 0);
}

/* set_up works in the current context. */
int set_up(const char *ptx) {
	CUmodule module;
	TRY(cuCtxGetCurrent(&context));
	TRY(cuModuleLoadData(&module, ptx));
	TRY(cuModuleGetFunction(&empty, module, "empty"));
	TRY(cuModuleGetFunction(&four, module, "four"));
	TRY(cuModuleGetFunction(&count, module, "count"));
	TRY(cuMemAlloc(&a, COPY_SIZE));
	TRY(cuMemAlloc(&b, 4 * THREADS));
	TRY(cuMemAlloc(&c, 4 * THREADS));
	TRY(cuMemAllocHost((void **)&host, COPY_SIZE));
	for (unsigned i = 0; i < COPY_SIZE; i++) host[i] = i * 31;
	return set_up_steps();
}

/* The processor time that all threads of the process have used, in microseconds. */
long processor_time(void) { return clock() * (1000000.0 / CLOCKS_PER_SEC); }

#define LOOP(name, body) \
	int name(int steps) { \
		TRY(cuCtxPushCurrent(context)); \
		for (int i = 0; i < steps; i++) TRY(body); \
		TRY(cuCtxSynchronize()); \
		return cuCtxPopCurrent(&context); \
	}

LOOP(launch_empty, cuLaunchKernel(empty, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL))
LOOP(launch_four, cuLaunchKernel(four, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&a, &b, &c, &i}, NULL))
LOOP(launch_both, i % 2 ? cuLaunchKernel(four, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&a, &b, &c, &i}, NULL)
		: cuLaunchKernel(empty, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL))
LOOP(step_launches, step(0, 0) ?: cuStreamSynchronize(stream))
LOOP(step_graph, cuGraphLaunch(graph, stream) ?: cuStreamSynchronize(stream))
LOOP(step_pool, step(1, 0) ?: cuStreamSynchronize(stream))
LOOP(step_sizes, step(1, 1024) ?: cuStreamSynchronize(stream))
LOOP(to_device, cuMemcpyHtoD(a, host, COPY_SIZE))
LOOP(to_host, cuMemcpyDtoH(host, a, COPY_SIZE))
