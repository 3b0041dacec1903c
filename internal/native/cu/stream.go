package cu

import "unsafe"

// StreamCreateWithPriority calls cuStreamCreateWithPriority.
func (a *API) StreamCreateWithPriority(flags uint32, priority int32) (stream Handle, err error) {
	f := a.bind("cuStreamCreateWithPriority")
	err = f.check(f.Call3(uintptr(unsafe.Pointer(&stream)), uintptr(flags), uintptr(priority)))
	return stream, err
}

// StreamDestroy calls cuStreamDestroy_v2.
func (a *API) StreamDestroy(stream Handle) error {
	return apply(a.bind("cuStreamDestroy_v2"), stream)
}

// StreamGetFlags calls cuStreamGetFlags.
func (a *API) StreamGetFlags(stream Handle) (flags uint32, err error) {
	f := a.bind("cuStreamGetFlags")
	err = f.check(f.Call2(uintptr(stream), uintptr(unsafe.Pointer(&flags))))
	return flags, err
}

// StreamGetPriority calls cuStreamGetPriority.
func (a *API) StreamGetPriority(stream Handle) (priority int32, err error) {
	f := a.bind("cuStreamGetPriority")
	err = f.check(f.Call2(uintptr(stream), uintptr(unsafe.Pointer(&priority))))
	return priority, err
}

// StreamQuery calls cuStreamQuery.
func (a *API) StreamQuery(stream Handle) error {
	return apply(a.bind("cuStreamQuery"), stream)
}

// StreamSynchronize calls cuStreamSynchronize.
func (a *API) StreamSynchronize(stream Handle) error {
	return apply(a.bind("cuStreamSynchronize"), stream)
}

// StreamWaitEvent calls cuStreamWaitEvent.
func (a *API) StreamWaitEvent(stream, event Handle) error {
	f := a.bind("cuStreamWaitEvent")
	return f.check(f.Call3(uintptr(stream), uintptr(event), 0))
}

// EventCreate calls cuEventCreate.
func (a *API) EventCreate(flags uint32) (Handle, error) {
	return getOf[Handle](a.bind("cuEventCreate"), uintptr(flags))
}

// EventDestroy calls cuEventDestroy_v2.
func (a *API) EventDestroy(event Handle) error {
	return apply(a.bind("cuEventDestroy_v2"), event)
}

// EventRecord calls cuEventRecord.
func (a *API) EventRecord(event, stream Handle) error {
	f := a.bind("cuEventRecord")
	return f.check(f.Call2(uintptr(event), uintptr(stream)))
}

// EventQuery calls cuEventQuery.
func (a *API) EventQuery(event Handle) error {
	return apply(a.bind("cuEventQuery"), event)
}

// EventSynchronize calls cuEventSynchronize.
func (a *API) EventSynchronize(event Handle) error {
	return apply(a.bind("cuEventSynchronize"), event)
}

// EventElapsedTime calls cuEventElapsedTime.
func (a *API) EventElapsedTime(start, end Handle) (milliseconds float32, err error) {
	f := a.bind("cuEventElapsedTime")
	err = f.check(f.Call3(uintptr(unsafe.Pointer(&milliseconds)), uintptr(start), uintptr(end)))
	return milliseconds, err
}
