package driver

import (
	"reflect"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/cu"
	"github.com/cudaenv/cudaenv/internal/native/plain"
)

const (
	maxArgumentBytes = 32764 // CUDA's limit for all of a kernel's parameters.
	maxArguments     = 1024
)

// frame holds the arguments of one launch, and the resources that they name. Frames are reused.
//
// An old driver cannot report a kernel's parameters. The frame then has room for any kernel, and all its addresses
// are valid: for missing arguments the driver reads stale values, and does not crash.
type frame struct {
	context   *Context // Its resources need no hold: they wait for its launch before they close. Nil for a spare.
	isChecked bool     // The slots hold arguments that suit the kernel, and the launch has no attributes.
	count     int      // Of arguments.
	call      cu.Launch
	held      []*resource
	capture   *capture // That of the launch's stream, if any.
	spilled   int
	addresses []uintptr
	slots     []slot
	spill     []byte // Values that are wider than a word.
}

// slot is one argument.
type slot struct {
	word     uint64 // A narrower value is at its start: every processor that CUDA runs on is little-endian.
	kind     uintptr
	size     int
	isMemory bool // The value is a *region.
}

func newFrame(context *Context, arguments, size int) *frame {
	f := &frame{context: context, addresses: make([]uintptr, arguments), slots: make([]slot, arguments), spill: make([]byte, size)}
	if arguments > 0 {
		f.call.Parameters = &f.addresses[0]
	}
	for i := range f.addresses {
		f.addresses[i] = uintptr(unsafe.Pointer(unsafe.SliceData(f.spill)))
	}
	return f
}

func (f *frame) covers(r *resource) bool { return r != nil && r.context == f.context && r.isOpen() }

// hold keeps r open until release, for a kernel in module.
func (f *frame) hold(r, module *resource) error {
	if f.covers(r) {
		return nil
	}
	err := r.holdBeside(module)
	if err == nil {
		f.held = append(f.held, r)
	}
	return err
}

func (f *frame) release() {
	for i, r := range f.held {
		r.leave()
		f.held[i] = nil
	}
	f.held, f.capture = f.held[:0], nil
}

// add appends an argument, and returns its size in the kernel, or 0 if it cannot be an argument.
func (f *frame) add(arg any, module *resource) (size int, err error) {
	if f.count == len(f.slots) {
		return 0, tooManyArguments()
	}
	s, address, box := &f.slots[f.count], &f.addresses[f.count], plain.Unbox(&arg)
	f.count++
	*s, *address = slot{kind: box.Type}, uintptr(unsafe.Pointer(&s.word))

	if memory, ok := plain.NoEscape(&arg).(interface{ argument() *region }); ok {
		r := memory.argument()
		if err := f.hold(r.resource, module); err != nil {
			return 0, err
		}
		if r.address == 0 {
			return 0, notMapped()
		}
		f.capture.use(r.resource)
		s.word, s.isMemory = uint64(r.address), unsafe.Pointer(r) == box.Data // Not so for a struct that embeds a buffer.
		return int(unsafe.Sizeof(s.word)), nil
	}
	t := reflect.TypeOf(arg)
	if err := plain.Check(t); err != nil {
		return 0, refuse(ErrArgument, "%w", err)
	}
	s.size = int(t.Size())
	room := unsafe.Slice((*byte)(unsafe.Pointer(&s.word)), unsafe.Sizeof(s.word))
	if s.size > len(room) {
		if room = f.spill[f.spilled:]; s.size > len(room) {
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
