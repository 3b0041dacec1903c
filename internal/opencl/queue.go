package opencl

import (
	"errors"
	"time"
	"unsafe"
)

// CreateContext makes a context for one device.
func (l *Library) CreateContext(platform Platform, device Device) (Context, error) {
	var status Status
	properties := [...]int{contextPlatform, int(platform), 0}
	context := l.c.CreateContext(&properties[0], 1, &device, 0, nil, &status)
	return context, status.of("clCreateContext")
}

// ReleaseContext gives up a context.
func (l *Library) ReleaseContext(context Context) error {
	return l.c.ReleaseContext(context).of("clReleaseContext")
}

// CreateQueue makes a queue that runs its commands in order.
func (l *Library) CreateQueue(context Context, device Device, profiling bool) (Queue, error) {
	var properties uint64
	if profiling {
		properties = queueProfiling
	}
	var status Status
	queue := l.c.CreateCommandQueue(context, device, properties, &status)
	return queue, status.of("clCreateCommandQueue")
}

// ReleaseQueue gives up a queue.
func (l *Library) ReleaseQueue(queue Queue) error {
	return l.c.ReleaseCommandQueue(queue).of("clReleaseCommandQueue")
}

// Finish waits for all commands of a queue.
func (l *Library) Finish(queue Queue) error {
	return l.c.Finish(queue).of("clFinish")
}

// Range is the size of a launch, in work items.
type Range struct {
	Dimensions    uint32
	Global, Local [3]uint
}

// Launch queues a kernel with the arguments that were last set.
func (l *Library) Launch(queue Queue, kernel Kernel, size *Range) error {
	return l.launch(queue, kernel, size, nil)
}

// LaunchTimed runs a kernel on a profiling queue, and returns its time on the device.
func (l *Library) LaunchTimed(queue Queue, kernel Kernel, size *Range) (time.Duration, error) {
	var event Event
	if err := l.launch(queue, kernel, size, &event); err != nil {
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

func (l *Library) launch(queue Queue, kernel Kernel, size *Range, event *Event) error {
	status := l.c.EnqueueNDRangeKernel(queue, kernel, size.Dimensions, nil, &size.Global[0], &size.Local[0], 0, nil, event)
	return status.of("clEnqueueNDRangeKernel")
}
