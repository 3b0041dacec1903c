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
	// Dir is the directory to install into. Toolkits that are already in it are found too, after those on the rest of
	// the machine. If Dir is empty, the directory of the cuda-env command is used: $CUDA_ENV_HOME, or else
	// ~/.local/share/cuda-env (%LOCALAPPDATA%\cuda-env on Windows).
	Dir string

	// ForFile is a built program, library or directory. The toolkit must then be of the CUDA major that it was built
	// for, and have every library that it links.
	ForFile string

	// Approve is called before any archive is downloaded, and only if a download is needed. To refuse, return an error:
	// errors.Is then finds it in the error of [Toolkit]. Downloading accepts NVIDIA's licence, so this is the place to
	// ask the user.
	Approve func(Plan) error

	// Progress is called as the download advances, with the bytes received so far and the Plan's Size.
	// Calls come from other goroutines, one at a time, and end before Toolkit returns.
	Progress func(done, total int64)
}

// Toolkit returns a toolkit that fits the Finder, the driver and the GPUs. It installs one if the machine has none.
//
// It fetches only the components of Finder.Require, the libraries that Options.ForFile links, and their dependencies.
// If there are none of these, it provides NVRTC. If Finder.Require has a compiler or headers, it also fetches whatever
// else is needed to compile a kernel.
//
// It starts the driver in this process, and neither chooses nor installs a toolkit that the driver or a GPU cannot use.
// On a machine with no driver, any toolkit fits. With Finder.Root, it only checks that one toolkit and installs
// nothing.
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
		asked.File, err = resolve.ReadFile(options.ForFile)
		if err != nil {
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
		request, err = resolveWithStore(asked, options.Dir)
		if err == nil {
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

// withStore is a machine on which CUDA_ENV_HOME seems to be dir. It lets us search Options.Dir without changing this
// process's environment.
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
	if options.Dir != "" {
		home.Setting = "Options.Dir" // CUDA_ENV_HOME has no effect then, so errors must not advise it.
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

// startDriver starts the driver, and returns a probe that remembers its version and GPUs. A driver can take seconds to
// start, and cannot be interrupted. So it starts in a goroutine, which goes on alone if ctx is cancelled.
func startDriver(ctx context.Context) (resolve.Probe, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	driver, started := &probe.InProcess{}, make(chan struct{})
	go func() {
		_, _ = driver.Hardware() // The probe remembers the result, which package resolve asks for later.
		close(started)
	}()
	select {
	case <-started:
		return driver, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
