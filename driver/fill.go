package driver

import (
	"bytes"
	"encoding/binary"

	"github.com/cudaenv/cudaenv/internal/native/cu"
	"github.com/cudaenv/cudaenv/internal/native/plain"
)

// Fill sets every element to value, on the default stream, and waits for that.
func (b *Buffer[T]) Fill(value T) error {
	r := orZero(b).region
	return r.resource.doOn(nil, func(api *cu.API, q queue) error {
		if b.Len() == 0 {
			return nil
		}
		if err := q.use(r.resource); err != nil {
			return err
		}
		pattern := plain.Bytes([]T{value})
		copyFirst := func() error { return api.MemcpyHtoD(r.address, Slice[byte](pattern).locate(nil).host, len(pattern)) }
		if err := fill(api, r.address, pattern, b.Len()*len(pattern), 0, copyFirst); err != nil {
			return err
		}
		return api.StreamSynchronize(0)
	})
}

// FillAsync queues a [Buffer.Fill] on stream.
func (b *Buffer[T]) FillAsync(value T, stream *Stream) error {
	r := orZero(b).region
	return r.resource.doOn(stream, func(api *cu.API, q queue) error {
		if b.Len() == 0 {
			return nil
		}
		if err := q.use(r.resource); err != nil {
			return err
		}
		pattern := plain.Bytes([]T{value})
		// An asynchronous copy must not read Go's memory, so the first element is written with one memset for each word.
		setFirst := func() (err error) {
			width := 4
			for len(pattern)%width != 0 || int(r.address)%width != 0 {
				width /= 2
			}
			for at := 0; at < len(pattern) && err == nil; at += width {
				err = fill(api, r.address+cu.Handle(at), pattern[at:at+width], width, q.handle, nil)
			}
			return err
		}
		return fill(api, r.address, pattern, b.Len()*len(pattern), q.handle, setFirst)
	})
}

// fill repeats pattern over size bytes. A memset can repeat only 1, 2 or 4 bytes. For any other pattern, writeFirst
// must write it once at address, and copies within the device then double the filled part until it is whole.
func fill(api *cu.API, address cu.Handle, pattern []byte, size int, stream cu.Handle, writeFirst func() error) error {
	repeats := func(period int) bool {
		return len(pattern)%period == 0 && int(address)%period == 0 && bytes.HasPrefix(pattern, pattern[period:])
	}
	switch {
	case repeats(1):
		return api.MemsetD8Async(address, pattern[0], size, stream)
	case repeats(2):
		return api.MemsetD16Async(address, binary.LittleEndian.Uint16(pattern), size/2, stream)
	case repeats(4):
		return api.MemsetD32Async(address, binary.LittleEndian.Uint32(pattern), size/4, stream)
	}
	err := writeFirst()
	for done := len(pattern); done < size && err == nil; done *= 2 {
		err = api.MemcpyAsync(address+cu.Handle(done), address, min(done, size-done), stream)
	}
	return err
}
