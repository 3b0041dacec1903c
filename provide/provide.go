// Package provide gives a program the CUDA toolkit that it needs, on a machine that may have only a driver.
//
// [Toolkit] takes a fitting toolkit that is on the machine, or else downloads one from NVIDIA, without root. It makes
// the same decisions as the command "cuda-env exec --install", and shares that command's directory of toolkits.
// The variable CUDA_ENV_MIRROR replaces NVIDIA's site with an https:, http: or file: address.
//
// This package links net/http. Package toolkit, which only searches, does not.
package provide

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/install"
	"github.com/cudaenv/cudaenv/internal/probe"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/resolve/bridge"
	"github.com/cudaenv/cudaenv/internal/store"
	"github.com/cudaenv/cudaenv/toolkit"
)

// Options say where and how to install. The zero value installs into the user's own directory, without asking.
type Options struct {
	// Dir is the directory to install into. It is searched too, after the rest of the machine.
	// If it is empty, it is the one that cuda-env uses: $CUDA_ENV_HOME, or else ~/.local/share/cuda-env
	// (%LOCALAPPDATA%\cuda-env on Windows).
	Dir string

	// ForFile is a built program, library or directory. The toolkit must then be of the CUDA major that it was built
	// for, and have every library that it links.
	ForFile string

	// Approve is called before any archive is downloaded, and only if one must be. To refuse, return an error, which
	// the error of Toolkit then matches. Downloading accepts NVIDIA's licence, so this is the place to ask the user.
	Approve func(Plan) error

	// Progress is called as the download advances, with the bytes received so far and the Plan's Size.
	// Calls come from other goroutines, one at a time, and end before Toolkit returns.
	Progress func(done, total int64)
}

// Toolkit returns a toolkit that fits the Finder, the driver and the GPUs. It installs one if the machine has none.
//
// It fetches only Finder.Require, the libraries of Options.ForFile, and their dependencies. If those name nothing, it
// provides NVRTC. Where the Finder requires a compiler or headers, the toolkit can also compile a kernel.
//
// It starts the driver in this process. A toolkit that the driver or a GPU cannot use does not count, and none is
// installed. On a machine with no driver, any toolkit fits. With Finder.Root it only checks that toolkit.
//
// It uses no network if a toolkit fits, and prints nothing. Many goroutines and processes may call it at once: one
// installs, and the others wait. If ctx ends or the installation fails, no partial toolkit is left.
//
// Use the result's methods, or pass it to nvrtc.OpenToolkit. [toolkit.Find] may choose another toolkit, because it
// knows neither the driver nor Options.Dir.
func Toolkit(ctx context.Context, finder toolkit.Finder, options Options) (*toolkit.Toolkit, error) {
	asked, err := resolveOptions(ctx, finder, options)
	if err != nil {
		return nil, err
	}
	var warnings []string
	in, err := findOrInstall(ctx, asked, options, func(warning string) { warnings = append(warnings, warning) })
	if err != nil {
		return nil, err
	}
	found := bridge.Toolkit(in).(*toolkit.Toolkit)
	found.Warnings = append(found.Warnings, warnings...)
	return found, nil
}

func resolveOptions(ctx context.Context, finder toolkit.Finder, options Options) (resolve.Options, error) {
	if ctx == nil || finder.Host != nil {
		return resolve.Options{}, fmt.Errorf("%w: provide.Toolkit needs a context, and works on this machine only, so Finder.Host must be nil", toolkit.ErrInvalid)
	}
	asked, err := bridge.Options(finder)
	if err != nil {
		return asked, err
	}
	asked.ToRun, asked.MayInstall = true, true
	if options.ForFile != "" {
		if asked.File, err = resolve.ReadFile(options.ForFile); err != nil {
			return asked, err
		}
	}
	asked.Probe, err = startDriver(ctx)
	return asked, err
}

func findOrInstall(ctx context.Context, asked resolve.Options, options Options, warn func(string)) (*discover.Installation, error) {
	request, err := resolve.Resolve(asked)
	if err != nil {
		return nil, err
	}
	if asked.Root != "" {
		return request.Find()
	}
	in, err := request.Present()
	if in == nil && err == nil && options.Dir != "" {
		if request, err = resolveWithStore(asked, options.Dir); err == nil {
			in, err = request.Present()
		}
	}
	if in != nil || err != nil {
		return in, err
	}
	if err := installFor(ctx, request, options, warn); err != nil {
		return nil, &discover.Error{
			Message: "this machine has no CUDA toolkit that fits, and installing one failed: " + err.Error(),
			Causes:  []error{toolkit.ErrNotFound, err},
		}
	}
	return request.Find()
}

func resolveWithStore(asked resolve.Options, dir string) (*resolve.Request, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("%w: Options.Dir: %w", toolkit.ErrInvalid, err)
	}
	asked.Machine = withStore{asked.Machine, dir}
	return resolve.Resolve(asked)
}

// withStore is a machine whose store is in another directory. This process's own variables stay as they are.
type withStore struct {
	host.Machine
	dir string
}

func (m withStore) Getenv(name string) string {
	if name == store.HomeVariable {
		return m.dir
	}
	return m.Machine.Getenv(name)
}

func installFor(ctx context.Context, request *resolve.Request, options Options, warn func(string)) error {
	home, err := store.Locate(request.Machine)
	if err != nil {
		return err
	}
	installer := install.New(home)
	installer.InLibrary = true
	if options.Approve != nil {
		installer.Approve = func(plan install.Plan) error { return options.Approve(newPlan(plan)) }
	}
	if options.Progress != nil {
		installer.Report = reporter(options.Progress)
	}
	return installer.Ensure(ctx, request, "", warn)
}

// startDriver returns a probe that has its answer. A driver can take seconds to start, and cannot be interrupted,
// so it starts in a goroutine that a cancelled call leaves behind.
func startDriver(ctx context.Context) (resolve.Probe, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	driver, started := &probe.InProcess{}, make(chan struct{})
	go func() {
		_, _ = driver.Hardware() // The probe keeps the answer for package resolve.
		close(started)
	}()
	select {
	case <-started:
		return driver, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
