// An OpenCL driver with made-up platforms, for the real ICD loader to load. Its devices can be listed and
// opened, and can do nothing.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <string.h>

static cl_icd_dispatch dispatch;

struct _cl_platform_id {
	cl_icd_dispatch *dispatch;
	const char *name, *vendor, *version;
	cl_int failure; // Of clGetDeviceIDs.
};

enum { INTEGRATED = 1, BUSY = 2, UNAVAILABLE = 4, NO_COMPILER = 8, MUTE = 16 };

struct _cl_device_id {
	cl_icd_dispatch *dispatch;
	int platform;
	const char *name;
	cl_device_type type;
	int quirks;
};

static struct _cl_platform_id platforms[] = {
	{&dispatch, "Broken", "Nobody", "OpenCL 3.0", CL_OUT_OF_HOST_MEMORY},
	{&dispatch, "Blue", "Intel(R) Corporation", "OpenCL 3.0 "},
	{&dispatch, "Red", "Advanced Micro Devices, Inc.", "OpenCL 2.1 AMD-APP (3513.0)"},
	{&dispatch, "Old", "Mesa", "OpenCL 1.1 Mesa 22.3.6"},
	{&dispatch, "Empty", "Nobody", "OpenCL 1.2"},
};

static struct _cl_device_id devices[] = {
	{&dispatch, 1, "   Blue CPU", CL_DEVICE_TYPE_CPU, INTEGRATED},
	{&dispatch, 1, "Blue FPGA", CL_DEVICE_TYPE_ACCELERATOR, NO_COMPILER},
	{&dispatch, 1, "Blue integrated", CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT, INTEGRATED},
	{&dispatch, 2, "Red mute", CL_DEVICE_TYPE_GPU, MUTE},
	{&dispatch, 2, "Red busy", CL_DEVICE_TYPE_GPU, BUSY},
	{&dispatch, 2, "Red unplugged", CL_DEVICE_TYPE_GPU, UNAVAILABLE},
	{&dispatch, 2, "Red discrete", CL_DEVICE_TYPE_GPU},
	{&dispatch, 3, "Old GPU", CL_DEVICE_TYPE_GPU},
};

#define COUNT(array) (sizeof array / sizeof *array)
#define TEXT(text) return answer(text, strlen(text) + 1, room, out, size_out)
#define VALUE(type, ...) return answer((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), room, out, size_out)

static cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out) {
	if (out && room < size) return CL_INVALID_VALUE;
	if (out) memcpy(out, value, size);
	if (size_out) *size_out = size;
	return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info name, size_t room, void *out, size_t *size_out) {
	switch (name) {
	case CL_PLATFORM_NAME: TEXT(platform->name);
	case CL_PLATFORM_VENDOR: TEXT(platform->vendor);
	case CL_PLATFORM_VERSION: TEXT(platform->version);
	case CL_PLATFORM_EXTENSIONS: TEXT("cl_khr_icd");
	case CL_PLATFORM_ICD_SUFFIX_KHR: TEXT("TEST");
	}
	return CL_INVALID_VALUE;
}

static cl_int device_ids(cl_platform_id platform, cl_device_type types, cl_uint room, cl_device_id *out, cl_uint *count_out) {
	if (platform->failure) return platform->failure;
	cl_uint count = 0;
	for (cl_device_id device = devices; device < devices + COUNT(devices); device++) {
		if (&platforms[device->platform] != platform || !(device->type & types)) continue;
		if (count < room) out[count] = device;
		count++;
	}
	if (count_out) *count_out = count;
	return count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t room, void *out, size_t *size_out) {
	if (device->quirks & MUTE && name != CL_DEVICE_NAME) return CL_INVALID_DEVICE;
	switch (name) {
	case CL_DEVICE_NAME: TEXT(device->name);
	case CL_DEVICE_VENDOR: TEXT(platforms[device->platform].vendor);
	case CL_DEVICE_VERSION: TEXT(platforms[device->platform].version);
	case CL_DEVICE_EXTENSIONS: TEXT("");
	case CL_DEVICE_TYPE: VALUE(cl_device_type, device->type);
	case CL_DEVICE_MAX_COMPUTE_UNITS: VALUE(cl_uint, 24);
	case CL_DEVICE_GLOBAL_MEM_SIZE: VALUE(cl_ulong, 6ull << 30);
	case CL_DEVICE_MAX_MEM_ALLOC_SIZE: VALUE(cl_ulong, 1 << 30);
	case CL_DEVICE_MAX_WORK_ITEM_SIZES: VALUE(size_t, 256, 256, 64);
	case CL_DEVICE_AVAILABLE: VALUE(cl_bool, !(device->quirks & UNAVAILABLE));
	case CL_DEVICE_COMPILER_AVAILABLE: VALUE(cl_bool, !(device->quirks & NO_COMPILER));
	case CL_DEVICE_HOST_UNIFIED_MEMORY: VALUE(cl_bool, device->quirks & INTEGRATED);
	}
	return CL_INVALID_VALUE;
}

// A device stands for its own context and queue: the loader only looks for the table at the start.
static cl_context create_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *list,
		void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *status) {
	*status = list[0]->quirks & BUSY ? CL_DEVICE_NOT_AVAILABLE : CL_SUCCESS;
	return *status ? NULL : (cl_context)list[0];
}

static cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties properties, cl_int *status) {
	*status = CL_SUCCESS;
	return (cl_command_queue)device;
}

static cl_int on_context(cl_context context) { return CL_SUCCESS; }
static cl_int on_queue(cl_command_queue queue) { return CL_SUCCESS; }

static cl_icd_dispatch dispatch = {
	.clGetPlatformInfo = platform_info,
	.clGetDeviceIDs = device_ids,
	.clGetDeviceInfo = device_info,
	.clCreateContext = create_context,
	.clCreateCommandQueue = create_queue,
	.clReleaseContext = on_context,
	.clReleaseCommandQueue = on_queue,
	.clFinish = on_queue,
};

static cl_int platform_ids(cl_uint room, cl_platform_id *out, cl_uint *count_out) {
	for (cl_uint i = 0; i < room && i < COUNT(platforms); i++) out[i] = &platforms[i];
	if (count_out) *count_out = COUNT(platforms);
	return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
	if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return platform_ids;
	if (!strcmp(name, "clGetPlatformInfo")) return platform_info;
	return NULL;
}
