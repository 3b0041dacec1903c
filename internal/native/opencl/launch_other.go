//go:build !(linux && amd64) || nodlopen || purego

package opencl

type launchFunctions struct{}

// Launch queues a kernel.
func (l *Library) Launch(launch *Launch) error { return l.launchInSteps(launch, nil) }
