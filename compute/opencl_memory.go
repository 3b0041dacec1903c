package compute

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/cudaenv/cudaenv/internal/native/opencl"
)

type openCLMemory struct {
	engine *openCLEngine
	id     opencl.Memory
	size   int
}

func (e *openCLEngine) allocate(size int, kind BufferKind) (memory, error) {
	// Compare with the total memory, and not with info.MaxAllocation: NVIDIA's driver does allocate buffers larger than that.
	// MaxAllocation is used below only to explain a failure.
	if uint64(size) > e.info.Memory {
		return nil, fmt.Errorf("%w: the device has %d bytes", ErrOutOfMemory, e.info.Memory)
	}
	flags := [...]opencl.MemoryFlags{
		Normal:    opencl.MemoryReadWrite,
		ZeroCopy:  opencl.MemoryReadWrite | opencl.MemoryOnHost,
		WriteOnly: opencl.MemoryWriteOnly,
		Constant:  opencl.MemoryReadOnly,
	}[kind]
	id, err := e.cl.CreateBuffer(e.context, flags, size)
	if err == nil {
		// Zeroing also makes a driver that allocates at the first use do so now, and report a lack of memory.
		if err = e.cl.Zero(e.queue, id, size); err == nil {
			return &openCLMemory{engine: e, id: id, size: size}, nil
		}
		err = errors.Join(err, e.cl.ReleaseBuffer(id))
	}
	switch {
	case uint64(size) > e.info.MaxAllocation:
		return nil, fmt.Errorf("%w: the device takes at most %d bytes in one buffer: %w", ErrOutOfMemory, e.info.MaxAllocation, err)
	case errors.Is(err, opencl.AllocationFailure), errors.Is(err, opencl.OutOfHostMemory):
		return nil, fmt.Errorf("%w: %w", ErrOutOfMemory, err)
	}
	return nil, err
}

func (m *openCLMemory) handle() Handle { return Handle(m.id) }

func (m *openCLMemory) read(dst []byte, offset int) error {
	return m.engine.cl.Read(m.engine.queue, dst, m.id, offset)
}

func (m *openCLMemory) write(offset int, src []byte) error {
	return m.engine.cl.Write(m.engine.queue, m.id, offset, src)
}

func (m *openCLMemory) copyFrom(offset int, src memory, srcOffset, size int) error {
	return m.engine.cl.Copy(m.engine.queue, m.id, offset, opencl.Memory(src.handle()), srcOffset, size)
}

func (m *openCLMemory) mapToHost() ([]byte, error) {
	return m.engine.cl.Map(m.engine.queue, m.id, m.size)
}

func (m *openCLMemory) unmap(mapped []byte) error {
	return m.engine.cl.Unmap(m.engine.queue, m.id, mapped)
}

// free waits first, as CUDA's does. Otherwise a loop that makes and closes buffers could run ahead of the
// device, and hold far more memory than Usage says.
func (m *openCLMemory) free() error {
	return cmp.Or(m.engine.wait(), m.engine.cl.ReleaseBuffer(m.id))
}
