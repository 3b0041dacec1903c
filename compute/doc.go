// Package compute runs kernels on the best device of a machine: through CUDA on an NVIDIA GPU, else through
// OpenCL on any GPU or CPU. Both are loaded at run time, without cgo, so one binary starts anywhere.
//
// [Open] a device, make buffers with [Alloc], build a kernel with [Device.Kernel], start it with
// [Kernel.Launch], and fetch the result with [Buffer.Read]. Each device has one queue, which runs copies and
// launches in the order of the calls.
//
// Any goroutine may use any object. Closing a device frees everything that was made on it. Using a closed,
// nil or zero object gives [ErrClosed].
package compute
