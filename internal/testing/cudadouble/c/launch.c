/* Launches. A kernel is emulated by the C function of its name; one that has none does nothing. */
typedef struct {
	unsigned grid[3], block[3], shared, cluster[3], cooperative;
	size_t threads; /* In the whole grid. */
	void **args;
} launch_info;

typedef struct emulation { const char *name; void (*run)(const launch_info *); struct emulation *next; } emulation;
static emulation *emulations;

#define KERNEL(name) \
	static void emulate_##name(const launch_info *launch); \
	__attribute__((constructor)) static void register_##name(void) { \
		static emulation e = {#name, emulate_##name}; \
		e.next = emulations, emulations = &e; \
	} \
	static void emulate_##name(const launch_info *launch)

#define ARG(type, index) (*(type *)launch->args[index])

/* BUFFER declares a pointer argument, and ends the kernel with a fault unless it leads to count elements. */
#define BUFFER(type, name, index, count) \
	type *name = (type *)on_device(ARG(CUdeviceptr, index), (count) * sizeof(type)); \
	if (!name && (count) != 0) { current()->fault = CUDA_ERROR_ILLEGAL_ADDRESS; return; }

#define AT_MOST_THREADS(n) ((size_t)(n) < launch->threads ? (size_t)(n) : launch->threads)

/* A multiprocessor holds 2,048 threads, 32 blocks and 228 KiB of shared memory. */
static int active_blocks(const object *function, int threads, size_t shared) {
	if (threads > 1024 || shared > (size_t)function->max_shared) return 0;
	int by_threads = 2048 / threads < 32 ? 2048 / threads : 32, by_memory = (228 << 10) / (shared + 1024);
	return by_threads < by_memory ? by_threads : by_memory;
}

EXPORT CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle, int threads, size_t shared) {
	CALL(IN_CONTEXT);
	FIND(function, handle, FUNCTION);
	CHECK(threads > 0);
	ANSWER(blocks, active_blocks(function, threads, shared));
}

EXPORT CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *threads, CUfunction handle, CUoccupancyB2DSize callback, size_t shared, int limit) {
	CALL(IN_CONTEXT);
	FIND(function, handle, FUNCTION);
	CHECK(grid && !callback && !limit);
	*grid = active_blocks(function, 1024, shared) * attribute_value(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
	ANSWER(threads, *grid ? 1024 : 0);
}

typedef struct { CUfunction function; launch_info launch; uint64_t values[512]; } launch_details;

static CUresult run_kernel(const void *details) {
	launch_details d = *(const launch_details *)details;
	FIND(function, d.function, FUNCTION);
	void *args[MAX_PARAMETERS];
	for (int i = 0, at = 0; i < function->parameters; at += (function->parameter_sizes[i++] + 7) / 8) args[i] = &d.values[at];
	d.launch.args = args;
	for (emulation *e = emulations; e; e = e->next)
		if (!strcmp(e->name, function->name)) { e->run(&d.launch); break; }
	return CUDA_SUCCESS;
}

static CUresult launch_kernel(CUfunction handle, launch_info l, CUstream stream, void **args, void **extra) {
	FIND(function, handle, FUNCTION);
	size_t blocks = (size_t)l.grid[0] * l.grid[1] * l.grid[2], threads = (size_t)l.block[0] * l.block[1] * l.block[2];
	l.threads = blocks * threads;
	CHECK(l.threads && l.grid[0] <= INT32_MAX && l.grid[1] <= 65535 && l.grid[2] <= 65535);
	CHECK(l.block[0] <= 1024 && l.block[1] <= 1024 && l.block[2] <= 64 && threads <= 1024 && l.shared <= (unsigned)function->max_shared && !extra);
	size_t resident = active_blocks(function, threads, l.shared) * attribute_value(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
	REQUIRE(!l.cooperative || blocks <= resident, COOPERATIVE_LAUNCH_TOO_LARGE);
	for (int i = 0; i < 3 && l.cluster[0]; i++)
		REQUIRE(settings.major >= 9 && l.cluster[i] && l.grid[i] % l.cluster[i] == 0 && l.cluster[0] * l.cluster[1] * l.cluster[2] <= 8, INVALID_CLUSTER_SIZE);
	launch_details details = {handle, l};
	for (int i = 0, at = 0; i < function->parameters; at += (function->parameter_sizes[i++] + 7) / 8) {
		CHECK(args && args[i] && 8 * at + function->parameter_sizes[i] <= sizeof details.values);
		memcpy(&details.values[at], args[i], function->parameter_sizes[i]);
	}
	return submit(stream, run_kernel, &details, sizeof details);
}

EXPORT CUresult cuLaunchKernel(CUfunction handle, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
		unsigned shared, CUstream stream, void **args, void **extra) {
	CALL(IN_CONTEXT);
	return launch_kernel(handle, (launch_info){{gx, gy, gz}, {bx, by, bz}, shared}, stream, args, extra);
}

/* Assembly calls this one, so it also checks the stack's alignment. CUDADOUBLE_FAIL knows it as cuLaunchKernel. */
EXPORT CUresult cuLaunchKernelEx(const CUlaunchConfig *c, CUfunction handle, void **args, void **extra) {
	CALL(IN_CONTEXT);
	if (!strcmp(settings.fail, "cuLaunchKernel")) TRY(settings.fail_code);
	CHECK(c && !c->attrs == !c->numAttrs && (uintptr_t)__builtin_frame_address(0) % 16 == 0);
	launch_info launch = {{c->gridDimX, c->gridDimY, c->gridDimZ}, {c->blockDimX, c->blockDimY, c->blockDimZ}, c->sharedMemBytes};
	for (const CUlaunchAttribute *a = c->attrs; a < c->attrs + c->numAttrs; a++)
		if (a->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) launch.cooperative = a->value.cooperative;
		else if (a->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) memcpy(launch.cluster, &a->value.clusterDim, sizeof launch.cluster);
		else return CUDA_ERROR_INVALID_VALUE;
	return launch_kernel(handle, launch, c->hStream, args, extra);
}

KERNEL(cudaenv_proof) {
	size_t n = AT_MOST_THREADS(ARG(unsigned, 1));
	BUFFER(unsigned, out, 0, n);
	for (unsigned i = 0; i < n; i++) out[i] = i * i + 1;
	if (settings.wrong && n) out[n - 1]++;
}

KERNEL(vector_add) {
	size_t n = AT_MOST_THREADS(ARG(int, 3));
	BUFFER(float, sum, 0, n);
	BUFFER(float, a, 1, n);
	BUFFER(float, b, 2, n);
	for (size_t i = 0; i < n; i++) sum[i] = a[i] + b[i];
}
