//go:build !nodlopen && (amd64 || arm64)

package dl

import (
	"bytes"
	"encoding/binary"
	"runtime/debug"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/cudaenv/cudaenv/internal/native/ccall"
)

// Tags of the dynamic section, from elf.h.
const (
	pltSizeTag = 2  // DT_PLTRELSZ
	symbolsTag = 6  // DT_SYMTAB
	pltTag     = 23 // DT_JMPREL
)

const noLoad = 4 // RTLD_NOLOAD

// relocation is an ELF relocation with an addend.
type relocation struct {
	offset    uintptr
	_, symbol uint32
	_         int64
}

// symbol is Elf64_Sym.
type symbol struct {
	name uint32
	_    [20]byte
}

// DisableImport makes a loaded library's own calls to a C function do nothing and return 0. Other libraries are
// not affected. It rewrites one slot of the library's procedure linkage table, and reports whether it could.
func DisableImport(file, function string) (done bool) {
	returnZero, err := purego.Dlsym(purego.RTLD_DEFAULT, "sched_yield") // A harmless replacement: it ignores its arguments, and on Linux always returns 0.
	if err != nil {
		return false
	}
	withLoaded(file, func(library *linkMap) {
		plt := unsafe.Slice((*relocation)(library.table(pltTag)), library.value(pltSizeTag)/unsafe.Sizeof(relocation{}))
		for _, entry := range plt {
			imported := (*symbol)(unsafe.Add(library.table(symbolsTag), uintptr(entry.symbol)*unsafe.Sizeof(symbol{})))
			if unix.BytePtrToString((*byte)(unsafe.Add(library.table(stringsTag), imported.name))) == function {
				*(*uintptr)(ccall.Pointer(library.base + entry.offset)) = returnZero // With -z now the table is read-only. withLoaded then recovers from the fault.
				done = true
			}
		}
	})
	return done
}

// BuildID returns the GNU build ID of a loaded library, or nil. It reads the image in memory, because the
// file may have been replaced since.
func BuildID(file string) (id []byte) {
	withLoaded(file, func(library *linkMap) {
		// Linkers put the ID's note right after the program headers, so it is in the first page. A note holds, in this order:
		// the size of the ID, the type NT_GNU_BUILD_ID (3), the name "GNU", and the ID. See elf(5).
		page := unsafe.Slice((*byte)(ccall.Pointer(library.base)), 4096)
		if before, after, found := bytes.Cut(page, []byte("\x03\x00\x00\x00GNU\x00")); found {
			id = bytes.Clone(after[:binary.LittleEndian.Uint32(before[len(before)-4:])])
		}
	})
	return id
}

// withLoaded lets visit use the memory of a library that is already loaded. A fault there only ends the visit.
func withLoaded(file string, visit func(*linkMap)) {
	handle, err := purego.Dlopen(file, purego.RTLD_NOW|noLoad)
	if err != nil {
		return
	}
	defer Handle(handle).Close()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	if library := Handle(handle).linkMap(); library != nil {
		visit(library)
	}
}

func (m *linkMap) value(tag uintptr) uintptr {
	for entry := m.dynamic; entry.tag != 0; entry = (*dynamicEntry)(unsafe.Add(unsafe.Pointer(entry), unsafe.Sizeof(*entry))) {
		if entry.tag == tag {
			return entry.value
		}
	}
	return 0
}

func (m *linkMap) table(tag uintptr) unsafe.Pointer {
	address := m.value(tag)
	if address < m.base { // glibc has added the base address already, and musl has not.
		address += m.base
	}
	return ccall.Pointer(address)
}
