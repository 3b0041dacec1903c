package opencl

import (
	"errors"
	"time"
	"unsafe"
)

// Launch is one launch of a kernel. Reuse it, and launching allocates nothing.
type Launch struct {
	Queue  Queue
	Kernel Kernel
	// Arguments are passed to clSetKernelArg before the launch. A parameter that is not listed keeps its earlier value.
	Arguments     []Argument
	Dimensions    uint32
	Global, Local [3]uint // In work items.

	// Accepted is set by the launch to the number of Arguments that the driver took. If that is not all of them,
	// the error is about Arguments[Accepted].
	Accepted int

	functions launchFunctions
}

// Argument is a value for a kernel's parameter. A buffer's value is its handle.
type Argument struct {
	Index uint32
	Value []byte
}

func (l *Library) launchInSteps(launch *Launch, event *Event) error {
	launch.Accepted = 0
	for _, argument := range launch.Arguments {
		value := unsafe.Pointer(unsafe.SliceData(argument.Value))
		if status := l.c.SetKernelArg(launch.Kernel, argument.Index, uint(len(argument.Value)), value); status != success {
			return launch.result(status)
		}
		launch.Accepted++
	}
	return launch.result(l.c.EnqueueNDRangeKernel(launch.Queue, launch.Kernel, launch.Dimensions, nil, &launch.Global[0], &launch.Local[0], 0, nil, event))
}

func (launch *Launch) result(status Status) error {
	if launch.Accepted < len(launch.Arguments) {
		return status.of("clSetKernelArg")
	}
	return status.of("clEnqueueNDRangeKernel")
}

// LaunchTimed runs a kernel on a profiling queue, and returns its time on the device.
func (l *Library) LaunchTimed(launch *Launch) (time.Duration, error) {
	var event Event
	if err := l.launchInSteps(launch, &event); err != nil {
		return 0, err
	}
	q := &query{
		call: "clGetEventProfilingInfo",
		ask: func(name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
			return l.c.GetEventProfilingInfo(event, name, size, value, sizeOut)
		},
		err: l.c.WaitForEvents(1, &event).of("clWaitForEvents"),
	}
	start, end := value[uint64](q, profilingStart), value[uint64](q, profilingEnd)
	if err := errors.Join(q.err, l.c.ReleaseEvent(event).of("clReleaseEvent")); err != nil {
		return 0, err
	}
	return time.Duration(end - start), nil
}
