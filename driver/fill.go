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
	return r.resource.do(func(api *cu.API, _ cu.Handle) error {
		if b.Len() == 0 {
			return nil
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
	return r.resource.doOn(stream, func(api *cu.API, _, stream cu.Handle) error {
		if b.Len() == 0 {
			return nil
		}
		r.resource.context.captureOn(stream).use(r.resource)
		pattern := plain.Bytes([]T{value})
		setFirst := func() (err error) { // A copy would read Go's memory later, so each word gets a memset.
			width := 4
			for len(pattern)%width != 0 || int(r.address)%width != 0 {
				width /= 2
			}
			for at := 0; at < len(pattern) && err == nil; at += width {
				err = fill(api, r.address+cu.Handle(at), pattern[at:at+width], width, stream, nil)
			}
			return err
		}
		return fill(api, r.address, pattern, b.Len()*len(pattern), stream, setFirst)
	})
}

// fill repeats pattern over size bytes. It calls writeFirst for a pattern that no memset can write.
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
	for done := len(pattern); done < size && err == nil; done *= 2 { // Double what is written.
		err = api.MemcpyAsync(address+cu.Handle(done), address, min(done, size-done), stream)
	}
	return err
}
