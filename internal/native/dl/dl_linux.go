//go:build !nodlopen && (amd64 || arm64)

package dl

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// Requests of dlinfo(3).
const (
	requestLinkMap        = 2
	requestSearchInfo     = 4
	requestSearchInfoSize = 5
)

// Open loads a library by its path or its bare name, unless the file would hang or crash the loader.
func Open(name string) (Handle, error) {
	file := name
	if !strings.Contains(name, "/") {
		file = Preview(name)
	}
	if file != "" {
		if err := checkFile(file); err != nil && file == name {
			return 0, err // The caller names it.
		} else if err != nil {
			return 0, fmt.Errorf("%s: %w", file, err)
		}
	}
	return OpenUnseen(name)
}

// OpenUnseen is Open for a bare name of which Preview has just found no file.
func OpenUnseen(name string) (Handle, error) {
	// dlerror's text belongs to the thread that failed.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
	return Handle(handle), err
}

// Symbol returns the address of a function or variable.
func (h Handle) Symbol(name string) (uintptr, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlsym(uintptr(h), name)
}

// Close gives the handle back.
func (h Handle) Close() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlclose(uintptr(h))
}

// File returns the path under which the loader opened the library.
func (h Handle) File() (string, error) {
	var linkMap *struct {
		base uintptr
		name *byte
	}
	if !h.info(requestLinkMap, unsafe.Pointer(&linkMap)) || linkMap == nil {
		return "", errors.New("dlinfo does not know the library's file")
	}
	return unix.BytePtrToString(linkMap.name), nil
}

func (h Handle) info(request uintptr, result unsafe.Pointer) bool {
	dlinfo, err := purego.Dlsym(purego.RTLD_DEFAULT, "dlinfo")
	if err != nil {
		return false
	}
	status, _, _ := purego.SyscallN(dlinfo, uintptr(h), request, uintptr(result))
	return int32(status) == 0
}
