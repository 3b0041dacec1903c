//go:build (linux || windows) && !nodlopen

package ccall

import (
	"sync"

	"github.com/ebitengine/purego"
)

const maxArguments = 14

// purego.SyscallN makes its slice of arguments escape, so the slices are reused.
var argumentLists sync.Pool

func (f *Func) call(arguments ...uintptr) (uintptr, error) {
	address, err := f.Address()
	if err != nil {
		return 0, err
	}
	list, ok := argumentLists.Get().(*[maxArguments]uintptr)
	if !ok {
		list = new([maxArguments]uintptr)
	}
	result, _, _ := purego.SyscallN(address, list[:copy(list[:], arguments)]...)
	argumentLists.Put(list)
	return result, nil
}
