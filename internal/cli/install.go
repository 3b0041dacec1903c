package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/install"
	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
)

func (a *app) installCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install [VERSION]",
		Short: "Install a CUDA toolkit, without root",
		Long: "install downloads a toolkit into the store (" + store.HomeVariable + "), where every other command finds it.\n" +
			"It installs nvcc and NVRTC, or what --require names. A later call adds what is missing,\n" +
			"and restores lost files. It keeps the files that you added or changed.\n\n" +
			"With no VERSION it takes the pin's, else the newest that this driver and these GPUs can use.\n" +
			fetch.MirrorVariable + " replaces NVIDIA's site with an https:, http: or file: address.",
		Example: "  cuda-env install 12.4\n  cuda-env install 13 --require nvcc,cublas,cudnn\n" +
			"  cuda-env install --for-python\n  cuda-env install --for-file ./app\n  cuda-env install 12.4 --from conda-forge",
		Args: checked(cobra.MaximumNArgs(1)),
	}
	from := fromFlag(cmd, "install from `SOURCE`: nvidia (the default) or conda-forge")
	dryRun := cmd.Flags().Bool("dry-run", false, "show the downloads and their sizes, and change nothing")
	reinstall := cmd.Flags().Bool("reinstall", false, "fetch the toolkit again, and replace the files that you changed")
	listOnly := cmd.Flags().Bool("list", false, "list the releases that can be installed")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := cmp.Or(a.refuseReplay("install"), refuseFlags(cmd, "install writes only to the store ("+store.HomeVariable+")", "root", "strict")); err != nil {
			return err
		}
		if len(args) > 0 {
			if err := refuseFlags(cmd, "install was given a version", "cuda"); err != nil {
				return err
			}
			a.cuda = args[0]
			if version.Trim(a.cuda) == "" {
				return usageError("the version is empty (is a variable unset?): give one, or leave the argument out")
			}
		}
		if *listOnly {
			if _, err := a.requestBy(resolve.ToList); err != nil {
				return err
			}
		}
		request, err := a.installRequest(*from)
		if err != nil {
			return err
		}
		if a.resolved.NeedsNothing() && !*listOnly {
			return a.printNothingNeeded(*dryRun, *asJSON)
		}
		return a.withInstaller(func(ctx context.Context, installer *install.Installer) error {
			if *listOnly {
				return a.listReleases(ctx, installer, request, *asJSON)
			}
			installer.Reinstall = *reinstall
			act := installer.Install
			if *dryRun {
				act = installer.Plan
			}
			plan, err := act(ctx, request)
			if err != nil {
				return err
			}
			return a.printPlan(plan, *dryRun, *asJSON)
		})
	}
	return cmd
}

func (a *app) printNothingNeeded(dryRun, asJSON bool) error {
	if asJSON {
		return a.printPlan(install.Plan{}, dryRun, asJSON)
	}
	a.printLines(a.forFile + " needs no library of a CUDA toolkit, so there is nothing to install")
	return nil
}

// sourceName is the value of --from.
type sourceName store.Source

func fromFlag(cmd *cobra.Command, usage string) *sourceName {
	from := new(sourceName)
	cmd.Flags().Var(from, "from", usage)
	completeWith(cmd, "from", string(store.NVIDIA), string(store.CondaForge))
	return from
}

func (*sourceName) Type() string     { return "string" }
func (s *sourceName) String() string { return string(*s) }

func (s *sourceName) Set(text string) error {
	switch source := store.Source(strings.ToLower(version.Trim(text))); source {
	case store.NVIDIA, store.CondaForge:
		*s = sourceName(source)
		return nil
	}
	return errors.New("it must be nvidia or conda-forge")
}

// installRequest returns what to install for the flags and the pin, and prints the warnings about it.
func (a *app) installRequest(from sourceName) (resolve.Order, error) {
	request, err := a.request()
	if err != nil {
		return resolve.Order{}, err
	}
	order, warnings, err := request.Order(store.Source(from))
	a.warnAll(warnings)
	return order, err
}

// installFlags adds --install and --from to a command that can install before it does its own work.
func (a *app) installFlags(cmd *cobra.Command) *sourceName {
	cmd.Flags().BoolVar(&a.mayInstall, "install", false, "first install what is missing, if no toolkit on the machine has it all")
	return fromFlag(cmd, "with --install, install from `SOURCE`: nvidia (the default) or conda-forge")
}

func (a *app) checkInstallFlags(from sourceName) error {
	switch {
	case a.mayInstall && a.root != "":
		return usageError("--install writes only to the store, so it cannot take --root")
	case !a.mayInstall && from != "":
		return usageError("--from needs --install")
	}
	return nil
}

// installIfMissing applies --install. It installs nothing if a toolkit anywhere on the machine serves the request.
func (a *app) installIfMissing(from sourceName) error {
	request, err := a.request()
	if err != nil || !a.mayInstall || request.NeedsNothing() {
		return err
	}
	if in, err := request.Present(); in != nil || err != nil {
		return err
	}
	return a.withInstaller(func(ctx context.Context, installer *install.Installer) error {
		return installer.Ensure(ctx, request, store.Source(from), a.warn)
	})
}

// withInstaller runs work on this machine's store. An interrupt cancels its context, so that it can clean up.
func (a *app) withInstaller(work func(context.Context, *install.Installer) error) error {
	home, err := store.Locate(host.Real())
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second interrupt ends the process at once.
	installer := install.New(home)
	installer.Report = progressReporter{a.stderr, a.quiet}
	return work(ctx, installer)
}
