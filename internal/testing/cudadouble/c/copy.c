/* Copies. Each end must be of the kind that the call names, and must hold the whole range. Unlike the real
   driver, an asynchronous copy refuses host memory that is not pinned: Go's memory must never reach one. */
static char *on_host(const void *host, size_t size) {
	uintptr_t address = (uintptr_t)host;
	if (holder(address, 1, DEVICE_MEMORY)) return NULL;
	return !holder(address, 1, HOST_MEMORY) || holder(address, size, HOST_MEMORY) ? (char *)host : NULL;
}

static char *pinned(const void *host, size_t size) { return holder((uintptr_t)host, size, HOST_MEMORY) ? (char *)host : NULL; }

static char *unified(CUdeviceptr address, size_t size) {
	return holder(address, size, DEVICE_MEMORY) ? (char *)(uintptr_t)address : pinned((void *)(uintptr_t)address, size);
}

static char *in_rows(CUarray handle, size_t x, size_t y, size_t width, size_t height, size_t *pitch) {
	object *array = find(handle, ARRAY);
	if (!array) return NULL;
	size_t texel = texel_size(&array->shape);
	*pitch = texel * array->shape.Width;
	size_t rows = array->size / *pitch;
	int fits = x <= *pitch && width <= *pitch - x && y <= rows && height <= rows - y;
	return fits && x % texel == 0 && width % texel == 0 ? array->bytes + y * *pitch + x : NULL;
}

static char *in_array(CUarray handle, size_t offset, size_t size) {
	size_t pitch;
	return in_rows(handle, offset, 0, size, 1, &pitch);
}

static CUresult copy_now(char *dst, const char *src, size_t size) {
	CHECK(dst && src);
	TRY(check_captures(1));
	TRY(await());
	memmove(dst, src, size);
	return CUDA_SUCCESS;
}

typedef struct { char *dst; const char *src; size_t size; } copy_details;

static int is_allocated(const char *bytes, size_t size) { return unified((uintptr_t)bytes, size) || holder((uintptr_t)bytes, size, ARRAY); }

static CUresult run_copy(const void *details) {
	const copy_details *d = details;
	CHECK(is_allocated(d->dst, d->size) && is_allocated(d->src, d->size));
	memmove(d->dst, d->src, d->size);
	return CUDA_SUCCESS;
}

static CUresult copy_later(char *dst, const char *src, size_t size, CUstream stream) {
	CHECK(dst && src);
	return submit(stream, run_copy, &(copy_details){dst, src, size}, sizeof(copy_details));
}

#define NOW(dst, src) CALL(IN_CONTEXT); return copy_now(dst, src, n)
#define LATER(dst, src) CALL(IN_CONTEXT); return copy_later(dst, src, n, stream)

EXPORT CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t n) { NOW(unified(dst, n), unified(src, n)); }
EXPORT CUresult cuMemcpyHtoD_v2(CUdeviceptr dst, const void *src, size_t n) { NOW(on_device(dst, n), on_host(src, n)); }
EXPORT CUresult cuMemcpyDtoH_v2(void *dst, CUdeviceptr src, size_t n) { NOW(on_host(dst, n), on_device(src, n)); }
EXPORT CUresult cuMemcpyDtoD_v2(CUdeviceptr dst, CUdeviceptr src, size_t n) { NOW(on_device(dst, n), on_device(src, n)); }
EXPORT CUresult cuMemcpyAtoA_v2(CUarray dst, size_t to, CUarray src, size_t from, size_t n) { NOW(in_array(dst, to, n), in_array(src, from, n)); }
EXPORT CUresult cuMemcpyAtoD_v2(CUdeviceptr dst, CUarray src, size_t from, size_t n) { NOW(on_device(dst, n), in_array(src, from, n)); }
EXPORT CUresult cuMemcpyDtoA_v2(CUarray dst, size_t to, CUdeviceptr src, size_t n) { NOW(in_array(dst, to, n), on_device(src, n)); }
EXPORT CUresult cuMemcpyAtoH_v2(void *dst, CUarray src, size_t from, size_t n) { NOW(on_host(dst, n), in_array(src, from, n)); }
EXPORT CUresult cuMemcpyHtoA_v2(CUarray dst, size_t to, const void *src, size_t n) { NOW(in_array(dst, to, n), on_host(src, n)); }
EXPORT CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t n, CUstream stream) { LATER(unified(dst, n), unified(src, n)); }
EXPORT CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr dst, const void *src, size_t n, CUstream stream) { LATER(on_device(dst, n), pinned(src, n)); }
EXPORT CUresult cuMemcpyDtoHAsync_v2(void *dst, CUdeviceptr src, size_t n, CUstream stream) { LATER(pinned(dst, n), on_device(src, n)); }
EXPORT CUresult cuMemcpyAtoHAsync_v2(void *dst, CUarray src, size_t from, size_t n, CUstream stream) { LATER(pinned(dst, n), in_array(src, from, n)); }
EXPORT CUresult cuMemcpyHtoAAsync_v2(CUarray dst, size_t to, const void *src, size_t n, CUstream stream) { LATER(in_array(dst, to, n), pinned(src, n)); }

typedef char *host_check(const void *, size_t);

static char *corner(const CUDA_MEMCPY2D *c, host_check *check, CUmemorytype type, const void *host, CUdeviceptr device, CUarray array, size_t x, size_t y, size_t *pitch) {
	if (type == CU_MEMORYTYPE_ARRAY) return in_rows(array, x, y, c->WidthInBytes, c->Height, pitch);
	if (*pitch < x + c->WidthInBytes) return NULL;
	size_t start = y * *pitch + x, size = (c->Height - 1) * *pitch + c->WidthInBytes;
	if (type == CU_MEMORYTYPE_DEVICE) return unified(device + start, size);
	return type == CU_MEMORYTYPE_HOST && host ? check((const char *)host + start, size) : NULL;
}

static CUresult copy_rows(const CUDA_MEMCPY2D *c, host_check *check) {
	CHECK(c && c->WidthInBytes && c->Height);
	size_t dst_pitch = c->dstPitch, src_pitch = c->srcPitch;
	char *dst = corner(c, check, c->dstMemoryType, c->dstHost, c->dstDevice, c->dstArray, c->dstXInBytes, c->dstY, &dst_pitch);
	char *src = corner(c, check, c->srcMemoryType, c->srcHost, c->srcDevice, c->srcArray, c->srcXInBytes, c->srcY, &src_pitch);
	CHECK(dst && src);
	for (size_t y = 0; y < c->Height; y++) memmove(dst + y * dst_pitch, src + y * src_pitch, c->WidthInBytes);
	return CUDA_SUCCESS;
}

/* The real driver may refuse, within a device, a pitch that cuMemAllocPitch did not choose. This one does. */
EXPORT CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *c) {
	CALL(IN_CONTEXT);
	CHECK(c);
	if (c->dstMemoryType != CU_MEMORYTYPE_HOST && c->srcMemoryType != CU_MEMORYTYPE_HOST)
		CHECK(c->dstPitch % PITCH_ALIGNMENT == 0 && c->srcPitch % PITCH_ALIGNMENT == 0);
	TRY(check_captures(1));
	TRY(await());
	return copy_rows(c, on_host);
}

EXPORT CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *c) { CALL(IN_CONTEXT); TRY(check_captures(1)); TRY(await()); return copy_rows(c, on_host); }

static CUresult run_rows(const void *details) { return copy_rows(details, pinned); }

EXPORT CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *c, CUstream stream) { CALL(IN_CONTEXT); CHECK(c); return submit(stream, run_rows, c, sizeof *c); }
