package compute

import (
	"cmp"
	"fmt"
)

// buffer is the part of a Buffer that does not depend on its elements' type.
type buffer struct {
	device      *Device
	kind        BufferKind
	length      int
	elementSize int

	// The device's lock guards these.
	memory memory // Nil for an empty buffer, which no back end can make, and after Close.
	closed bool
	mapped bool
	view   []byte // What memory.mapToHost gave.
}

func (b *buffer) size() int { return b.length * b.elementSize }

func (b *buffer) handle() Handle {
	if b.memory == nil {
		return 0
	}
	return b.memory.handle()
}

func (b *buffer) allocate() error {
	if err := b.device.lock(); err != nil {
		return err
	}
	defer b.unlock()
	if b.length > 0 {
		memory, err := b.device.engine.allocate(b.size(), b.kind)
		if err != nil {
			return fmt.Errorf("cannot make a buffer of %d bytes on %s, where %d are in use: %w",
				b.size(), b.device.info.Name, b.device.Usage().InUse, err)
		}
		b.memory = memory
	}
	b.device.buffers[b] = struct{}{}
	b.device.account(b.size())
	return nil
}

// lock takes the device's lock if the buffer is open.
func (b *buffer) lock() error {
	if b == nil {
		return closed("buffer")
	}
	if err := b.device.lock(); err != nil {
		return err
	}
	if b.closed {
		b.unlock()
		return closed("buffer")
	}
	return nil
}

func (b *buffer) unlock() { b.device.mu.Unlock() }

// usableOn says why a device, whose lock is held, cannot use the buffer now.
func (b *buffer) usableOn(device *Device) error {
	switch {
	case b == nil:
		return closed("buffer")
	case b.device != device:
		return badArgument("the buffer belongs to another Device: copy it through the host, with Read and Write")
	case b.closed:
		return closed("buffer")
	case b.mapped:
		return fmt.Errorf("%w: unmap it first", ErrMapped)
	}
	return nil
}

func (b *buffer) checkRange(device *Device, offset, length int) error {
	if err := b.usableOn(device); err != nil {
		return err
	}
	if offset < 0 || length < 0 || length > b.length-offset {
		return fmt.Errorf("%d elements at offset %d are %w in a buffer of %d", length, offset, ErrBounds, b.length)
	}
	return nil
}

// transfer checks a range of elements, and calls move with its offset in bytes.
func (b *buffer) transfer(offset, length int, move func(m memory, offset int) error) error {
	if err := b.lock(); err != nil {
		return err
	}
	defer b.unlock()
	if err := b.checkRange(b.device, offset, length); err != nil || length == 0 {
		return err
	}
	return move(b.memory, offset*b.elementSize)
}

func (b *buffer) copyFrom(offset int, src *buffer, srcOffset, length int) error {
	if err := b.lock(); err != nil {
		return err
	}
	defer b.unlock()
	if err := b.checkRange(b.device, offset, length); err != nil {
		return fmt.Errorf("the copy's destination: %w", err)
	}
	if err := src.checkRange(b.device, srcOffset, length); err != nil {
		return fmt.Errorf("the copy's source: %w", err)
	}
	if b == src && max(offset, srcOffset) < min(offset, srcOffset)+length {
		return badArgument("the %d elements at offsets %d and %d overlap: copy through another buffer", length, srcOffset, offset)
	}
	if length == 0 {
		return nil
	}
	return b.memory.copyFrom(offset*b.elementSize, src.memory, srcOffset*b.elementSize, length*b.elementSize)
}

func (b *buffer) mapToHost() ([]byte, error) {
	err := b.lock()
	if err != nil {
		return nil, err
	}
	defer b.unlock()
	if b.kind != ZeroCopy {
		return nil, badArgument("only a ZeroCopy buffer can be mapped: use Read and Write for the other kinds")
	}
	if err := b.usableOn(b.device); err != nil {
		return nil, err
	}
	if b.memory != nil {
		b.view, err = b.memory.mapToHost()
	}
	b.mapped = err == nil
	return b.view, err
}

func (b *buffer) unmap() error {
	view := b.view
	b.mapped, b.view = false, nil
	if view == nil {
		return nil
	}
	return b.memory.unmap(view)
}

// free counts the buffer as gone even if the driver fails: nothing could be done with it any more.
func (b *buffer) free() error {
	err := b.unmap()
	if b.memory != nil {
		err = cmp.Or(err, b.memory.free())
	}
	b.closed, b.memory = true, nil
	delete(b.device.buffers, b)
	b.device.account(-b.size())
	return err
}
