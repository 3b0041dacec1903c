package compute

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/cudaenv/cudaenv/internal/native/opencl"
)

type openCLModule struct {
	engine    *openCLEngine
	program   opencl.Program
	functions map[string]*openCLFunction
	// parameters holds each kernel's parameters if the program came from the kernel cache.
	// clGetKernelArgInfo works only for a program that was built from source.
	parameters map[string][]opencl.Parameter
}

func (e *openCLEngine) build(unit unit, noCache bool) (module, error) {
	var input openCLInput
	defer input.close()
	for _, option := range unit.optionList() {
		if err := input.add(option); err != nil {
			return nil, err
		}
	}
	return e.buildCached(unit, &input, noCache)
}

func (e *openCLEngine) compile(source, options string) (*openCLModule, error) {
	program, log, err := e.cl.Build(e.context, e.device, source, options)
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
	parameters, isKnown := m.parameters[name]
	if err == nil && !isKnown {
		parameters, err = cl.Parameters(id)
	}
	if err != nil {
		return nil, errors.Join(err, cl.ReleaseKernel(id))
	}
	m.functions[name] = &openCLFunction{
		engine:     m.engine,
		info:       info,
		parameters: parameters,
		held:       make([]openCLArgument, len(parameters)),
		call:       opencl.Launch{Queue: m.engine.queue, Kernel: id},
	}
	return m.functions[name], nil
}

func (m *openCLModule) equal(other module) bool {
	that, ok := other.(*openCLModule)
	if !ok {
		return false
	}
	mine, _, myErr := m.engine.cl.Binary(m.program)
	theirs, _, theirErr := m.engine.cl.Binary(that.program)
	return myErr == nil && theirErr == nil && bytes.Equal(mine, theirs)
}

func (m *openCLModule) unload() error {
	var err error
	for _, function := range m.functions {
		err = cmp.Or(err, m.engine.cl.ReleaseKernel(function.call.Kernel))
	}
	return cmp.Or(err, m.engine.cl.ReleaseProgram(m.program))
}

type openCLFunction struct {
	engine     *openCLEngine
	info       opencl.KernelInfo
	parameters []opencl.Parameter
	held       []openCLArgument // What the driver holds for each parameter. Only changes are sent.
	call       opencl.Launch    // Kept here so that a launch allocates nothing.
}

type openCLArgument struct {
	buffer *buffer // We compare this pointer and not the cl_mem, which the driver may reuse for a later buffer.
	value  []byte  // Empty until it is set.
}

func (f *openCLFunction) handle() Handle { return Handle(f.call.Kernel) }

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

func (f *openCLFunction) launch(size *shape, arguments []argument) (elapsed time.Duration, err error) {
	if len(arguments) != len(f.held) {
		return 0, badArgument("the kernel takes %d arguments, not %d", len(f.held), len(arguments))
	}
	call := &f.call
	call.Arguments = call.Arguments[:0]
	for i := range arguments {
		given, held := &arguments[i], &f.held[i]
		isSet := len(held.value) > 0
		isSame := held.buffer == given.buffer && (given.buffer != nil || bytes.Equal(held.value, given.bytes))
		if isSet && isSame {
			continue
		}
		if err := checkOpenCLArgument(&f.parameters[i], given); err != nil {
			return 0, f.argumentFailure(i, err)
		}
		held.buffer, held.value = given.buffer, append(held.value[:0], given.bytes...)
		if given.buffer != nil {
			held.value = binary.NativeEndian.AppendUint64(held.value, uint64(given.buffer.handle()))
		}
		call.Arguments = append(call.Arguments, opencl.Argument{Index: uint32(i), Value: held.value})
	}
	call.Dimensions = uint32(size.dimensions)
	for i := range 3 {
		call.Global[i], call.Local[i] = uint(size.groups[i]*size.local[i]), uint(size.local[i])
	}
	if f.engine.profile {
		elapsed, err = f.engine.cl.LaunchTimed(call)
	} else {
		err = f.engine.cl.Launch(call)
	}
	if err == nil || call.Accepted == len(call.Arguments) {
		return elapsed, err
	}
	refused := int(call.Arguments[call.Accepted].Index)
	if errors.Is(err, opencl.InvalidArgumentSize) {
		err = badArgument("the %v has another size: convert it, as in int32(n) or float32(x): %w", arguments[refused].checked, err)
	}
	return 0, f.argumentFailure(refused, err)
}

// argumentFailure returns the error for an argument. It also clears f.held, which may now list values that the driver
// never got, so that the next launch sets every argument.
func (f *openCLFunction) argumentFailure(index int, err error) error {
	clear(f.held)
	parameter := f.parameters[index]
	return fmt.Errorf("argument %d (%s %s): %w", index+1, parameter.Type, parameter.Name, err)
}

// checkOpenCLArgument keeps a driver from taking a number for a handle, and crashing.
func checkOpenCLArgument(parameter *opencl.Parameter, given *argument) error {
	switch {
	case parameter.Opaque || parameter.Space == opencl.SpaceLocal:
		return badArgument("only buffers and scalars can be passed, and no images, samplers or __local memory: declare that in the kernel")
	case parameter.Space == opencl.SpacePrivate && given.buffer != nil:
		return badArgument("wanted a scalar, and got a buffer")
	case parameter.Space != opencl.SpacePrivate && given.buffer == nil:
		return badArgument("wanted a buffer, and got a scalar")
	}
	return nil
}
