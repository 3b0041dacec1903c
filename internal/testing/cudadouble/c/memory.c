/* Allocations and memset. New memory is filled with junk, so that no test passes on zeros by luck. */
enum { PITCH_ALIGNMENT = 512 };
enum { MAX_JUNK = 4 << 20 }; /* Filling all of a large allocation would make tests slow. */

/* What each device keeps for the temporaries of graphs. */
static struct { size_t reserved; int is_lost; } graph_memory[MAX_DEVICES];

static size_t free_memory(void) {
	size_t used = graph_memory[current()->device].reserved;
	for (object *o = objects; o; o = o->next) {
		if (o->kind == HOST_MEMORY || o->context->device != current()->device || o->is_temporary) continue;
		used += o->kind == POOL ? o->reserved : o->pool ? 0 : o->size;
	}
	return used < total_memory ? total_memory - used : 0;
}

static CUresult allocate_unchecked(object **made, kind kind, object *owner, size_t size) {
	CHECK(size > 0);
	char *bytes = malloc(size);
	REQUIRE(bytes, OUT_OF_MEMORY);
	*made = create(kind, owner);
	(*made)->bytes = memset(bytes, 0xa5, size < MAX_JUNK ? size : MAX_JUNK), (*made)->size = size;
	return CUDA_SUCCESS;
}

static CUresult allocate(object **made, kind kind, object *owner, size_t size) {
	REQUIRE(size <= free_memory(), OUT_OF_MEMORY);
	return allocate_unchecked(made, kind, owner, size);
}

static CUresult release(uintptr_t address, kind kind) {
	object *o = holder(address, 1, kind);
	CHECK(o && (uintptr_t)o->bytes == address);
	REQUIRE(waited_for == current() || !context_is_busy(), NOT_READY); /* cuda.h does not promise that a free waits. */
	return destroy_handle(o, kind);
}

EXPORT CUresult cuMemGetInfo_v2(size_t *free, size_t *total) {
	CALL(IN_CONTEXT);
	CHECK(free && total);
	*free = free_memory(), *total = total_memory;
	return CUDA_SUCCESS;
}

EXPORT CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
	CALL(IN_CONTEXT);
	object *o;
	CHECK(address);
	TRY(allocate(&o, DEVICE_MEMORY, NULL, size));
	ANSWER(address, (uintptr_t)o->bytes);
}

EXPORT CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned access) {
	CALL(IN_CONTEXT);
	object *o;
	CHECK(address && pitch && (access == 4 || access == 8 || access == 16));
	REQUIRE(width <= total_memory && height <= total_memory, OUT_OF_MEMORY);
	*pitch = (width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
	TRY(allocate(&o, DEVICE_MEMORY, NULL, *pitch * height));
	ANSWER(address, (uintptr_t)o->bytes);
}

EXPORT CUresult cuMemHostAlloc(void **host, size_t size, unsigned flags) {
	CALL(IN_CONTEXT);
	object *o;
	CHECK(host && flags <= 7);
	TRY(allocate(&o, HOST_MEMORY, NULL, size));
	o->flags = flags;
	ANSWER(host, o->bytes);
}

EXPORT CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *host, unsigned flags) {
	CALL(IN_CONTEXT);
	object *o = holder((uintptr_t)host, 1, HOST_MEMORY);
	CHECK(flags == 0 && o && o->flags & CU_MEMHOSTALLOC_DEVICEMAP);
	ANSWER(address, (uintptr_t)host);
}

EXPORT CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
	CALL(IN_CONTEXT);
	REQUIRE(on_device(address, 1), NOT_FOUND);
	object *o = holder(address, 1, DEVICE_MEMORY) ?: holder(address, 1, HOST_MEMORY);
	CHECK(size);
	*size = o->size;
	ANSWER(base, (uintptr_t)o->bytes);
}

EXPORT CUresult cuMemFree_v2(CUdeviceptr address) { CALL(IN_CONTEXT); return release(address, DEVICE_MEMORY); }
EXPORT CUresult cuMemFreeHost(void *host) { CALL(IN_CONTEXT); return release((uintptr_t)host, HOST_MEMORY); }

typedef struct { CUdeviceptr address; unsigned value; size_t size, count; } set_details;

static CUresult run_set(const void *details) {
	const set_details *d = details;
	char *bytes = on_device(d->address, d->size * d->count);
	CHECK(bytes);
	for (size_t i = 0; i < d->count; i++) memcpy(bytes + i * d->size, &d->value, d->size);
	return CUDA_SUCCESS;
}

static CUresult set(CUdeviceptr address, unsigned value, size_t size, size_t count, CUstream stream) {
	CHECK(count <= total_memory && address % size == 0);
	return submit(stream, run_set, &(set_details){address, value, size, count}, sizeof(set_details));
}

EXPORT CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t count, CUstream stream) { CALL(IN_CONTEXT); return set(address, value, 1, count, stream); }
EXPORT CUresult cuMemsetD16Async(CUdeviceptr address, unsigned short value, size_t count, CUstream stream) { CALL(IN_CONTEXT); return set(address, value, 2, count, stream); }
EXPORT CUresult cuMemsetD32Async(CUdeviceptr address, unsigned value, size_t count, CUstream stream) { CALL(IN_CONTEXT); return set(address, value, 4, count, stream); }

static size_t texel_size(const CUDA_ARRAY_DESCRIPTOR *shape) {
	switch (shape->Format) {
	case CU_AD_FORMAT_UNSIGNED_INT8: case CU_AD_FORMAT_SIGNED_INT8: return shape->NumChannels;
	case CU_AD_FORMAT_UNSIGNED_INT16: case CU_AD_FORMAT_SIGNED_INT16: case CU_AD_FORMAT_HALF: return 2 * shape->NumChannels;
	case CU_AD_FORMAT_UNSIGNED_INT32: case CU_AD_FORMAT_SIGNED_INT32: case CU_AD_FORMAT_FLOAT: return 4 * shape->NumChannels;
	default: return 0;
	}
}

EXPORT CUresult cuArrayCreate_v2(CUarray *handle, const CUDA_ARRAY_DESCRIPTOR *shape) {
	CALL(IN_CONTEXT);
	object *array;
	CHECK(handle && shape && shape->Width <= 131072 && shape->Height <= 65536);
	CHECK(shape->NumChannels == 1 || shape->NumChannels == 2 || shape->NumChannels == 4);
	TRY(allocate(&array, ARRAY, NULL, texel_size(shape) * shape->Width * (shape->Height ? shape->Height : 1)));
	array->shape = *shape;
	ANSWER(handle, (CUarray)array);
}

EXPORT CUresult cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR *shape, CUarray handle) { CALL(IN_CONTEXT); FIND(array, handle, ARRAY); ANSWER(shape, array->shape); }
EXPORT CUresult cuArrayDestroy(CUarray handle) { CALL(IN_CONTEXT); return destroy_handle(handle, ARRAY); }
