package compute

import (
	"cmp"
	"errors"

	"github.com/cudaenv/cudaenv/driver"
)

type cudaMemory struct {
	engine   *cudaEngine
	onDevice *driver.Buffer[byte]     // For a zero-copy buffer, a view of onHost.
	onHost   *driver.HostBuffer[byte] // Nil for other kinds.
}

// allocate makes write-only and constant buffers as it does normal ones: CUDA has no such kinds of allocation.
func (e *cudaEngine) allocate(size int, kind BufferKind) (memory, error) {
	m := &cudaMemory{engine: e}
	var err error
	if kind == ZeroCopy {
		m.onHost, err = driver.AllocMapped[byte](e.context, size)
	} else {
		m.onDevice, err = driver.Alloc[byte](e.context, size)
	}
	if errors.Is(err, driver.ErrOutOfMemory) {
		return nil, alsoMatching{err, ErrOutOfMemory}
	}
	if err != nil {
		return nil, err
	}
	if m.onHost != nil {
		clear(m.onHost.Slice())
		m.onDevice, err = m.onHost.Mapped()
	} else {
		err = m.onDevice.Fill(0)
	}
	if err != nil {
		return nil, cmp.Or(err, m.free())
	}
	return m, nil
}

func (m *cudaMemory) handle() Handle { return Handle(m.onDevice.Pointer()) }

// place returns the memory in the form that driver.Copy takes as its source or destination.
func (m *cudaMemory) place() driver.Memory[byte] {
	if m.onHost != nil {
		return m.onHost
	}
	return m.onDevice
}

func (m *cudaMemory) read(dst []byte, offset int) error {
	return driver.Copy(driver.Slice[byte](dst), 0, m.place(), offset, len(dst))
}

func (m *cudaMemory) write(offset int, src []byte) error {
	return driver.Copy(m.place(), offset, driver.Slice[byte](src), 0, len(src))
}

func (m *cudaMemory) copyFrom(offset int, src memory, srcOffset, size int) error {
	return driver.CopyAsync(m.place(), offset, asCUDA(src).place(), srcOffset, size, m.engine.stream)
}

func (m *cudaMemory) mapToHost() ([]byte, error) {
	if err := m.engine.wait(); err != nil {
		return nil, err
	}
	return m.onHost.Slice(), nil
}

func (m *cudaMemory) unmap([]byte) error { return nil }

func (m *cudaMemory) free() error {
	if m.onHost != nil {
		return m.onHost.Close()
	}
	return m.onDevice.Close()
}

// asCUDA returns the memory of a buffer that is known to be a CUDA device's.
func asCUDA(m memory) *cudaMemory {
	concrete, _ := m.(*cudaMemory)
	return concrete
}
