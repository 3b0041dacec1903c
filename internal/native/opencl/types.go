package opencl

// OpenCL's handles.
type (
	Platform uintptr
	Device   uintptr
	Context  uintptr
	Queue    uintptr
	Memory   uintptr
	Program  uintptr
	Kernel   uintptr
	Event    uintptr
)

// callback is a C function pointer. It is always null: nothing here is called back.
type callback uintptr

// unsignedChar stands for C's unsigned char. The binding uses byte for C's char, and header_test.go needs a separate Go
// type for each to compare the signatures with the C header.
type unsignedChar byte

// DeviceType is a set of kinds of device.
type DeviceType uint64

// The kinds of device.
const (
	DeviceTypeCPU         DeviceType = 1 << 1     // CL_DEVICE_TYPE_CPU
	DeviceTypeGPU         DeviceType = 1 << 2     // CL_DEVICE_TYPE_GPU
	DeviceTypeAccelerator DeviceType = 1 << 3     // CL_DEVICE_TYPE_ACCELERATOR
	deviceTypeAll         DeviceType = 0xFFFFFFFF // CL_DEVICE_TYPE_ALL
)

// MemoryFlags says how kernels use a buffer, and where it lies.
type MemoryFlags uint64

// The flags of a buffer.
const (
	MemoryReadWrite MemoryFlags = 1 << 0 // CL_MEM_READ_WRITE
	MemoryWriteOnly MemoryFlags = 1 << 1 // CL_MEM_WRITE_ONLY
	MemoryReadOnly  MemoryFlags = 1 << 2 // CL_MEM_READ_ONLY
	MemoryOnHost    MemoryFlags = 1 << 4 // CL_MEM_ALLOC_HOST_PTR
)

// AddressSpace is where a kernel's parameter points.
type AddressSpace uint32

// The address spaces. A parameter that is passed by value is private.
const (
	SpaceGlobal   AddressSpace = 0x119B // CL_KERNEL_ARG_ADDRESS_GLOBAL
	SpaceLocal    AddressSpace = 0x119C // CL_KERNEL_ARG_ADDRESS_LOCAL
	SpaceConstant AddressSpace = 0x119D // CL_KERNEL_ARG_ADDRESS_CONSTANT
	SpacePrivate  AddressSpace = 0x119E // CL_KERNEL_ARG_ADDRESS_PRIVATE
)

// The header test compares each constant with the C name in its comment.
const (
	blocking = 1 // CL_TRUE

	platformVersion = 0x0901 // CL_PLATFORM_VERSION
	platformName    = 0x0902 // CL_PLATFORM_NAME
	platformVendor  = 0x0903 // CL_PLATFORM_VENDOR

	deviceType              = 0x1000 // CL_DEVICE_TYPE
	deviceComputeUnits      = 0x1002 // CL_DEVICE_MAX_COMPUTE_UNITS
	deviceMaxItemSizes      = 0x1005 // CL_DEVICE_MAX_WORK_ITEM_SIZES
	deviceMaxAllocation     = 0x1010 // CL_DEVICE_MAX_MEM_ALLOC_SIZE
	deviceMemory            = 0x101F // CL_DEVICE_GLOBAL_MEM_SIZE
	deviceAvailable         = 0x1027 // CL_DEVICE_AVAILABLE
	deviceCompilerAvailable = 0x1028 // CL_DEVICE_COMPILER_AVAILABLE
	deviceName              = 0x102B // CL_DEVICE_NAME
	deviceVendor            = 0x102C // CL_DEVICE_VENDOR
	driverVersion           = 0x102D // CL_DRIVER_VERSION
	deviceVersion           = 0x102F // CL_DEVICE_VERSION
	deviceExtensions        = 0x1030 // CL_DEVICE_EXTENSIONS
	deviceUnifiedMemory     = 0x1035 // CL_DEVICE_HOST_UNIFIED_MEMORY
	deviceCapabilityMajor   = 0x4000 // CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV
	deviceCapabilityMinor   = 0x4001 // CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV

	contextPlatform = 0x1084 // CL_CONTEXT_PLATFORM
	queueProfiling  = 1 << 1 // CL_QUEUE_PROFILING_ENABLE

	mapRead  = 1 << 0 // CL_MAP_READ
	mapWrite = 1 << 1 // CL_MAP_WRITE

	programBinarySizes = 0x1165 // CL_PROGRAM_BINARY_SIZES
	programBinaries    = 0x1166 // CL_PROGRAM_BINARIES
	programKernelNames = 0x1168 // CL_PROGRAM_KERNEL_NAMES
	programBuildLog    = 0x1183 // CL_PROGRAM_BUILD_LOG

	kernelParameterCount    = 0x1191 // CL_KERNEL_NUM_ARGS
	parameterAddressSpace   = 0x1196 // CL_KERNEL_ARG_ADDRESS_QUALIFIER
	parameterAccess         = 0x1197 // CL_KERNEL_ARG_ACCESS_QUALIFIER
	parameterTypeName       = 0x1198 // CL_KERNEL_ARG_TYPE_NAME
	parameterName           = 0x119A // CL_KERNEL_ARG_NAME
	accessNone              = 0x11A3 // CL_KERNEL_ARG_ACCESS_NONE
	kernelMaxGroupSize      = 0x11B0 // CL_KERNEL_WORK_GROUP_SIZE
	kernelRequiredGroupSize = 0x11B1 // CL_KERNEL_COMPILE_WORK_GROUP_SIZE

	profilingStart = 0x1282 // CL_PROFILING_COMMAND_START
	profilingEnd   = 0x1283 // CL_PROFILING_COMMAND_END
)
