package driver

import (
	"cmp"
	"math"
	"sync"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// GraphicsResource is an OpenGL or Direct3D object that CUDA may use while it is mapped.
//
// An OpenGL context is current on one thread. Register, map, unmap and close its resources on the goroutine
// that is locked to that thread.
type GraphicsResource struct {
	resource *resource
	mutex    sync.Mutex
	mapping  *resource // Owns the views of the current mapping. Nil while there is none.
}

const graphicsKind = "graphics resource"

// GraphicsFlags are CUgraphicsRegisterFlags. With none, CUDA may read and write.
type GraphicsFlags uint32

// How CUDA will use a graphics resource. Direct3D takes only the last two.
const (
	GraphicsReadOnly         GraphicsFlags = 0x01
	GraphicsWriteDiscard     GraphicsFlags = 0x02 // CUDA overwrites all of it, and reads nothing.
	GraphicsSurfaceLoadStore GraphicsFlags = 0x04
	GraphicsTextureGather    GraphicsFlags = 0x08
)

// RegisterGLBuffer registers an OpenGL buffer object, for [MappedBuffer].
func (c *Context) RegisterGLBuffer(buffer uint32, flags GraphicsFlags) (*GraphicsResource, error) {
	return c.register(func(api *cu.API) (cu.Handle, error) { return api.GraphicsGLRegisterBuffer(buffer, uint32(flags)) })
}

// RegisterGLImage registers an OpenGL texture or renderbuffer, for [MappedArray]. The target is its kind,
// such as GL_TEXTURE_2D.
func (c *Context) RegisterGLImage(image, target uint32, flags GraphicsFlags) (*GraphicsResource, error) {
	return c.register(func(api *cu.API) (cu.Handle, error) { return api.GraphicsGLRegisterImage(image, target, uint32(flags)) })
}

func (c *Context) register(register func(*cu.API) (cu.Handle, error)) (*GraphicsResource, error) {
	g := &GraphicsResource{}
	unregister := func(api *cu.API, handle cu.Handle) (err error) {
		// g.resource is shut by now, so no other call can touch g.mapping, and g.mutex is not needed.
		if g.mapping != nil {
			g.mapping.shut()
			err = api.GraphicsUnmapResources(handle, 0)
		}
		return cmp.Or(err, api.GraphicsUnregisterResource(handle))
	}
	r, err := c.create(disposal{kind: graphicsKind, free: unregister}, register)
	if err != nil {
		return nil, err
	}
	g.resource = r
	return g, nil
}

// Handle returns the CUgraphicsResource.
func (g *GraphicsResource) Handle() Handle { return orZero(g).resource.exposed() }

func (g *GraphicsResource) newMapping() *resource {
	return &resource{context: g.resource.context, handle: g.resource.handle, disposal: disposal{kind: "mapping"}}
}

// Map hands the resource to CUDA: later work on stream runs after the graphics calls made so far.
// Graphics must leave it alone until Unmap.
func (g *GraphicsResource) Map(stream *Stream) error {
	return orZero(g).resource.doOn(stream, func(api *cu.API, q queue) error {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		err := api.GraphicsMapResources(g.resource.handle, q.handle)
		if err == nil {
			g.mapping = g.newMapping()
		}
		return err
	})
}

// Unmap hands the resource back to graphics, after the work that is queued on stream. It ends the views that
// [MappedBuffer] and [MappedArray] gave.
func (g *GraphicsResource) Unmap(stream *Stream) error {
	return orZero(g).resource.doOn(stream, func(api *cu.API, q queue) error {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		mapping := g.mapping
		if mapping != nil {
			mapping.shut()
		}
		err := api.GraphicsUnmapResources(g.resource.handle, q.handle)
		g.mapping = nil
		if err != nil && mapping != nil {
			// Unmapping failed, so the resource is still mapped. The old views are closed already, but MappedBuffer and
			// MappedArray must be able to return new ones.
			g.mapping = g.newMapping()
		}
		return err
	})
}

func (g *GraphicsResource) whileMapped(work func(*cu.API, cu.Handle) error) error {
	return orZero(g).resource.do(func(api *cu.API, handle cu.Handle) error {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		if g.mapping == nil {
			return refuse(ErrNotMapped, "call Map first")
		}
		return work(api, handle)
	})
}

// MappedBuffer returns a view of a mapped buffer, with as many whole elements as fit.
func MappedBuffer[T any](g *GraphicsResource) (buffer *Buffer[T], err error) {
	err = g.whileMapped(func(api *cu.API, handle cu.Handle) error {
		address, size, err := api.GraphicsResourceGetMappedPointer(handle)
		if err == nil {
			buffer, err = view[T](g.mapping, address, size-size%max(sizeOf[T](), 1))
		}
		return err
	})
	return buffer, err
}

// MappedArray returns one layer or cube face, and one mipmap level, of a mapped image.
func MappedArray[T any](g *GraphicsResource, index, level int) (array *Array[T], err error) {
	if uint64(index|level) > math.MaxUint32 {
		return nil, refuse(ErrBounds, "there is no mipmap level %d of layer %d", level, index)
	}
	err = g.whileMapped(func(api *cu.API, handle cu.Handle) error {
		mapped, err := api.GraphicsSubResourceGetMappedArray(handle, uint32(index), uint32(level))
		if err != nil {
			return err
		}
		d, err := api.ArrayGetDescriptor(mapped)
		if err != nil {
			return err
		}
		array, err = describeArray[T](ArrayDescriptor{int(d.Width), int(d.Height), ArrayFormat(d.Format), int(d.NumChannels)})
		if err == nil {
			array.region.resource, array.region.address, array.isView = g.mapping, mapped, true
		}
		return err
	})
	return array, err
}

// Close unmaps the resource if it is mapped, and unregisters it.
func (g *GraphicsResource) Close() error { return orZero(g).resource.close() }
