//go:build !nodlopen && (amd64 || arm64)

package dl

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/native/signals"
)

// Requests of dlinfo(3).
const (
	requestLinkMap        = 2
	requestSearchInfo     = 4
	requestSearchInfoSize = 5
)

// Open loads a library by its path or its bare name, unless the file would hang or crash the loader.
// For a bare name the loader searches its whole path, including relative entries of LD_LIBRARY_PATH, which could load a
// file from the working directory. Code that searches for CUDA's libraries uses Preview and OpenUnseen to avoid that.
func Open(name string) (Handle, error) {
	if strings.Contains(name, "/") {
		if err := checkFile(name); err != nil {
			return 0, err // The caller adds the path to the message.
		}
	} else if loadedFile(name) == "" {
		for _, file := range candidates(name) {
			if err := checkFile(file); err != nil {
				return 0, fmt.Errorf("%s: %w", file, err)
			}
		}
	}
	return load(name)
}

// OpenUnseen asks the loader for a bare name, such as "libcuda.so.1", for which Preview found no file. That is worth trying,
// because the loader may search places that Preview does not know.
// It refuses if the search path has a relative entry: the loader could then load a file from the working directory.
func OpenUnseen(name string) (Handle, error) {
	dirs := reportedSearchDirs()
	if dirs == nil {
		dirs = search.SplitLibraryPath(os.Getenv("LD_LIBRARY_PATH"))
	}
	if slices.ContainsFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) }) {
		return 0, errors.New("no such library in the loader's absolute directories; relative and empty entries of LD_LIBRARY_PATH are not searched")
	}
	return load(name)
}

func load(name string) (Handle, error) {
	defer signals.Preserve()() // The library's constructors may install signal handlers.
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

// linkMap is the public start of struct link_map.
type linkMap struct {
	base    uintptr
	name    *byte
	dynamic *dynamicEntry
}

func (h Handle) linkMap() (library *linkMap) {
	if !h.info(requestLinkMap, unsafe.Pointer(&library)) {
		return nil
	}
	return library
}

// File returns the path under which the loader opened the library.
func (h Handle) File() (string, error) {
	library := h.linkMap()
	if library == nil {
		return "", errors.New("dlinfo does not know the library's file")
	}
	return unix.BytePtrToString(library.name), nil
}

func (h Handle) info(request uintptr, result unsafe.Pointer) bool {
	dlinfo, err := purego.Dlsym(purego.RTLD_DEFAULT, "dlinfo")
	if err != nil {
		return false
	}
	status, _, _ := purego.SyscallN(dlinfo, uintptr(h), request, uintptr(result))
	return int32(status) == 0
}
