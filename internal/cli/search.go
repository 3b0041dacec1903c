package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/probe"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/snapshot"
)

// searchOptions are the flags that say which installation is wanted, and on which machine.
type searchOptions struct {
	root, cuda, forFile, replay      string
	require                          []string
	strict, forGPU, forPython, noPin bool
	mayInstall                       bool // --install, which ci and exec have.
	assumedGPUs                      gpuList
	assumedDriver                    driverVersion

	recorded host.Machine     // The machine that --replay names, once it is read. The snapshot command sets it to a recorder.
	resolved *resolve.Request // The result of request, once it has succeeded.
}

func (a *app) addSearchFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.root, "root", "", "use the installation at `DIR`, and no other")
	flags.StringVar(&a.cuda, "cuda", "", "ask for a `VERSION`: 12, 12.4, cu124 or '>=12.2,<13'")
	flags.StringArrayVar(&a.require, "require", nil, "ask for a `LIST` of components, such as nvcc,cublas")
	flags.BoolVar(&a.strict, "strict", false, "fail if CUDA_HOME or a similar variable would get a warning")
	flags.BoolVar(&a.forGPU, "for-gpu", false, "ask for an installation that the driver and GPUs can use")
	flags.BoolVar(&a.forPython, "for-python", false, "ask for one that the active Python's PyTorch, JAX, CuPy\nor TensorFlow can use")
	flags.StringVar(&a.forFile, "for-file", "", "ask for one with the libraries that a built program,\nlibrary or directory `FILE` needs")
	flags.Var(&a.assumedGPUs, "gpu", "assume a `LIST` of GPUs, such as 8.6,9.0a,12.0+PTX, and query no hardware")
	flags.Var(&a.assumedDriver, "driver", "assume a driver for this CUDA `VERSION`, and query no hardware")
	flags.BoolVar(&a.noPin, "no-pin", false, "ignore the project's "+resolve.PinName)
	flags.StringVar(&a.replay, "replay", "", "search the machine in a snapshot `FILE`")
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		if flags.Changed("for-file") && a.forFile == "" {
			return usageError("--for-file is empty (is a variable unset?)")
		}
		if flags.Changed("root") && a.root == "" {
			a.warn("--root is empty (is a variable unset?), so it is ignored and the whole machine is searched")
		}
		return nil
	}
}

// machine returns the replayed machine, or this one.
func (a *app) machine() (host.Machine, error) {
	switch {
	case a.recorded != nil:
		return a.recorded, nil
	case a.replay == "":
		return host.Real(), nil
	}
	file, err := os.Open(a.replay)
	if err != nil {
		return nil, usageError("--replay: %w", err)
	}
	defer file.Close()
	recording, err := snapshot.Read(file)
	if err != nil {
		return nil, usageError("--replay: %s: %w", a.replay, err)
	}
	a.recorded = recording.Machine()
	return a.recorded, nil
}

// refuseReplay rejects --replay for a command that acts on this machine.
func (a *app) refuseReplay(what string) error {
	if a.replay != "" {
		return usageError("%s acts on this machine, so it cannot take --replay", what)
	}
	return nil
}

// filterFlags narrow the choice of an installation.
var filterFlags = []string{"cuda", "require", "strict", "for-gpu", "for-python", "for-file"}

// refuseFlags rejects flags that would have no effect.
func refuseFlags(cmd *cobra.Command, reason string, names ...string) error {
	for _, name := range names {
		if cmd.Flags().Changed(name) {
			return usageError("%s, so it cannot take --%s", reason, name)
		}
	}
	return nil
}

// options returns what the flags ask for.
func (a *app) options() (resolve.Options, error) {
	machine, err := a.machine()
	if err != nil {
		return resolve.Options{}, err
	}
	options := resolve.Options{
		Machine: machine, Root: a.root, Version: a.cuda, Require: resolve.SplitComponents(a.require...), Strict: a.strict,
		GPUs: a.assumedGPUs, Driver: a.assumedDriver.Version, ForGPU: a.forGPU,
		ForPython: a.forPython, CheckPython: true, MayInstall: a.mayInstall,
	}
	if !a.noPin {
		options.PinDir = "."
	}
	if a.replay == "" {
		options.Probe = a.prober()
	}
	if a.forFile != "" {
		options.File, err = resolve.ReadFile(a.forFile)
	}
	return options, err
}

func (a *app) prober() *probe.Prober {
	if a.gpuProber == nil {
		a.gpuProber = &probe.Prober{Environ: host.Real().Environ(), Limit: a.driverLimit}
	}
	return a.gpuProber
}

// request returns the resolved flags. The first call prints the request's warnings.
func (a *app) request() (*resolve.Request, error) { return a.requestBy(resolve.Resolve) }

func (a *app) requestBy(resolver func(resolve.Options) (*resolve.Request, error)) (*resolve.Request, error) {
	if a.resolved != nil {
		return a.resolved, nil
	}
	options, err := a.options()
	if err != nil {
		return nil, err
	}
	request, err := resolver(options)
	if err != nil {
		return nil, err
	}
	a.resolved = request
	a.warnAll(request.Warnings)
	return request, nil
}

// choose finds the installation that the flags ask for. It does not print the installation's warnings.
func (a *app) choose() (*discover.Installation, error) {
	request, err := a.request()
	if err != nil {
		return nil, err
	}
	return request.Find()
}

// chooseAndWarn is choose, and prints the installation's warnings.
func (a *app) chooseAndWarn() (*discover.Installation, error) {
	in, err := a.choose()
	if err == nil {
		a.warnAll(in.WarningTexts())
	}
	return in, err
}
