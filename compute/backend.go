package compute

import (
	"time"

	"github.com/cudaenv/cudaenv/internal/jitcache"
)

// Backend is an API through which devices are driven.
type Backend string

// The back ends.
const (
	CUDA   Backend = "cuda"
	OpenCL Backend = "opencl"
)

// platforms lists the back end's platforms, and an error for each platform or device that cannot be used.
func (b Backend) platforms() ([]Platform, []error) {
	switch b {
	case CUDA:
		return cudaPlatforms()
	case OpenCL:
		return openCLPlatforms()
	}
	return nil, []error{badArgument("unknown back end: use %q or %q", CUDA, OpenCL)}
}

func (b Backend) open(info DeviceInfo, profile bool) (engine, error) {
	if b == CUDA {
		return openCUDA(info, profile)
	}
	return openOpenCL(info, profile)
}

// The interfaces below are all that differs between back ends. Sizes and offsets are in bytes, have been
// checked, and no size is 0. The caller holds the device's lock, except for engine.fingerprint and engine.build.

// engine is a device's context and queue.
type engine interface {
	handles() (context, queue Handle)
	allocate(size int, kind BufferKind) (memory, error) // The memory is zeroed.
	fingerprint(unit unit) *jitcache.Fingerprint        // The state of the headers that a build would read, or nil if that is not known.
	build(unit unit, noCache bool) (module, error)
	wait() error
	close() error
}

type memory interface {
	handle() Handle
	read(dst []byte, offset int) error
	write(offset int, src []byte) error
	copyFrom(offset int, src memory, srcOffset, size int) error
	mapToHost() ([]byte, error)
	unmap(mapped []byte) error
	free() error
}

// module is the compiled and loaded code of one source.
type module interface {
	function(name string) (function, error) // The same name gives the same function. An unknown name gives ErrNoKernel.
	equal(other module) bool                // Reports whether both modules are known to hold the same code.
	unload() error                          // Frees its functions too.
}

type function interface {
	handle() Handle
	limits() groupLimits
	launch(size *shape, arguments []argument) (time.Duration, error)
}
