package driver_test

import (
	"runtime"
	"slices"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/native/plain"
)

const (
	glTexture2D    = 0x0de1
	glArrayBuffer  = 0x8892
	glDynamicDraw  = 0x88e8
	glRGBA8        = 0x8058
	glRGBA         = 0x1908
	glUnsignedByte = 0x1401
)

// glObject makes an OpenGL buffer or, with a height, a texture. It returns the name, and a function that reads
// the content back through OpenGL. On a GPU it locks the goroutine to its thread for the rest of the test.
func (r *rig) glObject(content []uint32, height int) (name uint32, read func() []uint32) {
	width, got := len(content)/max(height, 1), make([]uint32, len(content))
	if r.probe != nil {
		if height == 0 {
			width *= 4
		}
		name = uint32(1 + height)
		memory := r.probe.GraphicsObject(uintptr(name), width, height)
		copy(memory, plain.Bytes(content))
		return name, func() []uint32 {
			copy(plain.Bytes(got), memory)
			return got
		}
	}
	gl := r.openGL()
	if height == 0 {
		must(gl("glGenBuffers").Call2(1, uintptr(unsafe.Pointer(&name))))
		must(gl("glBindBuffer").Call2(glArrayBuffer, uintptr(name)))
		must(gl("glBufferData").Call4(glArrayBuffer, uintptr(4*width), uintptr(unsafe.Pointer(&content[0])), glDynamicDraw))
		return name, func() []uint32 {
			must(gl("glGetBufferSubData").Call4(glArrayBuffer, 0, uintptr(4*width), uintptr(unsafe.Pointer(&got[0]))))
			return got
		}
	}
	must(gl("glGenTextures").Call2(1, uintptr(unsafe.Pointer(&name))))
	must(gl("glBindTexture").Call2(glTexture2D, uintptr(name)))
	must(gl("glTexStorage2D").Call5(glTexture2D, 1, glRGBA8, uintptr(width), uintptr(height)))
	must(gl("glTexSubImage2D").Call9(glTexture2D, 0, 0, 0, uintptr(width), uintptr(height), glRGBA, glUnsignedByte, uintptr(unsafe.Pointer(&content[0]))))
	return name, func() []uint32 {
		must(gl("glGetTexImage").Call5(glTexture2D, 0, glRGBA, glUnsignedByte, uintptr(unsafe.Pointer(&got[0]))))
		return got
	}
}

// eglLibrary finds the functions of EGL and OpenGL through eglGetProcAddress.
type eglLibrary struct{ *dlinfo.Library }

func (l eglLibrary) Symbol(name string) (uintptr, error) {
	return ccall.Bind(l.Library, "eglGetProcAddress").Call1(uintptr(unsafe.Pointer(must(ccall.CString(name)))))
}

// openGL makes a context without a window current, on the EGL device that is CUDA's device 0.
func (r *rig) openGL() func(name string) *ccall.Func {
	const cudaDevice, platformDevice, openGLAPI = 0x323a, 0x313f, 0x30a2
	library, err := dlinfo.Open("libEGL.so.1") // It stays loaded: its vendors do not expect to be unloaded.
	if err != nil {
		r.Skipf("needs a GPU with EGL: %v", err)
	}
	egl := ccall.NewTable(eglLibrary{library}).Func
	succeeded := func(result uintptr, err error) bool { return int32(must(result, err)) != 0 }
	var devices [16]uintptr
	var count int32
	runtime.LockOSThread()
	require.True(r, succeeded(egl("eglQueryDevicesEXT").Call3(uintptr(len(devices)), uintptr(unsafe.Pointer(&devices)), uintptr(unsafe.Pointer(&count)))))
	at := slices.IndexFunc(devices[:count], func(device uintptr) bool {
		ordinal := -1
		return succeeded(egl("eglQueryDeviceAttribEXT").Call3(device, cudaDevice, uintptr(unsafe.Pointer(&ordinal)))) && ordinal == 0
	})
	if at < 0 {
		r.Skip("needs a GPU that EGL knows")
	}
	display := must(egl("eglGetPlatformDisplayEXT").Call3(platformDevice, devices[at], 0))
	require.True(r, succeeded(egl("eglInitialize").Call3(display, 0, 0)))
	require.True(r, succeeded(egl("eglBindAPI").Call1(openGLAPI)))
	context := must(egl("eglCreateContext").Call4(display, 0, 0, 0))
	require.True(r, succeeded(egl("eglMakeCurrent").Call4(display, 0, 0, context)))
	r.Cleanup(func() {
		require.Zero(r, int32(must(egl("glGetError").Call0())))
		must(egl("eglMakeCurrent").Call4(display, 0, 0, 0))
		must(egl("eglDestroyContext").Call2(display, context))
		runtime.UnlockOSThread()
	})
	return egl
}

func sharesGLBuffers(r *rig) {
	name, read := r.glObject(ramp(7, 500), 0)
	r.sharesBuffer(must(r.context.RegisterGLBuffer(name, 0)), read)
	require.Error(r, errorOf(r.context.RegisterGLBuffer(name, 99)))
}

// sharesBuffer takes a resource that holds ramp(7, 500).
func (r *rig) sharesBuffer(resource *driver.GraphicsResource, read func() []uint32) {
	config := driver.ForElements(500)
	config.Stream = must(r.context.NewStream(0, 0))
	r.fails(driver.ErrNotMapped, errorOf(driver.MappedBuffer[uint32](resource)))
	r.fails(driver.ErrNotMapped, resource.Unmap(nil))
	r.ok(resource.Map(config.Stream))
	r.fails(driver.ErrAlreadyMapped, resource.Map(nil))
	require.Error(r, errorOf(driver.MappedArray[uint32](resource, 0, 0)))
	buffer := must(driver.MappedBuffer[uint32](resource))
	r.equal(ramp(7, 500), must(buffer.Download()))
	r.ok(r.kernel("cudaenv_proof").Launch(config, buffer, uint32(500)))
	r.ok(resource.Unmap(config.Stream))
	r.equal(squaresPlusOne(500), read())

	r.ok(resource.Map(nil))
	r.fails(driver.ErrClosed, buffer.Fill(0)) // A new mapping does not revive the old view.
	buffer = must(driver.MappedBuffer[uint32](resource))
	r.ok(resource.Close())
	r.fails(driver.ErrClosed, buffer.Fill(0))
	requireClosed(r, resource)
}

func sharesGLImages(r *rig) {
	name, read := r.glObject(ramp(7, 32), 4)
	r.sharesImage(must(r.context.RegisterGLImage(name, glTexture2D, driver.GraphicsSurfaceLoadStore)), read)
}

// sharesImage takes a resource that holds ramp(7, 32), in 4 rows.
func (r *rig) sharesImage(resource *driver.GraphicsResource, read func() []uint32) {
	r.ok(resource.Map(nil))
	r.fails(driver.ErrArgument, errorOf(driver.MappedArray[byte](resource, 0, 0)))
	array := must(driver.MappedArray[uint32](resource, 0, 0))
	r.equal(driver.ArrayDescriptor{Width: 8, Height: 4, Format: driver.FormatUint8, Channels: 4}, array.Descriptor())
	image := grid{Plane: driver.Plane[uint32]{Memory: array}, width: 8, height: 4}
	r.equal(ramp(7, 32), r.content(image))
	r.ok(driver.Copy2D(image.Plane, driver.Plane[uint32]{Memory: must(driver.Upload(r.context, ramp(900, 32)))}, 8, 4))
	r.fails(driver.ErrArgument, array.Close())
	r.ok(resource.Unmap(nil))
	require.Zero(r, array.Handle())
	r.equal(ramp(900, 32), read())

	r.ok(resource.Map(nil))
	r.ok(r.context.Close()) // It must unmap and unregister.
}
