/* Launches. A kernel is emulated by the C function of its name; one that has none does nothing. */
typedef struct {
	unsigned grid[3], block[3], shared;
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
	if (!name && (count)) { current()->fault = CUDA_ERROR_ILLEGAL_ADDRESS; return; }

#define AT_MOST_THREADS(n) ((size_t)(n) < launch->threads ? (size_t)(n) : launch->threads)

static CUresult launch_kernel(CUfunction handle, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
		unsigned shared, CUstream stream, void **args, void **extra) {
	FIND(function, handle, FUNCTION);
	launch_info launch = {{gx, gy, gz}, {bx, by, bz}, shared, (size_t)gx * gy * gz * bx * by * bz, args};
	CHECK(launch.threads && gx <= INT32_MAX && gy <= 65535 && gz <= 65535);
	CHECK(bx <= 1024 && by <= 1024 && bz <= 64 && bx * by * bz <= 1024 && shared <= (unsigned)function->max_shared && !extra);
	for (int i = 0; i < function->parameters; i++) { /* Read each argument whole, as the driver does. */
		CHECK(args && args[i]);
		(void)((volatile char *)args[i])[function->parameter_sizes[i] - 1];
	}
	TRY(enqueue(stream));
	for (emulation *e = emulations; e; e = e->next)
		if (!strcmp(e->name, function->name)) { e->run(&launch); break; }
	return CUDA_SUCCESS;
}

EXPORT CUresult cuLaunchKernel(CUfunction handle, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
		unsigned shared, CUstream stream, void **args, void **extra) {
	CALL(IN_CONTEXT);
	return launch_kernel(handle, gx, gy, gz, bx, by, bz, shared, stream, args, extra);
}

/* Assembly calls this one, so it also checks the stack's alignment. CUDADOUBLE_FAIL knows it as cuLaunchKernel. */
EXPORT CUresult cuLaunchKernelEx(const CUlaunchConfig *c, CUfunction handle, void **args, void **extra) {
	CALL(IN_CONTEXT);
	if (!strcmp(settings.fail, "cuLaunchKernel")) TRY(settings.fail_code);
	CHECK(c && !c->attrs && !c->numAttrs && (uintptr_t)__builtin_frame_address(0) % 16 == 0);
	return launch_kernel(handle, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX, c->blockDimY, c->blockDimZ, c->sharedMemBytes, c->hStream, args, extra);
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
