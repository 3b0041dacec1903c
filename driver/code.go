package driver

import "fmt"

// Code is a CUresult other than success. Every [Error] wraps one, so errors.Is(err, ErrOutOfMemory) works, as
// does errors.Is(err, Code(914)) for a code that has no name here.
type Code int32

// The codes that programs most often meet.
const (
	ErrInvalidValue               Code = 1
	ErrOutOfMemory                Code = 2
	ErrNotInitialized             Code = 3
	ErrDeinitialized              Code = 4
	ErrStubLibrary                Code = 34
	ErrInsufficientDriver         Code = 35
	ErrCallRequiresNewerDriver    Code = 36
	ErrDeviceUnavailable          Code = 46
	ErrNoDevice                   Code = 100
	ErrInvalidDevice              Code = 101
	ErrInvalidImage               Code = 200
	ErrInvalidContext             Code = 201
	ErrAlreadyMapped              Code = 208
	ErrNoBinaryForGPU             Code = 209
	ErrNotMapped                  Code = 211
	ErrInvalidPTX                 Code = 218
	ErrInvalidGraphicsContext     Code = 219
	ErrJITCompilerNotFound        Code = 221
	ErrUnsupportedPTXVersion      Code = 222
	ErrOperatingSystem            Code = 304
	ErrInvalidHandle              Code = 400
	ErrNotFound                   Code = 500
	ErrNotReady                   Code = 600
	ErrIllegalAddress             Code = 700
	ErrLaunchOutOfResources       Code = 701
	ErrLaunchTimeout              Code = 702
	ErrPrimaryContextActive       Code = 708
	ErrContextIsDestroyed         Code = 709
	ErrAssert                     Code = 710
	ErrMisalignedAddress          Code = 716
	ErrLaunchFailed               Code = 719
	ErrCooperativeLaunchTooLarge  Code = 720
	ErrNotSupported               Code = 801
	ErrSystemNotReady             Code = 802
	ErrSystemDriverMismatch       Code = 803
	ErrCompatNotSupportedOnDevice Code = 804
	ErrStreamCaptureUnsupported   Code = 900
	ErrStreamCaptureInvalidated   Code = 901
	ErrStreamCaptureUnjoined      Code = 904
	ErrStreamCaptureImplicit      Code = 906
	ErrInvalidClusterSize         Code = 912
	ErrUnknown                    Code = 999
)

func (c Code) Error() string {
	name, _ := c.explain()
	return c.label(name)
}

func (c Code) label(name string) string {
	if name == "" {
		name = "CUDA error"
	}
	return fmt.Sprintf("%s (%d)", name, int32(c))
}

// explain returns the code's name in cuda.h and its usual cause. The names are listed here because cuGetErrorName is not
// always available: it fails in NVIDIA's stub library and in a broken driver.
func (c Code) explain() (name, cause string) {
	known := map[Code]struct{ name, cause string }{
		ErrInvalidValue:               {"CUDA_ERROR_INVALID_VALUE", ""},
		ErrOutOfMemory:                {"CUDA_ERROR_OUT_OF_MEMORY", ""},
		ErrNotInitialized:             {"CUDA_ERROR_NOT_INITIALIZED", "cuInit was not called, or it failed"},
		ErrDeinitialized:              {"CUDA_ERROR_DEINITIALIZED", ""},
		ErrStubLibrary:                {"CUDA_ERROR_STUB_LIBRARY", "a stubs directory is on the run-time search path: take it off LD_LIBRARY_PATH"},
		ErrInsufficientDriver:         {"cudaErrorInsufficientDriver", "the driver is older than the CUDA runtime needs: update the driver"},
		ErrCallRequiresNewerDriver:    {"CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER", "this call is newer than the driver: update the driver"},
		ErrDeviceUnavailable:          {"CUDA_ERROR_DEVICE_UNAVAILABLE", "the GPU's compute mode is prohibited, or it is exclusive and another process has the GPU"},
		ErrNoDevice:                   {"CUDA_ERROR_NO_DEVICE", "there is no GPU, none was passed into the container, or CUDA_VISIBLE_DEVICES hides them all"},
		ErrInvalidDevice:              {"CUDA_ERROR_INVALID_DEVICE", "no device has this ordinal"},
		ErrInvalidImage:               {"CUDA_ERROR_INVALID_IMAGE", ""},
		ErrInvalidContext:             {"CUDA_ERROR_INVALID_CONTEXT", "no context is current on this thread, or its handle is stale"},
		ErrAlreadyMapped:              {"CUDA_ERROR_ALREADY_MAPPED", ""},
		ErrNoBinaryForGPU:             {"CUDA_ERROR_NO_BINARY_FOR_GPU", "the module holds no code for this GPU's compute capability: compile it for this device"},
		ErrNotMapped:                  {"CUDA_ERROR_NOT_MAPPED", ""},
		ErrInvalidPTX:                 {"CUDA_ERROR_INVALID_PTX", "the JIT could not compile the PTX, and its log says why"},
		ErrInvalidGraphicsContext:     {"CUDA_ERROR_INVALID_GRAPHICS_CONTEXT", "no graphics context of this GPU is current on this thread: see runtime.LockOSThread"},
		ErrJITCompilerNotFound:        {"CUDA_ERROR_JIT_COMPILER_NOT_FOUND", "libnvidia-ptxjitcompiler is missing from a partial driver or compat directory"},
		ErrUnsupportedPTXVersion:      {"CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "the PTX comes from a toolkit newer than the driver: compile a cubin, or update the driver"},
		ErrOperatingSystem:            {"CUDA_ERROR_OPERATING_SYSTEM", "a system call failed, as in a sandbox with a read-only /proc"},
		ErrInvalidHandle:              {"CUDA_ERROR_INVALID_HANDLE", ""},
		ErrNotFound:                   {"CUDA_ERROR_NOT_FOUND", ""},
		ErrNotReady:                   {"CUDA_ERROR_NOT_READY", ""},
		ErrIllegalAddress:             {"CUDA_ERROR_ILLEGAL_ADDRESS", "an earlier kernel went outside its memory, and this process may be unable to use the GPU again"},
		ErrLaunchOutOfResources:       {"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", ""},
		ErrLaunchTimeout:              {"CUDA_ERROR_LAUNCH_TIMEOUT", ""},
		ErrPrimaryContextActive:       {"CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE", ""},
		ErrContextIsDestroyed:         {"CUDA_ERROR_CONTEXT_IS_DESTROYED", ""},
		ErrAssert:                     {"CUDA_ERROR_ASSERT", ""},
		ErrMisalignedAddress:          {"CUDA_ERROR_MISALIGNED_ADDRESS", ""},
		ErrLaunchFailed:               {"CUDA_ERROR_LAUNCH_FAILED", ""},
		ErrCooperativeLaunchTooLarge:  {"CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE", ""},
		ErrNotSupported:               {"CUDA_ERROR_NOT_SUPPORTED", ""},
		ErrSystemNotReady:             {"CUDA_ERROR_SYSTEM_NOT_READY", "a daemon is not running, such as Fabric Manager on a machine with NVSwitch"},
		ErrSystemDriverMismatch:       {"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "libcuda does not match the kernel module, after an upgrade without a reboot or with the wrong compat library"},
		ErrCompatNotSupportedOnDevice: {"CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE", "a compat libcuda was loaded for a GPU that cannot use it, such as a GeForce"},
		ErrStreamCaptureUnsupported:   {"CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", "a call that cannot be recorded, such as Synchronize or Graph.Launch, was made during Capture"},
		ErrStreamCaptureInvalidated:   {"CUDA_ERROR_STREAM_CAPTURE_INVALIDATED", "an earlier call during Capture failed or waited for the GPU, perhaps on another goroutine"},
		ErrStreamCaptureUnjoined:      {"CUDA_ERROR_STREAM_CAPTURE_UNJOINED", "another stream joined the capture, and the first one did not wait for it"},
		ErrStreamCaptureImplicit:      {"CUDA_ERROR_STREAM_CAPTURE_IMPLICIT", "the default stream was used during Capture: set LaunchConfig.Stream, and use CopyAsync and FillAsync"},
		ErrInvalidClusterSize:         {"CUDA_ERROR_INVALID_CLUSTER_SIZE", ""},
		ErrUnknown:                    {"CUDA_ERROR_UNKNOWN", "nvidia_uvm is broken, as after a suspend, or /dev/nvidia-uvm is missing"},
	}[c]
	return known.name, known.cause
}
