package doctor

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/pyenv"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

// message is an error message of CUDA or of a framework, and what it means.
type message struct {
	texts   []string               // A line is this message if it contains any of these.
	matches func(line string) bool // If set, it must also return true for the line.
	cause   string
	// checks are the ids of the checks that examine the same cause more closely. If one has found a problem, its fix is
	// used.
	checks []string
	// aboutHardware means that a machine with no GPU gives this message too, so that --no-gpu excuses it.
	aboutHardware bool
	isContention  bool // Another process on the GPU can cause this message.
	// If none of checks has found a problem, one of these two gives the fix. library names a component to repair, and
	// fix is called only if library is empty.
	library component.Name
	fix     func(*run) []string
}

var driverChecks = []string{"driver-library", "driver-match", "visible-devices", "device-nodes", "driver-start"}

// knownMessages lists a cause before its consequences. The texts are those of cudaGetErrorString, cuGetErrorName and
// cudaGetErrorName, of nvcc, and of the frameworks' sources.
func knownMessages() []message {
	return slices.Concat(hardwareMessages(), libraryMessages(), buildMessages())
}

func hardwareMessages() []message {
	messages := []message{{
		texts: []string{"CUDA driver is a stub library", "CUDA_ERROR_STUB_LIBRARY", "cudaErrorStubLibrary"},
		cause: "it got a stub instead of the driver", fix: (*run).examineDriver,
	}, {
		texts: []string{
			"unsupported display driver / cuda driver combination", "forward compatibility was attempted", "Driver/library version mismatch",
			"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE",
		},
		cause: "the driver's library does not match the kernel module", fix: (*run).examineDriver,
	}, {
		texts: []string{
			"CUDA driver version is insufficient", "cudaErrorInsufficientDriver", "The NVIDIA driver on your system is too old", "Found no NVIDIA driver",
		},
		cause: "the driver is missing, or too old for its CUDA", fix: (*run).getNewerDriver,
	}, {
		texts: []string{
			"no CUDA-capable device is detected", "CUDA_ERROR_NO_DEVICE", "cudaErrorNoDevice", "No CUDA GPUs are available", "No visible GPU devices",
			"invalid device ordinal", "NvRmMemInitNvmap failed",
		},
		cause: "it does not see the GPU that it wants", fix: (*run).examineDriver,
	}, {
		texts: []string{
			"CUDA unknown error", "CUDA_ERROR_UNKNOWN", "system not yet initialized", "CUDA_ERROR_SYSTEM_NOT_READY",
			"OS call failed or operation not supported", "CUDA_ERROR_OPERATING_SYSTEM",
		},
		cause: "the driver does not start", fix: (*run).examineDriver,
	}}
	for i := range messages {
		messages[i].checks = driverChecks
		messages[i].aboutHardware = true
	}
	return messages
}

func libraryMessages() []message {
	return []message{{
		texts: []string{
			"busy or unavailable", "CUDA_ERROR_DEVICE_UNAVAILABLE", "cudaErrorDevicesUnavailable",
			"CUDA out of memory", "CUDA error: out of memory", "CUDA_ERROR_OUT_OF_MEMORY", "cudaErrorMemoryAllocation", "CUBLAS_STATUS_ALLOC_FAILED",
		},
		cause: "the GPU is busy, or out of memory", isContention: true,
		fix: func(r *run) []string { return []string{r.askDriver(listGPUProcesses)} },
	}, {
		texts: []string{
			"no kernel image is available", "CUDA_ERROR_NO_BINARY_FOR_GPU", "cudaErrorNoKernelImageForDevice",
			"is not compatible with the current PyTorch installation",
		},
		cause: "it has no kernels for this GPU", fix: (*run).getOtherKernels,
	}, {
		texts: []string{"PTX was compiled with an unsupported toolchain", "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "cudaErrorUnsupportedPtxVersion"},
		cause: "its PTX is newer than the driver", checks: []string{"toolkit-driver"}, fix: (*run).getNewerDriver,
	}, {
		texts: []string{"PTX JIT compiler library not found", "CUDA_ERROR_JIT_COMPILER_NOT_FOUND"},
		cause: "the driver lacks its PTX compiler", checks: []string{"driver-match"},
		fix: func(r *run) []string { return []string{r.installDriver()} },
	}, {
		texts: []string{
			"CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH", "CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED", "CUDNN_STATUS_VERSION_MISMATCH",
			"cuDNN version incompatibility", "Loaded runtime CuDNN library", "Cannot load symbol cudnn",
		},
		cause: "a part of cuDNN is missing, or of another release", library: component.CuDNN,
	}, {
		texts: []string{"failed to open libnvrtc-builtins", "failed to open nvrtc-builtins", "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE"},
		cause: "NVRTC does not find its builtins", library: component.NVRTC,
	}, {
		texts: []string{"Torch not compiled with CUDA enabled"},
		cause: "its PyTorch is not built for CUDA",
		fix:   func(r *run) []string { return []string{r.installFramework(pyenv.Framework{Name: pyenv.PyTorch})} },
	}}
}

func buildMessages() []message {
	return []message{{
		texts: []string{"mismatches the version that was used to compile"},
		cause: "nvcc is of another CUDA major than PyTorch",
		fix:   func(r *run) []string { return []string{r.commandOf(r.fix(resolve.Need{ForPython: true}))} },
	}, {
		texts: []string{"libdevice not found", "Can't find libdevice directory", "Couldn't find a suitable version of ptxas"},
		cause: "XLA does not find a toolkit's libdevice or ptxas", fix: (*run).getXLAsTools,
	}, {
		texts: []string{
			"nvcc: command not found", "nvcc: not found", "nvcc: No such file", "CUDA_HOME environment variable is not set",
			"Could not find `nvcc` executable", "Could not find nvcc", "No CMAKE_CUDA_COMPILER could be found", "Failed to find nvcc", "'nvcc' is not recognized",
		},
		cause: "it does not find nvcc", fix: settingUp(component.NVCC),
	}, {
		texts: []string{"unsupported GNU version", "unsupported clang version", "unsupported Microsoft Visual Studio version", "cannot execute 'cc1plus'"},
		cause: "nvcc has no host compiler that it supports", checks: []string{"host-compiler", "build"}, fix: settingUp(component.NVCC, component.GXX),
	}, {
		texts: []string{"Unsupported gpu architecture", "invalid value for --gpu-architecture"},
		cause: "the toolkit does not support a GPU that the build names", checks: []string{"toolkit-gpu"},
		fix: func(*run) []string {
			return []string{commented("cuda-env doctor --gpu CAPABILITY", "names a toolkit for that GPU")}
		},
	}, {
		texts: []string{"cicc: not found", "exception specification is incompatible with that of previous function", "cannot find -lcudart", "cannot find -lcudadevrt"},
		cause: "the toolkit is not set up for building", checks: []string{"build", "components"}, fix: settingUp(component.NVCC),
	}, {
		texts:   []string{"No such file or directory", "file not found", "Cannot open include file", "cannot open source file"},
		matches: func(line string) bool { return component.OfHeader(missingHeaderIn(line)) != nil },
		cause:   "the compiler does not find a CUDA header", fix: (*run).getHeader,
	}}
}

// fixMessage returns the fix for a known message. suspects are the faults that the trace shows.
func (r *run) fixMessage(known *message, suspects []fault) []string {
	for _, id := range known.checks {
		if found := r.results[id]; found.isProblem() && found.Fix != "" {
			return found.alternatives
		}
	}
	// The message may be a consequence of a library that the program did not get.
	related := slices.DeleteFunc(slices.Clone(suspects), func(f fault) bool {
		row := needs.Identify(f.library.Name).Row
		isRelated := known.aboutHardware && isDriver(f.library.Name) || row != nil && row.Name == known.library
		return !isRelated
	})
	if len(related) > 0 {
		return r.fixFaults(related)
	}
	if known.library != "" {
		return r.restore(known.library)
	}
	return known.fix(r)
}

// examineDriver returns the fix for a driver error that the program printed, but that no check of doctor's reproduced.
// It is a command that gives more information.
func (r *run) examineDriver() []string {
	if r.NoGPU {
		return []string{commented("cuda-env doctor", "without --no-gpu, it examines the driver")}
	}
	return []string{r.kernelLog()}
}

func (r *run) getNewerDriver() []string {
	switch {
	case r.NoGPU:
		return r.examineDriver()
	case r.framework != nil:
		return []string{r.installFramework(*r.framework), r.updateDriver()}
	}
	return []string{r.updateDriver()}
}

func (r *run) getOtherKernels() []string {
	if r.framework != nil {
		return []string{r.installFramework(*r.framework)}
	}
	target := r.file
	if python := pyenv.ActivePython(r.machine); strings.HasPrefix(r.paths.Base(r.file), "python") && python.Prefix != "" {
		target = python.Prefix
	}
	return []string{commented("cuda-env inspect "+r.word(target), "names the file, and the options to build it with")}
}

// settingUp returns a fix that applies the exports of a toolkit with some components, after installing what it lacks.
func settingUp(components ...component.Name) func(*run) []string {
	return func(r *run) []string {
		return []string{r.commandOf(r.fix(resolve.Need{Require: components, ForPython: r.framework != nil}))}
	}
}

// getXLAsTools sets up libdevice and ptxas. Up to CUDA 12 they are in one package, and after that ptxas is in nvcc's.
func (r *run) getXLAsTools() []string {
	if len(r.frameworks) > 0 && r.frameworks[0].CUDA.Major < 13 {
		return settingUp(component.Libdevice)(r)
	}
	return settingUp(component.NVCC)(r)
}

func (r *run) getHeader() []string {
	var components []component.Name
	for _, line := range r.output.errorLines() {
		if row := component.OfHeader(missingHeaderIn(line)); row != nil {
			components = append(components, withHeaders(row))
		}
	}
	// The compiler stops at the first missing header. If that is one of those that PyTorch's extensions include, ask
	// for all of them, or the next build would fail at the next header.
	if len(r.frameworks) > 0 && len(components) > 0 && slices.Contains(r.frameworks[0].ExtensionHeaders(), components[0]) {
		components = r.frameworks[0].ExtensionHeaders()
	}
	return settingUp(components...)(r)
}
