//go:build (linux || windows) && !nodlopen

package ccall

import (
	"sync"

	"github.com/ebitengine/purego"
)

// purego.SyscallN makes its slice of arguments escape, so the slices are reused.
var argumentLists sync.Pool

func (f *Func) call(arguments ...uintptr) (uintptr, error) {
	address, err := f.Address()
	if err != nil {
		return 0, err
	}
	list, ok := argumentLists.Get().(*[MaxArguments]uintptr)
	if !ok {
		list = new([MaxArguments]uintptr)
	}
	result, _, _ := purego.SyscallN(address, list[:copy(list[:], arguments)]...)
	argumentLists.Put(list)
	return result, nil
}

// NewCallback returns a C function pointer for a Go function. A process can make only a limited number.
func NewCallback(function func(a1, a2 uintptr) uintptr) uintptr { return purego.NewCallback(function) }
