package opencl

import "unsafe"

// CreateBuffer makes a buffer of size bytes. A driver may put off the allocation until the first use.
func (l *Library) CreateBuffer(context Context, flags MemoryFlags, size int) (Memory, error) {
	var status Status
	memory := l.c.CreateBuffer(context, flags, uint(size), nil, &status)
	return memory, status.of("clCreateBuffer")
}

// ReleaseBuffer frees a buffer once the commands that use it are done.
func (l *Library) ReleaseBuffer(memory Memory) error {
	return l.c.ReleaseMemObject(memory).of("clReleaseMemObject")
}

// Read copies from a buffer, and returns when dst holds the bytes.
func (l *Library) Read(queue Queue, dst []byte, src Memory, offset int) error {
	host := unsafe.Pointer(unsafe.SliceData(dst))
	return l.c.EnqueueReadBuffer(queue, src, blocking, uint(offset), uint(len(dst)), host, 0, nil, nil).of("clEnqueueReadBuffer")
}

// Write copies to a buffer, and returns when the driver is done with src.
func (l *Library) Write(queue Queue, dst Memory, offset int, src []byte) error {
	host := unsafe.Pointer(unsafe.SliceData(src))
	return l.c.EnqueueWriteBuffer(queue, dst, blocking, uint(offset), uint(len(src)), host, 0, nil, nil).of("clEnqueueWriteBuffer")
}

// Copy queues a copy between buffers.
func (l *Library) Copy(queue Queue, dst Memory, dstOffset int, src Memory, srcOffset, size int) error {
	return l.c.EnqueueCopyBuffer(queue, src, dst, uint(srcOffset), uint(dstOffset), uint(size), 0, nil, nil).of("clEnqueueCopyBuffer")
}

// Zero queues the clearing of a buffer's first size bytes.
func (l *Library) Zero(queue Queue, memory Memory, size int) error {
	// The driver copies the pattern before the call returns. A longer one fills faster, but must divide size.
	var pattern [16]byte
	patternSize := min(size&-size, len(pattern))
	status := l.c.EnqueueFillBuffer(queue, memory, unsafe.Pointer(&pattern), uint(patternSize), 0, uint(size), 0, nil, nil)
	return status.of("clEnqueueFillBuffer")
}

// Map waits for the queue, and returns a buffer's first size bytes for reading and writing.
func (l *Library) Map(queue Queue, memory Memory, size int) ([]byte, error) {
	var status Status
	host := l.c.EnqueueMapBuffer(queue, memory, blocking, mapRead|mapWrite, 0, uint(size), 0, nil, nil, &status)
	if err := status.of("clEnqueueMapBuffer"); err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(host), size), nil
}

// Unmap queues the unmapping of a slice that Map returned. The slice must not be used afterwards.
func (l *Library) Unmap(queue Queue, memory Memory, mapped []byte) error {
	host := unsafe.Pointer(unsafe.SliceData(mapped))
	return l.c.EnqueueUnmapMemObject(queue, memory, host, 0, nil, nil).of("clEnqueueUnmapMemObject")
}
