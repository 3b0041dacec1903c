/* Graphics interop. A test makes the objects with double_graphics_object, in place of OpenGL or Direct3D. */
typedef struct graphics {
	struct graphics *next;
	uintptr_t name;
	size_t width, height; /* A buffer has width bytes and no height. An image has texels of four bytes. */
	char bytes[];
} graphics;

static graphics *graphics_objects;

EXPORT void *double_graphics_object(uintptr_t name, size_t width, size_t height);
void *double_graphics_object(uintptr_t name, size_t width, size_t height) {
	graphics *g = calloc(1, sizeof *g + (height ? 4 * width * height : width));
	g->name = name, g->width = width, g->height = height;
	lock();
	g->next = graphics_objects, graphics_objects = g;
	unlock();
	return g->bytes;
}

typedef enum { A_BUFFER = 1, AN_IMAGE = 2 } graphics_kinds;

static CUresult register_graphics(CUgraphicsResource *handle, uintptr_t name, graphics_kinds kinds) {
	graphics *g = graphics_objects;
	while (g && g->name != name) g = g->next;
	CHECK(handle && g && kinds & (g->height ? AN_IMAGE : A_BUFFER));
	object *resource = create(GRAPHICS, NULL);
	resource->graphics = g;
	ANSWER(handle, (CUgraphicsResource)resource);
}

EXPORT CUresult cuGraphicsGLRegisterBuffer(CUgraphicsResource *handle, GLuint buffer, unsigned flags) {
	CALL(IN_CONTEXT);
	CHECK(flags <= 2);
	return register_graphics(handle, buffer, A_BUFFER);
}

EXPORT CUresult cuGraphicsGLRegisterImage(CUgraphicsResource *handle, GLuint image, GLenum target, unsigned flags) {
	enum { TEXTURE_2D = 0x0de1, RENDERBUFFER = 0x8d41 };
	CALL(IN_CONTEXT);
	CHECK(flags <= 15 && (target == TEXTURE_2D || target == RENDERBUFFER));
	return register_graphics(handle, image, AN_IMAGE);
}

#ifdef _WIN32
struct IDXGIAdapter;
struct ID3D11Resource;

/* Adapter 0x1000 + n is device n. */
EXPORT CUresult cuD3D11GetDevice(CUdevice *device, struct IDXGIAdapter *adapter) {
	CALL(AFTER_INIT);
	uintptr_t ordinal = (uintptr_t)adapter - 0x1000;
	REQUIRE(ordinal < (uintptr_t)settings.devices, NO_DEVICE);
	ANSWER(device, (CUdevice)ordinal);
}

EXPORT CUresult cuGraphicsD3D11RegisterResource(CUgraphicsResource *handle, struct ID3D11Resource *resource, unsigned flags) {
	CALL(IN_CONTEXT);
	CHECK(!(flags & ~12u));
	return register_graphics(handle, (uintptr_t)resource, A_BUFFER | AN_IMAGE);
}
#endif

static object *mapping(object *resource) {
	return member(resource, resource->graphics->height ? ARRAY : DEVICE_MEMORY, "");
}

EXPORT CUresult cuGraphicsUnregisterResource(CUgraphicsResource handle) {
	CALL(IN_CONTEXT);
	FIND(resource, handle, GRAPHICS);
	REQUIRE(!mapping(resource), ALREADY_MAPPED);
	return destroy_handle(handle, GRAPHICS);
}

EXPORT CUresult cuGraphicsMapResources(unsigned count, CUgraphicsResource *handles, CUstream stream) {
	CALL(IN_CONTEXT);
	CHECK(count == 1 && handles);
	FIND(resource, *handles, GRAPHICS);
	REQUIRE(!mapping(resource), ALREADY_MAPPED);
	TRY(enqueue(stream));
	graphics *g = resource->graphics;
	object *memory = create(g->height ? ARRAY : DEVICE_MEMORY, resource);
	memory->graphics = g, memory->bytes = g->bytes, memory->size = g->height ? 4 * g->width * g->height : g->width;
	memory->shape = (CUDA_ARRAY_DESCRIPTOR){g->width, g->height, CU_AD_FORMAT_UNSIGNED_INT8, 4};
	return CUDA_SUCCESS;
}

#define MAPPED(handle) FIND(resource, handle, GRAPHICS); object *memory = mapping(resource); REQUIRE(memory, NOT_MAPPED)

EXPORT CUresult cuGraphicsUnmapResources(unsigned count, CUgraphicsResource *handles, CUstream stream) {
	CALL(IN_CONTEXT);
	CHECK(count == 1 && handles);
	MAPPED(*handles);
	TRY(enqueue(stream));
	destroy(memory);
	return CUDA_SUCCESS;
}

EXPORT CUresult cuGraphicsResourceGetMappedPointer_v2(CUdeviceptr *address, size_t *size, CUgraphicsResource handle) {
	CALL(IN_CONTEXT);
	MAPPED(handle);
	REQUIRE(memory->kind == DEVICE_MEMORY, NOT_MAPPED_AS_POINTER);
	CHECK(size);
	*size = memory->size;
	ANSWER(address, (uintptr_t)memory->bytes);
}

EXPORT CUresult cuGraphicsSubResourceGetMappedArray(CUarray *array, CUgraphicsResource handle, unsigned index, unsigned level) {
	CALL(IN_CONTEXT);
	MAPPED(handle);
	REQUIRE(memory->kind == ARRAY, NOT_MAPPED_AS_ARRAY);
	CHECK(index == 0 && level == 0);
	ANSWER(array, (CUarray)memory);
}
