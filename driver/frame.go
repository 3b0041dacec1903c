package driver

import (
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/cu"
	"github.com/cudaenv/cudaenv/internal/native/plain"
)

const (
	maxArgumentBytes = 32764 // CUDA's limit for all of a kernel's parameters.
	maxArguments     = 1024
)

// frame holds the arguments of one launch, in the form that the driver reads. Frames are reused, so that a launch
// allocates nothing.
//
// A driver before CUDA 12.4 cannot report a kernel's parameters, so we cannot check the number of arguments. The frame is
// then made large enough for any kernel, and every entry of addresses points to valid memory. If the caller passes too few
// arguments, the driver reads stale values for the rest, and does not crash.
type frame struct {
	isChecked   bool                     // The last launch had valid arguments and no attributes, so a quick launch may repeat it.
	count       int                      // The number of slots in use.
	quickStream atomic.Pointer[resource] // The stream of the last quick launch.
	slots       []slot
	call        cu.Launch

	addresses []uintptr // The driver's kernelParams: the address of each argument's value.
	spill     []byte    // The values that are wider than a word.
	spilled   int       // The number of bytes of spill in use.

	// Function.launch, the full path, holds these until frame.release. A quick launch does not use them.
	held  []*resource
	queue queue
}

// slot is one argument.
type slot struct {
	word        uint64  // A narrower value is at its start: every processor that CUDA runs on is little-endian.
	goType      uintptr // The type word of the argument's interface value.
	size        int
	isMemory    bool                     // The argument is a *Buffer or a *HostBuffer, whose first field is a region.
	quickMemory atomic.Pointer[resource] // If isMemory is set, the resource that the last quick launch passed here.
}

func newFrame(arguments, size int) *frame {
	f := &frame{addresses: make([]uintptr, arguments), slots: make([]slot, arguments), spill: make([]byte, size)}
	if arguments > 0 {
		f.call.Parameters = &f.addresses[0]
	}
	for i := range f.addresses {
		f.addresses[i] = uintptr(unsafe.Pointer(unsafe.SliceData(f.spill)))
	}
	return f
}

// reset empties the frame for another launch.
func (f *frame) reset() {
	f.forgetQuickLaunch()
	f.isChecked = false
	f.count = 0
	f.spilled = 0
}

// hold keeps r open until release. r must belong to the same context as the kernel's module.
func (f *frame) hold(r, module *resource) error {
	if err := r.holdBeside(module); err != nil {
		return err
	}
	f.held = append(f.held, r)
	return nil
}

func (f *frame) release() {
	f.queue.leave()
	f.queue = queue{}
	leaveAll(f.held)
	clear(f.held)
	f.held = f.held[:0]
}

// add appends an argument, and returns its size in the kernel, or 0 if it cannot be an argument.
func (f *frame) add(arg any, module *resource) (size int, err error) {
	if f.count == len(f.slots) {
		return 0, tooManyArguments()
	}
	s := &f.slots[f.count]
	address := &f.addresses[f.count]
	f.count++
	box := plain.Unbox(&arg)
	s.word, s.goType, s.size, s.isMemory = 0, box.Type, 0, false
	*address = uintptr(unsafe.Pointer(&s.word))

	if memory, ok := plain.NoEscape(&arg).(interface{ argument() *region }); ok {
		r := memory.argument()
		if err := f.hold(r.resource, module); err != nil {
			return 0, err
		}
		if r.address == 0 {
			return 0, notMapped()
		}
		s.word = uint64(r.address)
		// A user's struct that embeds a *Buffer inherits the method "argument", and so gets here too. But its address is not
		// that of the region, so a quick launch must not convert it to a *region.
		s.isMemory = unsafe.Pointer(r) == box.Data
		return int(unsafe.Sizeof(s.word)), f.queue.use(r.resource)
	}

	t := reflect.TypeOf(arg)
	if err := plain.Check(t); err != nil {
		return 0, refuse(ErrArgument, "%w", err)
	}
	s.size = int(t.Size())
	room := unsafe.Slice((*byte)(unsafe.Pointer(&s.word)), unsafe.Sizeof(s.word))
	if s.size > len(room) {
		room = f.spill[f.spilled:]
		if s.size > len(room) {
			return s.size, tooManyArguments()
		}
		*address = uintptr(unsafe.Pointer(&room[0]))
		f.spilled += s.size
	}
	return copy(room, unsafe.Slice((*byte)(box.Data), s.size)), nil
}

func tooManyArguments() error {
	return refuse(ErrArgument, "a launch takes at most %d arguments, of %d bytes in all", maxArguments, maxArgumentBytes)
}
