package compute

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/cudaenv/cudaenv/internal/opencl"
)

type openCLModule struct {
	engine    *openCLEngine
	program   opencl.Program
	functions map[string]*openCLFunction
}

func (e *openCLEngine) build(unit unit) (module, error) {
	var input openCLInput
	defer input.close()
	for _, option := range unit.optionList() {
		if err := input.add(option); err != nil {
			return nil, err
		}
	}
	program, log, err := e.cl.Build(e.context, e.device, input.source(unit.text), input.options())
	if err != nil {
		return nil, &BuildError{Backend: OpenCL, Log: log, Err: err}
	}
	return &openCLModule{engine: e, program: program, functions: map[string]*openCLFunction{}}, nil
}

func (m *openCLModule) function(name string) (function, error) {
	if known, found := m.functions[name]; found {
		return known, nil
	}
	cl := m.engine.cl
	id, err := cl.CreateKernel(m.program, name)
	if errors.Is(err, opencl.InvalidKernelName) {
		return nil, fmt.Errorf("%w: the source has no __kernel function of that name", ErrNoKernel)
	}
	if err != nil {
		return nil, err
	}
	info, err := cl.KernelInfo(id, m.engine.device)
	if err != nil {
		return nil, errors.Join(err, cl.ReleaseKernel(id))
	}
	m.functions[name] = &openCLFunction{engine: m.engine, id: id, info: info, set: make([]openCLArgument, len(info.Parameters))}
	return m.functions[name], nil
}

func (m *openCLModule) unload() error {
	var err error
	for _, function := range m.functions {
		err = cmp.Or(err, m.engine.cl.ReleaseKernel(function.id))
	}
	return cmp.Or(err, m.engine.cl.ReleaseProgram(m.program))
}

type openCLFunction struct {
	engine *openCLEngine
	id     opencl.Kernel
	info   opencl.KernelInfo
	set    []openCLArgument // What the driver holds for each parameter.
	size   opencl.Range     // Kept here so that a launch allocates nothing.
}

type openCLArgument struct {
	buffer *buffer // Compared instead of its handle, which a later buffer may get again.
	value  []byte  // Empty until it is set.
}

func (f *openCLFunction) handle() Handle { return Handle(f.id) }

func (f *openCLFunction) limits() groupLimits {
	limits := groupLimits{items: int(f.info.MaxGroupSize)}
	for i := range 3 {
		limits.local[i] = max(1, int(f.engine.info.MaxItemSizes[i]))
		limits.required[i] = int(f.info.RequiredGroupSize[i])
		// OpenCL states no limit, so this is CUDA's highest.
		limits.groups[i] = math.MaxInt32
	}
	return limits
}

func (f *openCLFunction) launch(size shape, arguments []argument) (time.Duration, error) {
	if len(arguments) != len(f.set) {
		return 0, badArgument("the kernel takes %d arguments, not %d", len(f.set), len(arguments))
	}
	for i := range arguments {
		if err := f.setArgument(i, &arguments[i]); err != nil {
			parameter := f.info.Parameters[i]
			return 0, fmt.Errorf("argument %d (%s %s): %w", i+1, parameter.Type, parameter.Name, err)
		}
	}
	f.size.Dimensions = uint32(size.dimensions)
	for i, local := range size.local {
		f.size.Global[i], f.size.Local[i] = uint(size.groups[i]*local), uint(local)
	}
	if f.engine.profile {
		return f.engine.cl.LaunchTimed(f.engine.queue, f.id, &f.size)
	}
	return 0, f.engine.cl.Launch(f.engine.queue, f.id, &f.size)
}

func (f *openCLFunction) setArgument(index int, given *argument) error {
	set := &f.set[index]
	if len(set.value) > 0 && set.buffer == given.buffer && (given.buffer != nil || bytes.Equal(set.value, given.bytes)) {
		return nil
	}
	// A driver would take a number for the handle of a buffer, and crash.
	switch parameter := f.info.Parameters[index]; {
	case parameter.Opaque || parameter.Space == opencl.SpaceLocal:
		return badArgument("only buffers and scalars can be passed, and no images, samplers or __local memory: declare that in the kernel")
	case parameter.Space == opencl.SpacePrivate && given.buffer != nil:
		return badArgument("wanted a scalar, and got a buffer")
	case parameter.Space != opencl.SpacePrivate && given.buffer == nil:
		return badArgument("wanted a buffer, and got a scalar")
	}
	set.buffer, set.value = given.buffer, append(set.value[:0], given.bytes...)
	if given.buffer != nil {
		set.value = binary.NativeEndian.AppendUint64(set.value, uint64(given.buffer.handle()))
	}
	err := f.engine.cl.SetArgument(f.id, index, set.value)
	if err != nil {
		set.value = nil
	}
	if errors.Is(err, opencl.InvalidArgumentSize) {
		return badArgument("the %v has another size: convert it, as in int32(n) or float32(x): %w", given.checked, err)
	}
	return err
}
