package driver

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/cuda/gpuarch"
	"github.com/cudaenv/cudaenv/internal/native/cu"
	"github.com/cudaenv/cudaenv/toolkit"
)

// Driver is a loaded libcuda or nvcuda.dll. A process may open it more than once.
type Driver struct {
	guard    guard
	library  *dlinfo.Library
	api      *cu.API
	identity uintptr // The address of cuInit, which is equal for two Drivers of the same loaded library.
}

// Open loads the library that toolkit.Finder's Driver method locates. It needs no toolkit and no GPU.
func Open() (*Driver, error) {
	file, err := toolkit.Finder{}.Driver()
	if err != nil {
		return nil, fmt.Errorf("driver: %w", err)
	}
	return OpenFile(file)
}

// OpenFile loads the driver library at path. It refuses, without loading it, a file that is empty, truncated
// or for another processor, and NVIDIA's link-time stub, whose error matches [ErrStubLibrary].
func OpenFile(path string) (*Driver, error) {
	file, err := loadable(path)
	if err != nil {
		return nil, fmt.Errorf("driver: cannot load %s: %w", cmp.Or(path, "an empty path"), err)
	}
	library, err := dlinfo.Open(file)
	if err != nil {
		return nil, fmt.Errorf("driver: %w", err)
	}
	d := &Driver{library: library}
	d.api = cu.New(library, d.failure)
	if d.identity, err = d.api.Identity(); err != nil {
		_ = library.Close() // The first error matters more.
		return nil, fmt.Errorf("driver: not a CUDA driver: %w", err)
	}
	return d, nil
}

func loadable(path string) (string, error) {
	file, err := filepath.Abs(path) // Given a bare name, the loader would search, and might load another file than we check.
	if err != nil {
		return "", err
	}
	info, err := binfile.Inspect(file)
	if err != nil {
		return "", err
	}
	if err := info.Check(runtime.GOOS, runtime.GOARCH); err != nil {
		return "", err
	}
	if info.Stub { // Its soname is libcuda.so.1, so once it is loaded, the whole process would get it instead of the driver.
		return "", fmt.Errorf("it is a link-time stub, not a driver: %w", ErrStubLibrary)
	}
	return file, nil
}

func (d *Driver) failure(symbol string, result cu.Result) error {
	name, cause := Code(result).explain()
	return &Error{
		Call: symbol, Code: Code(result), Cause: cause,
		Name: cmp.Or(d.api.GetErrorName(result), name), Text: d.api.GetErrorString(result),
	}
}

// do runs calls that need no context, with the library held.
func (d *Driver) do(work func(*cu.API) error) error {
	if d == nil || d.api == nil || !d.guard.enter() {
		return refuse(ErrClosed, "the driver is not open")
	}
	defer d.guard.leave()
	return work(d.api)
}

// askDriver initializes the driver, and makes a call that returns a value.
func askDriver[T any](d *Driver, question func(*cu.API) (T, error)) (answer T, err error) {
	err = d.do(func(api *cu.API) error {
		if err = api.Init(); err == nil {
			answer, err = question(api)
		}
		return err
	})
	return answer, err
}

// File returns the file that was loaded, with every link resolved.
func (d *Driver) File() string {
	if d == nil || d.library == nil {
		return ""
	}
	return d.library.File()
}

// Version returns the newest CUDA version that the driver supports. It does not initialize the driver, so it
// works even where [Driver.Init] fails.
func (d *Driver) Version() (version toolkit.Version, err error) {
	err = d.do(func(api *cu.API) error {
		number, err := api.DriverGetVersion()
		version = toolkit.Version(gpuarch.Release(number).Version())
		return err
	})
	return version, err
}

// Init initializes the driver, which takes about a tenth of a second the first time. Methods that need it
// call it themselves. On a machine with no GPU its error matches [ErrNoDevice].
func (d *Driver) Init() error { return d.do((*cu.API).Init) }

// Close closes the contexts that were made through d, and releases the library.
func (d *Driver) Close() error {
	contexts.Lock()
	defer contexts.Unlock()
	if err := d.do(func(*cu.API) error { return nil }); err != nil {
		return err
	}
	mine := contexts.matching(func(c *Context) bool { return c.device.driver == d })
	if err := checkIdle(mine); err != nil {
		return err
	}
	err := closeAll(mine, "the driver was closed")
	d.guard.shut()
	return cmp.Or(err, d.library.Close())
}
