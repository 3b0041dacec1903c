package compute

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/jitcache"
	"github.com/cudaenv/cudaenv/nvrtc"
	"github.com/cudaenv/cudaenv/toolkit"
)

// findNVRTC chooses an installation whose output the driver and the GPU can take. It loads nothing.
func findNVRTC(driverVersion toolkit.Version, gpu driver.Capability) (*toolkit.Toolkit, error) {
	hardware := compat.Hardware{Driver: version.Version(driverVersion), GPUs: []compat.GPU{{Capability: compat.Capability(gpu)}}}
	suitsHardware := func(t *toolkit.Toolkit) error {
		return compat.Toolkit{Version: version.Version(t.Version)}.Check(hardware, compat.GPUOnlyPTX)
	}
	found, err := toolkit.Finder{Require: []toolkit.Component{toolkit.NVRTC}, Accept: suitsHardware}.Find()
	if err != nil {
		return nil, fmt.Errorf("cannot build kernels for compute capability %v without NVRTC: %w", gpu, err)
	}
	return found, nil
}

// cudaCompiler holds NVRTC once it has loaded. A process can hold only one.
var cudaCompiler struct {
	sync.Mutex
	loaded       *nvrtc.Compiler
	includePaths []string // The include directories of the toolkit that loaded came from.
}

func (e *cudaEngine) compiler() (*nvrtc.Compiler, error) {
	cudaCompiler.Lock()
	defer cudaCompiler.Unlock()
	if cudaCompiler.loaded != nil {
		return cudaCompiler.loaded, nil
	}
	version, err := e.device.Driver().Version()
	if err != nil {
		return nil, err
	}
	installation, err := findNVRTC(version, e.properties.Capability)
	if err != nil {
		return nil, err
	}
	cudaCompiler.loaded, err = nvrtc.OpenToolkit(installation)
	cudaCompiler.includePaths = installation.IncludePaths
	return cudaCompiler.loaded, err
}

func (e *cudaEngine) fingerprint(unit unit) *jitcache.Fingerprint {
	if _, err := e.compiler(); err != nil {
		return nil // The build fails with the same error, and reports it.
	}
	flags := slices.Clip(unit.optionList())
	for _, directory := range cudaCompiler.includePaths {
		flags = append(flags, "--include-path="+directory)
	}
	return jitcache.NVRTCInput(flags, "", nil).Fingerprints(unit.text)[0]
}

type cudaModule struct {
	engine    *cudaEngine
	loaded    *driver.Module
	symbols   map[string]string // From the C++ name of a kernel that is not extern "C" to its symbol.
	code      [sha256.Size]byte // The digest of the image.
	functions map[string]*cudaFunction
}

func (e *cudaEngine) build(unit unit, noCache bool) (module, error) {
	compiler, err := e.compiler()
	if err != nil {
		return nil, err
	}
	options := nvrtc.Options{Device: e.device, Flags: unit.optionList(), NoCache: noCache}
	if unit.mangled != "" {
		options.Names = []string{unit.mangled}
	}
	program, err := compiler.Compile(unit.text, options)
	if refusal, ok := errors.AsType[*nvrtc.Error](err); ok {
		log := strings.TrimSpace(refusal.Log)
		if refusal.Cause != "" {
			log += "\nlikely cause: " + refusal.Cause
		}
		return nil, &BuildError{Backend: CUDA, Log: log, Err: err}
	}
	if err != nil {
		return nil, err
	}
	if len(program.LTOIR) > 0 {
		return nil, badArgument("the option -dlto gives code that must be linked: leave it out, or use package nvrtc")
	}
	loaded, err := e.context.LoadModule(program.Image())
	if refusal, ok := errors.AsType[*driver.Error](err); ok && refusal.Log != "" { // The driver failed to compile the PTX.
		return nil, &BuildError{Backend: CUDA, Log: refusal.Log, Err: err}
	}
	if err != nil {
		return nil, err
	}
	return &cudaModule{
		engine:    e,
		loaded:    loaded,
		symbols:   program.LoweredNames,
		code:      sha256.Sum256(program.Image()),
		functions: map[string]*cudaFunction{},
	}, nil
}

func (m *cudaModule) function(name string) (function, error) {
	if known, found := m.functions[name]; found {
		return known, nil
	}
	kernel, err := m.loaded.Function(cmp.Or(m.symbols[name], name))
	if errors.Is(err, driver.ErrNotFound) {
		return nil, fmt.Errorf("%w: the source has no __global__ function of that name", ErrNoKernel)
	}
	if err != nil {
		return nil, err
	}
	maxItems, err := kernel.Attribute(driver.FuncMaxThreadsPerBlock)
	if err != nil {
		return nil, err
	}
	m.functions[name] = &cudaFunction{engine: m.engine, kernel: kernel, maxItems: maxItems}
	return m.functions[name], nil
}

func (m *cudaModule) equal(other module) bool {
	that, ok := other.(*cudaModule)
	return ok && m.code == that.code
}

func (m *cudaModule) unload() error { return m.loaded.Close() }

type cudaFunction struct {
	engine   *cudaEngine
	kernel   *driver.Function
	maxItems int
	values   []any // Kept here so that a launch allocates nothing.
}

func (f *cudaFunction) handle() Handle { return Handle(f.kernel.Handle()) }

func (f *cudaFunction) limits() groupLimits {
	limits := f.engine.limits
	limits.items = f.maxItems
	return limits
}

func (f *cudaFunction) launch(size *shape, arguments []argument) (time.Duration, error) {
	f.values = f.values[:0]
	for i := range arguments {
		f.values = append(f.values, cudaValue(&arguments[i]))
	}
	e := f.engine
	if e.start == nil {
		return 0, f.queue(size)
	}
	if err := e.start.Record(e.stream); err != nil {
		return 0, err
	}
	if err := f.queue(size); err != nil {
		return 0, err
	}
	if err := cmp.Or(e.end.Record(e.stream), e.end.Synchronize()); err != nil {
		return 0, err
	}
	return e.end.Since(e.start)
}

func (f *cudaFunction) queue(size *shape) error {
	dim := func(sizes *[3]int) driver.Dim { return driver.Dim{X: sizes[0], Y: sizes[1], Z: sizes[2]} }
	err := f.kernel.Launch(driver.LaunchConfig{Grid: dim(&size.groups), Block: dim(&size.local), Stream: f.engine.stream}, f.values...)
	if err != nil && errors.Is(err, driver.ErrArgument) {
		return alsoMatching{err, ErrArgument}
	}
	return err
}

func cudaValue(given *argument) any {
	switch {
	case given.buffer == nil:
		return given.scalar
	case given.buffer.memory == nil:
		return driver.DevicePointer(0)
	}
	return asCUDA(given.buffer.memory).onDevice
}
