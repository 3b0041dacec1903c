package cu

import "unsafe"

// StreamCaptureModeRelaxed is the only CUstreamCaptureMode that lets a capture end on another thread.
const StreamCaptureModeRelaxed = 2

// StreamBeginCapture calls cuStreamBeginCapture_v2.
func (a *API) StreamBeginCapture(stream Handle) error {
	f := a.bind("cuStreamBeginCapture_v2")
	return f.check(f.Call2(uintptr(stream), StreamCaptureModeRelaxed))
}

// StreamGetCaptureInfo calls cuStreamGetCaptureInfo_v2. The id means nothing unless the stream is capturing.
func (a *API) StreamGetCaptureInfo(stream Handle) (id uint64, isCapturing bool, err error) {
	var status uint32
	f := a.bind("cuStreamGetCaptureInfo_v2")
	err = f.check(f.Call6(uintptr(stream), uintptr(unsafe.Pointer(&status)), uintptr(unsafe.Pointer(&id)), 0, 0, 0))
	return id, status != 0, err
}

// StreamEndCapture calls cuStreamEndCapture.
func (a *API) StreamEndCapture(stream Handle) (graph Handle, err error) {
	f := a.bind("cuStreamEndCapture")
	err = f.check(f.Call2(uintptr(stream), uintptr(unsafe.Pointer(&graph))))
	return graph, err
}

// GraphDestroy calls cuGraphDestroy.
func (a *API) GraphDestroy(graph Handle) error { return apply(a.bind("cuGraphDestroy"), graph) }

// GraphInstantiate calls cuGraphInstantiateWithFlags.
func (a *API) GraphInstantiate(graph Handle) (exec Handle, err error) {
	f := a.bind("cuGraphInstantiateWithFlags")
	err = f.check(f.Call3(uintptr(unsafe.Pointer(&exec)), uintptr(graph), 0))
	return exec, err
}

// GraphExecDestroy calls cuGraphExecDestroy.
func (a *API) GraphExecDestroy(exec Handle) error { return apply(a.bind("cuGraphExecDestroy"), exec) }

// GraphLaunch calls cuGraphLaunch.
func (r *Route) GraphLaunch(exec, stream Handle) error {
	return r.invoke(r.api.graphLaunch, uintptr(exec), uintptr(stream), 0, 0)
}
