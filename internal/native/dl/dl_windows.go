//go:build !nodlopen

package dl

import (
	"fmt"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Open loads a library by its path or its bare name. A bare name is searched for in the program's
// directory and System32, never in the working directory or on PATH, where anyone can plant one.
func Open(name string) (Handle, error) {
	flags := uintptr(windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	if strings.ContainsAny(name, `/\:`) {
		file, err := filepath.Abs(name)
		if err == nil {
			err = checkFile(file)
		}
		if err != nil {
			return 0, err // The caller adds the path to the message.
		}
		name, flags = extendedPath(file), flags|windows.LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR
	}
	handle, err := windows.LoadLibraryEx(name, 0, flags)
	return Handle(handle), err
}

// extendedPath gives a long path the prefix that lifts MAX_PATH.
func extendedPath(file string) string {
	if len(file) < windows.MAX_PATH || strings.HasPrefix(file, `\\?\`) {
		return file
	}
	if share, ok := strings.CutPrefix(file, `\\`); ok {
		return `\\?\UNC\` + share
	}
	return `\\?\` + file
}

// OpenUnseen is the same as Open here, because Open never searches the working directory.
func OpenUnseen(name string) (Handle, error) { return Open(name) }

// Preview finds no file: Windows reveals it only by loading it.
func Preview(string) string { return "" }

// BuildID is nil on Windows, where the file of a loaded library cannot be overwritten.
func BuildID(string) []byte { return nil }

// DisableImport is not implemented on Windows.
func DisableImport(string, string) bool { return false }

// Symbol returns the address of a function or variable.
func (h Handle) Symbol(name string) (uintptr, error) {
	return windows.GetProcAddress(windows.Handle(h), name)
}

// Close releases the library.
func (h Handle) Close() error { return windows.FreeLibrary(windows.Handle(h)) }

// File returns the path under which the loader opened the library.
func (h Handle) File() (string, error) {
	// A name that does not fit is cut short without an error.
	for size := uint32(windows.MAX_PATH); ; size *= 4 {
		buffer := make([]uint16, size)
		length, err := windows.GetModuleFileName(windows.Handle(h), &buffer[0], size)
		if err != nil {
			return "", fmt.Errorf("GetModuleFileName: %w", err)
		}
		if length < size {
			file := windows.UTF16ToString(buffer[:length])
			if share, ok := strings.CutPrefix(file, `\\?\UNC\`); ok {
				return `\\` + share, nil
			}
			return strings.TrimPrefix(file, `\\?\`), nil
		}
	}
}

// Objects lists the libraries in this process.
func Objects() []Object {
	const handleSize = uint32(unsafe.Sizeof(windows.Handle(0)))
	var modules []windows.Handle
	needed := 256 * handleSize
	for needed > uint32(len(modules))*handleSize {
		modules = make([]windows.Handle, needed/handleSize)
		if windows.EnumProcessModules(windows.CurrentProcess(), &modules[0], needed, &needed) != nil {
			return nil
		}
	}
	var objects []Object
	for _, module := range modules[1:max(1, needed/handleSize)] { // The program comes first.
		if file, err := Handle(module).File(); err == nil {
			objects = append(objects, Object{File: file})
		}
	}
	return objects
}
