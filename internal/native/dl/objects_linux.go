//go:build !nodlopen && (amd64 || arm64)

package dl

import (
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
)

// visitObject is the address of dl_iterate_phdr's callback, which appends a library to a listing.
//
// The callback is in assembly because glibc calls it with the loader's lock held, and a Go callback could deadlock. If it
// were preempted, it might need a new thread to continue. Creating that thread can wait for a dlopen on another thread,
// and that dlopen waits for the loader's lock.
var visitObject uintptr

// listing receives the file and the soname of each library, both ended by NUL.
type listing struct {
	text       *byte
	size, used int
}

// objectInfo is the start of struct dl_phdr_info.
//
//nolint:unused // The assembly reads it.
type objectInfo struct {
	base     uintptr
	name     *byte
	segments *segment
	count    uint16
}

// segment is Elf64_Phdr.
//
//nolint:unused // The assembly reads it.
type segment struct {
	kind, flags                                            uint32
	offset, address, physical, fileSize, memorySize, align uintptr
}

// dynamicEntry is Elf64_Dyn. The tag 0 ends the list.
type dynamicEntry struct{ tag, value uintptr }

// The assembly reads these.
const (
	dynamicSegment = 2  // PT_DYNAMIC
	stringsTag     = 5  // DT_STRTAB
	sonameTag      = 14 // DT_SONAME
)

// Objects lists the libraries in this process. It asks dl_iterate_phdr, because dlopen
// with RTLD_NOLOAD still opens the files on the search path, and a FIFO there hangs it.
func Objects() []Object { return listObjects(2048) }

func listObjects(size int) []Object {
	iterate, err := purego.Dlsym(purego.RTLD_DEFAULT, "dl_iterate_phdr")
	if err != nil {
		return nil
	}
	text := make([]byte, size)
	list := &listing{text: &text[0], size: size}
	if full, _, _ := purego.SyscallN(iterate, visitObject, uintptr(unsafe.Pointer(list))); int32(full) != 0 {
		return listObjects(2 * size)
	}
	var objects []Object
	for rest := string(text[:list.used]); rest != ""; {
		var object Object
		object.File, rest, _ = strings.Cut(rest, "\x00")
		object.Soname, rest, _ = strings.Cut(rest, "\x00")
		objects = append(objects, object)
	}
	return objects
}
