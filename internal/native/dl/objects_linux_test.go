//go:build !nodlopen && (amd64 || arm64)

package dl

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const libm = "libm.so.6"

// copyOfLibm gives a library that nothing else holds. It needs no compiler, so it serves under QEMU too.
func copyOfLibm(t *testing.T, edit func(parsed *elf.File, content []byte)) string {
	t.Helper()
	handle, err := Open(libm)
	require.NoError(t, err)
	original, err := handle.File()
	require.NoError(t, err)
	require.NoError(t, handle.Close())
	content, err := os.ReadFile(original)
	require.NoError(t, err)
	parsed, err := elf.NewFile(bytes.NewReader(content))
	require.NoError(t, err)
	edit(parsed, content)
	file := filepath.Join(t.TempDir(), "copy é.so")
	require.NoError(t, os.WriteFile(file, content, 0o644))
	return file
}

func keepAll(*elf.File, []byte) {}

func dropSoname(parsed *elf.File, content []byte) {
	dynamic := parsed.SectionByType(elf.SHT_DYNAMIC)
	for entry := range slices.Chunk(content[dynamic.Offset:][:dynamic.Size], int(dynamic.Entsize)) {
		if elf.DynTag(binary.NativeEndian.Uint64(entry)) == elf.DT_SONAME {
			binary.NativeEndian.PutUint64(entry, uint64(elf.DT_DEBUG))
		}
	}
}

// protectDynamic makes the dynamic segment read-only. glibc 2.35 and later then leave it unrelocated, as musl does.
func protectDynamic(parsed *elf.File, content []byte) {
	headers := binary.NativeEndian.Uint64(content[unsafe.Offsetof(elf.Header64{}.Phoff):])
	index := slices.IndexFunc(parsed.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_DYNAMIC })
	header := content[headers:][index*binary.Size(elf.Prog64{}):]
	binary.NativeEndian.PutUint32(header[unsafe.Offsetof(elf.Prog64{}.Flags):], uint32(elf.PF_R))
}

func TestObjectsGiveFilesAndSonames(t *testing.T) {
	want := []Object{{copyOfLibm(t, keepAll), libm}, {copyOfLibm(t, dropSoname), ""}, {copyOfLibm(t, protectDynamic), libm}}
	before := Objects()
	var handles []Handle
	for _, object := range want {
		handle, err := Open(object.File)
		require.NoError(t, err)
		handles = append(handles, handle)
	}
	assert.Equal(t, slices.Concat(before, want), Objects())
	for _, handle := range handles {
		require.NoError(t, handle.Close())
	}
	assert.Equal(t, before, Objects())

	assert.True(t, slices.ContainsFunc(before, func(o Object) bool { return o.Soname == "libc.so.6" }), before)
	for _, object := range before {
		assert.FileExists(t, object.File, "neither the program nor the vDSO is listed")
	}
}

func TestObjectsOutgrowAnyListing(t *testing.T) {
	want := Objects()
	require.NotEmpty(t, want)
	for size := 1; size < 500; size++ {
		require.Equal(t, want, listObjects(size), size)
	}
}

// Other code, such as the driver, loads libraries whenever it likes. Go code in the walk would hang here.
func TestListingWhileLibrariesAndThreadsComeAndGo(t *testing.T) {
	file, before := copyOfLibm(t, keepAll), Objects()
	var done atomic.Bool
	var others sync.WaitGroup
	others.Go(func() {
		for !done.Load() {
			handle, err := OpenUnseen(file)
			if !assert.NoError(t, err) || !assert.NoError(t, handle.Close()) {
				return
			}
		}
	})
	for _, disturb := range []func(){runtime.GC, runtime.LockOSThread, runtime.LockOSThread} {
		others.Go(func() {
			for !done.Load() {
				var one sync.WaitGroup
				one.Go(disturb) // A thread ends with a goroutine that is locked to it.
				one.Wait()
			}
		})
	}
	for range 3000 {
		got := Objects()
		if !assert.Equal(t, before, slices.DeleteFunc(got, func(o Object) bool { return o == Object{file, libm} })) {
			break
		}
	}
	done.Store(true)
	others.Wait()
}
