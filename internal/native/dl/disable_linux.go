//go:build !nodlopen && (amd64 || arm64)

package dl

import (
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

// relocation is Elf64_Rela.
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
	handle, err := purego.Dlopen(file, purego.RTLD_NOW|noLoad)
	if err != nil {
		return false
	}
	defer Handle(handle).Close()
	library := Handle(handle).linkMap()
	returnZero, err := purego.Dlsym(purego.RTLD_DEFAULT, "sched_yield") // It ignores arguments, and on Linux always returns 0.
	if library == nil || err != nil {
		return false
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }() // The table is read-only if the library was linked with -z now.
	plt := unsafe.Slice((*relocation)(library.table(pltTag)), library.value(pltSizeTag)/unsafe.Sizeof(relocation{}))
	for _, entry := range plt {
		imported := (*symbol)(unsafe.Add(library.table(symbolsTag), uintptr(entry.symbol)*unsafe.Sizeof(symbol{})))
		if unix.BytePtrToString((*byte)(unsafe.Add(library.table(stringsTag), imported.name))) == function {
			*(*uintptr)(ccall.Pointer(library.base + entry.offset)) = returnZero
			return true
		}
	}
	return false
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
