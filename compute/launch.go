package compute

import (
	"fmt"
	"time"
)

// Launch queues the kernel, and returns at once with a time of 0. With [Config.Profile] it waits for the
// kernel, and returns its time on the device.
//
// Each argument is a *[Buffer] of the same device, or a scalar of the size that the kernel declares: int32 for
// int, float32 for float, or a struct or array without Go pointers. An empty buffer is a null pointer.
// A wrong number or size of arguments is an error where the driver can tell.
func (k *Kernel) Launch(size Range, arguments ...any) (time.Duration, error) {
	if err := k.lock(); err != nil {
		return 0, err
	}
	defer k.unlock()
	elapsed, err := k.launch(&size, arguments)
	if err != nil {
		return 0, fmt.Errorf("cannot launch %s: %w", k.name, err)
	}
	return elapsed, nil
}

func (k *Kernel) launch(size *Range, arguments []any) (time.Duration, error) {
	shape, err := k.planner.plan(size)
	if err != nil {
		return 0, err
	}
	if len(k.arguments) != len(arguments) {
		k.arguments = make([]argument, len(arguments))
	}
	for i := range arguments {
		if err := k.arguments[i].set(&arguments[i], k.device); err != nil {
			return 0, fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	if shape.empty() {
		return 0, nil
	}
	return k.function.launch(shape, k.arguments)
}
