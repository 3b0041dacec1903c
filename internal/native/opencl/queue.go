package opencl

import "github.com/cudaenv/cudaenv/internal/native/signals"

// CreateContext makes a context for one device.
func (l *Library) CreateContext(platform Platform, device Device) (Context, error) {
	defer signals.PreserveAllButFPE()()
	var status Status
	properties := [...]int{contextPlatform, int(platform), 0}
	context := l.c.CreateContext(&properties[0], 1, &device, 0, nil, &status)
	return context, status.of("clCreateContext")
}

// ReleaseContext releases a context.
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

// ReleaseQueue releases a queue.
func (l *Library) ReleaseQueue(queue Queue) error {
	return l.c.ReleaseCommandQueue(queue).of("clReleaseCommandQueue")
}

// Finish waits for all commands of a queue.
func (l *Library) Finish(queue Queue) error {
	return l.c.Finish(queue).of("clFinish")
}
