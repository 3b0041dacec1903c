package driver

import "github.com/cudaenv/cudaenv/internal/native/cu"

// D3D11Device returns the GPU behind an IDXGIAdapter*.
func (d *Driver) D3D11Device(adapter Handle) (*Device, error) {
	return d.device(func(api *cu.API) (cu.Device, error) {
		if adapter == 0 {
			return 0, refuse(ErrArgument, "the adapter is null")
		}
		return api.D3D11GetDevice(cu.Handle(adapter))
	})
}

// RegisterD3D11Resource registers an ID3D11Resource*: a buffer for [MappedBuffer], or a texture for [MappedArray].
func (c *Context) RegisterD3D11Resource(resource Handle, flags GraphicsFlags) (*GraphicsResource, error) {
	return c.register(func(api *cu.API) (cu.Handle, error) {
		if resource == 0 {
			return 0, refuse(ErrArgument, "the Direct3D resource is null")
		}
		return api.GraphicsD3D11RegisterResource(cu.Handle(resource), uint32(flags))
	})
}
