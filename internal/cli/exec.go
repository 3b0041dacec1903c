package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/exports"
)

// A shell's exit statuses for a command that it cannot start.
const (
	statusCannotRun = 126
	statusNoCommand = 127
)

func (a *app) execCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a command with the exports",
		Long: "Run a command with the exports. It is looked up on the new PATH.\n\n" +
			"Exit status: the command's own; 126 if it cannot be run; 127 if it is not found.",
		Example: "  cuda-env exec -- make\n  cuda-env exec --cuda 12.4 -- nvcc --version\n" +
			"  cuda-env exec --install --for-file app -- ./app",
		Args: checked(cobra.MinimumNArgs(1)),
	}
	cmd.Flags().SetInterspersed(false) // What follows the command is the command's, even without "--".
	from := a.installFlags(cmd)
	options := exportFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := cmp.Or(a.refuseReplay("exec"), a.checkInstallFlags(*from)); err != nil {
			return err
		}
		if err := a.installIfMissing(*from); err != nil {
			return err
		}
		environ, err := a.environToRun(*options)
		if err != nil {
			return err
		}
		return become(args, environ)
	}
	return cmd
}

// environToRun returns the command's environment, and prints the warnings about it.
func (a *app) environToRun(options exports.Options) ([]string, error) {
	_, plan, err := a.plan(options)
	if errors.Is(err, discover.ErrNotFound) && a.resolved.NeedsNothing() {
		return os.Environ(), nil
	}
	// The exports spare a Python environment's wheels, but the point of --for-file is that this file loads.
	isUnloadable := func(warning exports.Warning) bool { return warning.Kind == exports.Unloadable }
	if a.forFile != "" && options.LDPath == exports.LDAuto && slices.ContainsFunc(plan.Warnings, isUnloadable) {
		options.LDPath = exports.LDAlways
		_, plan, err = a.plan(options)
	}
	if err != nil {
		return nil, err
	}
	a.warnAll(plan.Warnings.Texts())
	return plan.Environ, nil
}

func noCommand(name string) error {
	return exitError{statusNoCommand, fmt.Errorf("%q: command not found", name)}
}

func cannotRun(file string, reason error) error {
	return exitError{statusCannotRun, fmt.Errorf("cannot run %q: %w", file, reason)}
}
