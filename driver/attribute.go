package driver

// Attribute is a CUdevice_attribute. Convert the number in cuda.h for one that has no name here.
type Attribute int32

// The attributes that programs most often ask for.
const (
	AttrMaxThreadsPerBlock               Attribute = 1
	AttrMaxBlockDimX                     Attribute = 2
	AttrMaxBlockDimY                     Attribute = 3
	AttrMaxBlockDimZ                     Attribute = 4
	AttrMaxGridDimX                      Attribute = 5
	AttrMaxGridDimY                      Attribute = 6
	AttrMaxGridDimZ                      Attribute = 7
	AttrMaxSharedMemoryPerBlock          Attribute = 8
	AttrTotalConstantMemory              Attribute = 9
	AttrWarpSize                         Attribute = 10
	AttrMaxPitch                         Attribute = 11
	AttrMaxRegistersPerBlock             Attribute = 12
	AttrClockRate                        Attribute = 13 // In kHz.
	AttrMultiprocessorCount              Attribute = 16
	AttrKernelExecTimeout                Attribute = 17
	AttrIntegrated                       Attribute = 18
	AttrCanMapHostMemory                 Attribute = 19
	AttrComputeMode                      Attribute = 20
	AttrConcurrentKernels                Attribute = 31
	AttrECCEnabled                       Attribute = 32
	AttrMemoryClockRate                  Attribute = 36 // In kHz.
	AttrGlobalMemoryBusWidth             Attribute = 37 // In bits.
	AttrL2CacheSize                      Attribute = 38
	AttrMaxThreadsPerMultiprocessor      Attribute = 39
	AttrAsyncEngineCount                 Attribute = 40
	AttrUnifiedAddressing                Attribute = 41
	AttrComputeCapabilityMajor           Attribute = 75
	AttrComputeCapabilityMinor           Attribute = 76
	AttrStreamPrioritiesSupported        Attribute = 78
	AttrMaxSharedMemoryPerMultiprocessor Attribute = 81
	AttrCooperativeLaunch                Attribute = 95
	AttrMaxSharedMemoryPerBlockOptin     Attribute = 97
	AttrMemoryPoolsSupported             Attribute = 115
)

// FunctionAttribute is a CUfunction_attribute. Convert the number in cuda.h for one that has no name here.
type FunctionAttribute int32

// The attributes of a kernel that programs most often use.
const (
	FuncMaxThreadsPerBlock            FunctionAttribute = 0
	FuncSharedSizeBytes               FunctionAttribute = 1
	FuncConstSizeBytes                FunctionAttribute = 2
	FuncLocalSizeBytes                FunctionAttribute = 3
	FuncNumRegs                       FunctionAttribute = 4
	FuncMaxDynamicSharedSizeBytes     FunctionAttribute = 8 // Raise it to launch with more than 48 KiB.
	FuncPreferredSharedMemoryCarveout FunctionAttribute = 9
	FuncNonPortableClusterSizeAllowed FunctionAttribute = 14 // Set it to 1 for clusters of more than 8 blocks.
)
