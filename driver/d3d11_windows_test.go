package driver_test

import (
	"testing"

	"github.com/cudaenv/cudaenv/driver"
)

func TestDirect3D(t *testing.T) {
	t.Setenv("CUDADOUBLE_DEVICES", "2")
	r := doubleRig(t, doubleFile(t))
	r.equal(1, must(r.driver.D3D11Device(0x1001)).Ordinal())
	r.fails(driver.ErrNoDevice, errorOf(r.driver.D3D11Device(0x1002)))
	r.fails(driver.ErrArgument, errorOf(r.driver.D3D11Device(0)))
	r.fails(driver.ErrArgument, errorOf(r.context.RegisterD3D11Resource(0, 0)))

	buffer, read := r.glObject(ramp(7, 500), 0) // The double's graphics objects serve both interfaces.
	r.fails(driver.ErrInvalidValue, errorOf(r.context.RegisterD3D11Resource(driver.Handle(buffer), driver.GraphicsReadOnly)))
	r.sharesBuffer(must(r.context.RegisterD3D11Resource(driver.Handle(buffer), 0)), read)
	texture, read := r.glObject(ramp(7, 32), 4)
	r.sharesImage(must(r.context.RegisterD3D11Resource(driver.Handle(texture), driver.GraphicsSurfaceLoadStore)), read)
}
