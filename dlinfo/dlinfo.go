// Package dlinfo opens shared libraries without cgo, looks up their symbols, and says which
// file each one really is. It uses dlopen and dlinfo on Linux, and LoadLibraryEx and
// GetModuleFileName on Windows.
//
// On Linux a program that imports it needs the C library's loader, even with CGO_ENABLED=0. The
// build tag nodlopen gives a static program instead, in which [Open] returns [ErrUnsupported].
//
// Everything here is safe to call from many goroutines.
package dlinfo

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/native/dl"
)

var (
	// ErrUnsupported is matched by the error of a build that cannot load libraries.
	ErrUnsupported = dl.ErrUnsupported
	// ErrNoSymbol is matched by the error for a symbol that a library lacks.
	ErrNoSymbol = errors.New("no such symbol")
	// ErrClosed is matched by the error for the use of a library that is not open.
	ErrClosed = errors.New("the library is closed")
)

// Library is an open shared library.
type Library struct {
	file   string
	mutex  sync.RWMutex
	handle dl.Handle // Zero once closed.
}

// Open loads a library by its path, or by a bare name that the system's loader searches for.
// On Windows that search leaves out PATH and the working directory.
// Signal handlers that the library's constructors install are removed again.
//
// A truncated file or a FIFO, which would crash or hang the loader, is an error. The files of
// the library's own dependencies are not checked. Its symbols do not become global.
func Open(name string) (*Library, error) {
	if name == "" || strings.ContainsRune(name, 0) {
		return nil, fmt.Errorf("cannot load %q: not the name of a library", name)
	}
	handle, err := dl.Open(name)
	if err != nil {
		return nil, fmt.Errorf("cannot load %s: %w", name, err)
	}
	file, err := handle.File()
	if err != nil {
		return nil, fmt.Errorf("cannot load %s: %w", name, errors.Join(err, handle.Close()))
	}
	return &Library{file: realFile(file), handle: handle}, nil
}

// File returns the library's absolute path, with every link resolved. It outlives Close.
func (l *Library) File() string {
	if l == nil {
		return ""
	}
	return l.file
}

// Dir returns the directory of [Library.File].
func (l *Library) Dir() string {
	if l.File() == "" {
		return ""
	}
	return filepath.Dir(l.file)
}

// Symbol returns the address of a function or variable, for use with purego or syscall.SyscallN.
// The address is valid until Close.
func (l *Library) Symbol(name string) (uintptr, error) {
	if l == nil {
		return 0, ErrClosed
	}
	l.mutex.RLock()
	defer l.mutex.RUnlock()
	if l.handle == 0 {
		return 0, fmt.Errorf("looking up %s in %s: %w", name, l.file, ErrClosed)
	}
	if !strings.ContainsRune(name, 0) {
		if address, err := l.handle.Symbol(name); err == nil {
			return address, nil
		}
	}
	return 0, fmt.Errorf("%w: %s in %s", ErrNoSymbol, name, l.file)
}

// Close releases the library. The system unloads it when nothing else holds it.
func (l *Library) Close() error {
	if l == nil {
		return ErrClosed
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	err := ErrClosed
	if l.handle != 0 {
		err = l.handle.Close()
		l.handle = 0
	}
	if err != nil {
		return fmt.Errorf("closing %s: %w", l.file, err)
	}
	return nil
}

// Loaded reports whether this process holds a library, and gives its real file. The name is
// a path, the base name of a file, or a soname such as "libcuda.so.1". It loads nothing.
func Loaded(name string) (file string, ok bool) {
	same := func(a, b string) bool { return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b) }
	if name == "" {
		return "", false
	}
	if filepath.Base(name) != name {
		name = realFile(name)
	}
	for _, object := range dl.Objects() {
		file := realFile(object.File)
		if same(name, file) || same(name, filepath.Base(file)) || same(name, filepath.Base(object.File)) || name == object.Soname {
			return file, true
		}
	}
	return "", false
}

// LoadedFiles returns the real files of the libraries that this process holds.
func LoadedFiles() []string {
	var files []string
	for _, object := range dl.Objects() {
		files = append(files, realFile(object.File))
	}
	return files
}

// realFile returns the absolute path of file, with links resolved. It skips a step that fails instead of returning an
// error, because a library stays loaded after its file is deleted.
func realFile(file string) string {
	if resolved, err := filepath.EvalSymlinks(file); err == nil {
		file = resolved
	}
	if absolute, err := filepath.Abs(file); err == nil {
		file = absolute
	}
	return file
}
