package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/snapshot"
)

// searchOptions are the flags that say which installation is wanted, and on which machine.
type searchOptions struct {
	root, cuda, replay               string
	require                          []string
	strict, forGPU, forPython, noPin bool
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
	flags.Var(&a.assumedGPUs, "gpu", "assume a `LIST` of GPUs, such as 8.6,9.0, and query no hardware")
	flags.Var(&a.assumedDriver, "driver", "assume a driver for this CUDA `VERSION`, and query no hardware")
	flags.BoolVar(&a.noPin, "no-pin", false, "ignore the project's "+resolve.PinName)
	flags.StringVar(&a.replay, "replay", "", "search the machine in a snapshot `FILE`")
	root.PersistentPreRun = func(*cobra.Command, []string) {
		if flags.Changed("root") && a.root == "" {
			a.warn("--root is empty (is a variable unset?), so it is ignored and the whole machine is searched")
		}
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
var filterFlags = []string{"cuda", "require", "strict", "for-gpu", "for-python"}

// refuseFlags rejects flags that would have no effect.
func refuseFlags(cmd *cobra.Command, reason string, names ...string) error {
	for _, name := range names {
		if cmd.Flags().Changed(name) {
			return usageError("%s, so it cannot take --%s", reason, name)
		}
	}
	return nil
}

// request returns what the flags and the pin file ask for. The first call prints its warnings.
func (a *app) request() (*resolve.Request, error) {
	if a.resolved != nil {
		return a.resolved, nil
	}
	machine, err := a.machine()
	if err != nil {
		return nil, err
	}
	options := resolve.Options{
		Machine: machine, Root: a.root, Version: a.cuda, Require: resolve.SplitComponents(a.require...), GPUs: a.assumedGPUs,
		Strict: a.strict, ForPython: a.forPython, CheckPython: true,
	}
	if !a.noPin {
		options.PinDir = "."
	}
	if a.resolved, err = resolve.Resolve(options); err == nil {
		a.warnAll(a.resolved.Warnings)
	}
	return a.resolved, err
}

// query returns the search for the request, with --for-gpu applied.
func (a *app) query() (discover.Query, error) {
	request, err := a.request()
	if err != nil {
		return discover.Query{}, err
	}
	query := request.Query()
	if a.forGPU {
		err = a.restrictToHardware(&query)
	}
	return query, err
}

// choose finds the installation that the flags ask for. It prints no warning.
func (a *app) choose() (*discover.Installation, error) {
	result, err := a.search(discover.Find)
	if err != nil {
		return nil, err
	}
	return result.Chosen, nil
}

// search runs the query. It returns a result even with an error, unless the flags or the pin file are invalid.
func (a *app) search(run func(discover.Query) (*discover.Result, error)) (*discover.Result, error) {
	query, err := a.query()
	if err != nil {
		return nil, err
	}
	return run(query)
}

// chooseAndWarn is choose, and prints the installation's warnings.
func (a *app) chooseAndWarn() (*discover.Installation, error) {
	in, err := a.choose()
	if err == nil {
		a.warnAll(in.WarningTexts())
	}
	return in, err
}
