package cu

import "unsafe"

// StreamCaptureModeRelaxed is the CUstreamCaptureMode that allows calls such as cuMemAlloc during a capture.
const StreamCaptureModeRelaxed = 2

// GraphNodeTypeMemAlloc is the CUgraphNodeType that a captured allocation has.
const GraphNodeTypeMemAlloc = 10

// GraphMemAttrReservedMemCurrent is the CUgraphMem_attribute for the bytes that a device keeps for graphs' allocations.
const GraphMemAttrReservedMemCurrent = 2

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

// GraphHasNode calls cuGraphGetNodes and cuGraphNodeGetType, and reports whether a node has the given type.
func (a *API) GraphHasNode(graph Handle, nodeType int32) (bool, error) {
	getNodes, getType := a.bind("cuGraphGetNodes"), a.bind("cuGraphNodeGetType")
	var count uintptr
	err := getNodes.check(getNodes.Call3(uintptr(graph), 0, uintptr(unsafe.Pointer(&count))))
	if err != nil || count == 0 {
		return false, err
	}
	nodes := make([]Handle, count)
	err = getNodes.check(getNodes.Call3(uintptr(graph), uintptr(unsafe.Pointer(&nodes[0])), uintptr(unsafe.Pointer(&count))))
	if err != nil {
		return false, err
	}
	var found int32
	for _, node := range nodes {
		if err := getType.check(getType.Call2(uintptr(node), uintptr(unsafe.Pointer(&found)))); err != nil {
			return false, err
		}
		if found == nodeType {
			return true, nil
		}
	}
	return false, nil
}

// DeviceGetGraphMemAttribute calls cuDeviceGetGraphMemAttribute.
func (a *API) DeviceGetGraphMemAttribute(device Device, attribute int32) (value uint64, err error) {
	f := a.bind("cuDeviceGetGraphMemAttribute")
	err = f.check(f.Call3(uintptr(device), uintptr(attribute), uintptr(unsafe.Pointer(&value))))
	return value, err
}

// DeviceGraphMemTrim calls cuDeviceGraphMemTrim.
func (a *API) DeviceGraphMemTrim(device Device) error {
	return apply(a.bind("cuDeviceGraphMemTrim"), device)
}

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
