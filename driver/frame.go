package driver

import (
	"reflect"
	"sync"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/cu"
	"github.com/cudaenv/cudaenv/internal/plain"
)

const (
	maxArgumentBytes = 32764 // CUDA's limit for all of a kernel's parameters.
	maxArguments     = 4096
	slotSize         = 8
)

// frame holds the arguments of one launch, and the resources that they name. Frames are reused.
//
// It has room for any kernel, and every address in it always leads into it. So an old driver, which cannot
// tell that arguments are missing, reads stale values for them, and does not crash.
type frame struct {
	call      cu.Launch
	held      []*resource // The module first.
	arguments int
	used      int // Slots.
	addresses [maxArguments]uintptr
	slots     [maxArgumentBytes/slotSize + maxArguments]uint64
}

var frames sync.Pool

// newFrame takes over the caller's hold on module.
func newFrame(module *resource) *frame {
	f, ok := frames.Get().(*frame)
	if !ok {
		f = new(frame)
		for i := range f.addresses {
			f.addresses[i] = uintptr(unsafe.Pointer(&f.slots))
		}
	}
	f.held = append(f.held, module)
	return f
}

func (f *frame) release() {
	for i, r := range f.held {
		r.leave()
		f.held[i] = nil
	}
	f.held, f.arguments, f.used = f.held[:0], 0, 0
	frames.Put(f)
}

func (f *frame) hold(r *resource) error {
	err := r.holdBeside(f.held[0])
	if err == nil {
		f.held = append(f.held, r)
	}
	return err
}

// add appends an argument, and returns its size in the kernel.
func (f *frame) add(arg any) (size int, err error) {
	// An interface is a type and a pointer to the value. Seen as two numbers, it is hidden from escape analysis,
	// which would otherwise make Launch's callers allocate every scalar for the sake of one method call.
	words := *(*[2]uintptr)(unsafe.Pointer(&arg))
	hidden := *(*any)(unsafe.Pointer(&words))
	if memory, ok := hidden.(interface{ deviceRegion() region }); ok {
		r := memory.deviceRegion()
		if err := f.hold(r.resource); err != nil {
			return 0, err
		}
		if r.address == 0 {
			return 0, notMapped()
		}
		return f.put(unsafe.Pointer(&r.address), int(unsafe.Sizeof(r.address)))
	}
	t := reflect.TypeOf(arg)
	if err := plain.Check(t); err != nil {
		return 0, refuse(ErrArgument, "%w", err)
	}
	return f.put((*[2]unsafe.Pointer)(unsafe.Pointer(&arg))[1], int(t.Size()))
}

func (f *frame) put(value unsafe.Pointer, size int) (int, error) {
	slots := (size + slotSize - 1) / slotSize
	if f.arguments == maxArguments || size > maxArgumentBytes || slots > len(f.slots)-f.used {
		return 0, refuse(ErrArgument, "a launch takes at most %d arguments, of %d bytes in all", maxArguments, maxArgumentBytes)
	}
	start := unsafe.Pointer(&f.slots[f.used])
	copy(unsafe.Slice((*byte)(start), size), unsafe.Slice((*byte)(value), size))
	f.addresses[f.arguments] = uintptr(start)
	f.arguments++
	f.used += slots
	return size, nil
}
