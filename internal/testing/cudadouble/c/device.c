/* Start-up, errors and devices. */
#define DEVICE(device) REQUIRE((device) >= 0 && (device) < settings.devices, INVALID_DEVICE)

EXPORT CUresult cuInit(unsigned flags) {
	while (!strcmp(settings.init, "hang")) doze();
	if (!strcmp(settings.init, "crash")) *(volatile int *)(uintptr_t)flags = 0;
	CALL(ANY_TIME);
	CHECK(flags == 0);
	TRY(atoi(settings.init));
	REQUIRE(settings.devices > 0, NO_DEVICE);
	initialized = 1;
	return CUDA_SUCCESS;
}

EXPORT CUresult cuDriverGetVersion(int *version) {
	CALL(ANY_TIME);
	CHECK(version);
	*version = settings.version;
	return CUDA_SUCCESS;
}

static CUresult describe(CUresult error, const char **answer, int want_name) {
#define KNOWN(name, text) case CUDA_ERROR_##name: *answer = want_name ? "CUDA_ERROR_" #name : text; return CUDA_SUCCESS
	CHECK(answer);
	switch (error) {
	KNOWN(INVALID_VALUE, "the double refused an argument");
	KNOWN(OUT_OF_MEMORY, "the double has too little memory");
	KNOWN(NO_DEVICE, "the double has no device");
	KNOWN(INVALID_DEVICE, "the double has no such device");
	KNOWN(INVALID_CONTEXT, "the double has no current context");
	KNOWN(INVALID_PTX, "the double could not read the PTX");
	KNOWN(UNSUPPORTED_PTX_VERSION, "the PTX is newer than the double");
	KNOWN(ILLEGAL_ADDRESS, "an emulated kernel left its memory");
	default: *answer = NULL; return CUDA_ERROR_INVALID_VALUE;
	}
}

EXPORT CUresult cuGetErrorName(CUresult error, const char **name) { CALL(ANY_TIME); return describe(error, name, 1); }
EXPORT CUresult cuGetErrorString(CUresult error, const char **text) { CALL(ANY_TIME); return describe(error, text, 0); }

EXPORT CUresult cuDeviceGetCount(int *count) {
	CALL(AFTER_INIT);
	CHECK(count);
	*count = settings.devices;
	return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceGet(CUdevice *device, int ordinal) {
	CALL(AFTER_INIT);
	CHECK(device);
	DEVICE(ordinal);
	*device = ordinal;
	return CUDA_SUCCESS;
}

static CUresult print_device(char *text, int size, const char *format, CUdevice device) {
	CHECK(text && size > 0);
	DEVICE(device);
	snprintf(text, size, format, device);
	return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceGetName(char *name, int size, CUdevice device) { CALL(AFTER_INIT); return print_device(name, size, "Test Double %d", device); }
EXPORT CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device) { CALL(AFTER_INIT); return print_device(id, size, "0000:1%X:00.0", device); }

static CUresult get_uuid(CUuuid *uuid, CUdevice device) {
	CHECK(uuid);
	DEVICE(device);
	for (int i = 0; i < 16; i++) uuid->bytes[i] = (char)(16 * device + i);
	return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) { CALL(AFTER_INIT); return get_uuid(uuid, device); }
EXPORT CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) { CALL(AFTER_INIT); return get_uuid(uuid, device); }

EXPORT CUresult cuDeviceTotalMem_v2(size_t *size, CUdevice device) {
	CALL(AFTER_INIT);
	CHECK(size);
	DEVICE(device);
	*size = total_memory;
	return CUDA_SUCCESS;
}

static int attribute_value(CUdevice_attribute attribute) {
	switch (attribute) {
	case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X: case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return 1024;
	case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
	case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return INT32_MAX;
	case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y: case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return 65535;
	case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return 48 << 10;
	case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return 227 << 10;
	case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH: case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return 1;
	case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return 32;
	case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return 1000000;
	case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 4;
	case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY: case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING: return 1;
	case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return settings.major;
	case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return settings.minor;
	default: return 0;
	}
}

EXPORT CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
	CALL(AFTER_INIT);
	CHECK(value && attribute > 0 && attribute < 150);
	DEVICE(device);
	*value = attribute_value(attribute);
	return CUDA_SUCCESS;
}

/* NVRTC 12.9 and later look for the driver's cache through this, and crash if a libcuda.so.1 lacks it. */
EXPORT CUresult cuGetExportTable(const void **table, const CUuuid *id) {
	(void)id;
	*table = NULL;
	return CUDA_ERROR_NOT_SUPPORTED;
}
