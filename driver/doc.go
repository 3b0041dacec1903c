// Package driver is the CUDA driver API, loaded at run time. A program that uses it builds without cgo
// and without CUDA, and starts on any machine: where there is no driver, [Open] returns an error.
//
// A [Driver] gives a [Device], and that a [Context], in which everything else is made: memory ([Alloc],
// [AllocHost], [AllocArray]), code ([Context.LoadModule]), streams, events, a [Pool] for temporaries, and a
// [Graph] of work to launch many times. [Context.Call] reaches the functions that are not bound here. Package nvrtc compiles the code.
//
// # Threads
//
// Any goroutine may use any object, also at the same time as others. Each call makes its context current on
// its own thread and then puts back the context that was there, so other CUDA libraries in the process are not
// disturbed. A thread that had none may be left with the primary context of device 0, which is what the CUDA
// runtime would take there too. [Context.Do] runs other libraries' calls with a context current.
//
// # Lifetimes
//
// Close frees an object once the calls that are using it have returned. Closing a Context frees all that was
// made in it, and closing a Driver closes its contexts. The garbage collector frees nothing. Any later use,
// a second Close too, gives [ErrClosed]; so does a nil or zero object. The one thing that cannot be
// guarded is the Go slice that [HostBuffer.Slice] returns.
//
// # Captures
//
// A [Stream.Capture] and the calls that would break it take turns, in their order of arrival. Those are the calls that
// wait for the captured stream or for the whole context, such as [Context.Synchronize] and [Pool.Trim]. If the stream
// is not [StreamNonBlocking], they are also all calls that use the default stream, such as [Copy].
//
// Such a call gives [ErrBusy] if its turn cannot come: at once inside the capture's own function, and otherwise when
// one capture has kept it waiting for two seconds. Close never fails because of a capture. It marks its object as
// closed at once, and the object is freed when the capture ends. Close waits for that only if more than 256 MiB are
// waiting to be freed.
//
// # Units
//
// Lengths and offsets count elements. Only pitches and shared memory count bytes. An element type holds no
// Go pointers: it is a number, or an array or a struct of such types.
//
// # Errors
//
// A call that the driver fails gives an [*Error], which matches its [Code] in errors.Is. What is refused
// before the driver sees it matches [ErrClosed], [ErrBusy], [ErrBounds] or [ErrArgument]. A function that an old
// driver lacks fails only its own call, with an error that matches dlinfo.ErrNoSymbol.
package driver
