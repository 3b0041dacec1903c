package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/fakefs"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/toolkit"
)

// searchOptions are the flags that say which installation is wanted, and on which machine.
type searchOptions struct {
	root, cuda, replay string
	require            []string
	strict, forGPU     bool
}

func (a *app) addSearchFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.root, "root", "", "use the installation at `DIR`, and no other")
	flags.StringVar(&a.cuda, "cuda", "", "ask for a `VERSION`: 12, 12.4 or '>=12.2,<13'")
	flags.StringArrayVar(&a.require, "require", nil, "ask for a `LIST` of components, such as nvcc,cublas")
	flags.BoolVar(&a.strict, "strict", false, "fail where CUDA_HOME or its like would get a warning")
	flags.BoolVar(&a.forGPU, "for-gpu", false, "ask for an installation that this driver and GPU can use")
	flags.StringVar(&a.replay, "replay", "", "search the machine in a snapshot `FILE`")
}

// host returns the replayed machine, or nil for this one.
func (a *app) host() (toolkit.Host, error) {
	if a.replay == "" {
		return nil, nil
	}
	machine, err := fakefs.ReadFile(a.replay)
	if err != nil {
		return nil, wrongCall("--replay: %w", err)
	}
	return machine, nil
}

// refuseReplay is for what acts on this machine.
func (a *app) refuseReplay(what string) error {
	if a.replay != "" {
		return wrongCall("%s acts on this machine, so it cannot take --replay", what)
	}
	return nil
}

// filterFlags narrow the choice of an installation.
var filterFlags = []string{"cuda", "require", "strict", "for-gpu"}

// refuseFlags is for flags that would have no effect.
func refuseFlags(cmd *cobra.Command, reason string, names ...string) error {
	for _, name := range names {
		if cmd.Flags().Changed(name) {
			return wrongCall("%s, so it cannot take --%s", reason, name)
		}
	}
	return nil
}

func (a *app) query() (discover.Query, error) {
	provider, err := a.host()
	if err != nil {
		return discover.Query{}, err
	}
	query := discover.Query{Root: a.root, Version: a.cuda, Strict: a.strict}
	for _, name := range strings.Fields(strings.ReplaceAll(strings.Join(a.require, " "), ",", " ")) {
		query.Require = append(query.Require, component.Name(name))
	}
	if query.Machine, err = host.Of(provider); err == nil && a.forGPU {
		err = a.restrictToGPUs(&query)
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

// search has a result even with an error, unless the flags are at fault.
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
