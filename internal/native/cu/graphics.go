package cu

import "unsafe"

// GraphicsGLRegisterBuffer calls cuGraphicsGLRegisterBuffer.
func (a *API) GraphicsGLRegisterBuffer(buffer, flags uint32) (resource Handle, err error) {
	f := a.bind("cuGraphicsGLRegisterBuffer")
	err = f.check(f.Call3(uintptr(unsafe.Pointer(&resource)), uintptr(buffer), uintptr(flags)))
	return resource, err
}

// GraphicsGLRegisterImage calls cuGraphicsGLRegisterImage.
func (a *API) GraphicsGLRegisterImage(image, target, flags uint32) (resource Handle, err error) {
	f := a.bind("cuGraphicsGLRegisterImage")
	err = f.check(f.Call4(uintptr(unsafe.Pointer(&resource)), uintptr(image), uintptr(target), uintptr(flags)))
	return resource, err
}

// D3D11GetDevice calls cuD3D11GetDevice.
func (a *API) D3D11GetDevice(adapter Handle) (Device, error) {
	return getOf[Device](a.bind("cuD3D11GetDevice"), uintptr(adapter))
}

// GraphicsD3D11RegisterResource calls cuGraphicsD3D11RegisterResource.
func (a *API) GraphicsD3D11RegisterResource(d3dResource Handle, flags uint32) (resource Handle, err error) {
	f := a.bind("cuGraphicsD3D11RegisterResource")
	err = f.check(f.Call3(uintptr(unsafe.Pointer(&resource)), uintptr(d3dResource), uintptr(flags)))
	return resource, err
}

// GraphicsUnregisterResource calls cuGraphicsUnregisterResource.
func (a *API) GraphicsUnregisterResource(resource Handle) error {
	return apply(a.bind("cuGraphicsUnregisterResource"), resource)
}

// GraphicsMapResources calls cuGraphicsMapResources.
func (a *API) GraphicsMapResources(resource, stream Handle) error {
	f := a.bind("cuGraphicsMapResources")
	return f.check(f.Call3(1, uintptr(unsafe.Pointer(&resource)), uintptr(stream)))
}

// GraphicsUnmapResources calls cuGraphicsUnmapResources.
func (a *API) GraphicsUnmapResources(resource, stream Handle) error {
	f := a.bind("cuGraphicsUnmapResources")
	return f.check(f.Call3(1, uintptr(unsafe.Pointer(&resource)), uintptr(stream)))
}

// GraphicsResourceGetMappedPointer calls cuGraphicsResourceGetMappedPointer_v2.
func (a *API) GraphicsResourceGetMappedPointer(resource Handle) (address Handle, size int, err error) {
	f := a.bind("cuGraphicsResourceGetMappedPointer_v2")
	err = f.check(f.Call3(uintptr(unsafe.Pointer(&address)), uintptr(unsafe.Pointer(&size)), uintptr(resource)))
	return address, size, err
}

// GraphicsSubResourceGetMappedArray calls cuGraphicsSubResourceGetMappedArray.
func (a *API) GraphicsSubResourceGetMappedArray(resource Handle, index, level uint32) (array Handle, err error) {
	f := a.bind("cuGraphicsSubResourceGetMappedArray")
	err = f.check(f.Call4(uintptr(unsafe.Pointer(&array)), uintptr(resource), uintptr(index), uintptr(level)))
	return array, err
}
