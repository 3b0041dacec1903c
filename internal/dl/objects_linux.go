//go:build !nodlopen && (amd64 || arm64)

package dl

import (
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// objectInfo is the start of struct dl_phdr_info.
type objectInfo struct {
	base     uintptr
	name     *byte
	segments *segment
	count    uint16
}

// segment is Elf64_Phdr.
type segment struct {
	kind, flags                                            uint32
	offset, address, physical, fileSize, memorySize, align uintptr
}

// walk holds the state of one Objects call. Callbacks are never freed, so there is one for all.
var walk struct {
	sync.Mutex
	callback uintptr
	objects  []Object
}

// Objects lists the libraries in this process. It asks dl_iterate_phdr, because dlopen
// with RTLD_NOLOAD still opens the files on the search path, and a FIFO there hangs it.
func Objects() []Object {
	iterate, err := purego.Dlsym(purego.RTLD_DEFAULT, "dl_iterate_phdr")
	if err != nil {
		return nil
	}
	walk.Lock()
	defer walk.Unlock()
	if walk.callback == 0 {
		walk.callback = purego.NewCallback(visitObject)
	}
	walk.objects = nil
	purego.SyscallN(iterate, walk.callback, 0)
	return walk.objects
}

func visitObject(object *objectInfo, _, _ uintptr) uintptr {
	// The program and the vDSO have no path.
	if file := unix.BytePtrToString(object.name); strings.Contains(file, "/") {
		walk.objects = append(walk.objects, Object{File: file, Soname: object.soname()})
	}
	return 0
}

func (o *objectInfo) soname() string {
	const dynamicSegment, endTag, stringsTag, sonameTag = 2, 0, 5, 14
	var table, name uintptr
	for _, segment := range unsafe.Slice(o.segments, o.count) {
		if segment.kind != dynamicSegment {
			continue
		}
		for entry := (*[2]uintptr)(o.at(o.base + segment.address)); entry[0] != endTag; entry = (*[2]uintptr)(unsafe.Add(unsafe.Pointer(entry), unsafe.Sizeof(*entry))) {
			switch entry[0] {
			case stringsTag:
				table = entry[1]
			case sonameTag:
				name = entry[1]
			}
		}
	}
	if table == 0 || name == 0 {
		return ""
	}
	if table < o.base { // glibc relocates this entry; musl does not.
		table += o.base
	}
	return unix.BytePtrToString((*byte)(o.at(table + name)))
}

// at turns an address in the library into a pointer. None of it is Go's memory.
func (o *objectInfo) at(address uintptr) unsafe.Pointer {
	anchor := unsafe.Pointer(o.segments)
	return unsafe.Add(anchor, address-uintptr(anchor))
}
