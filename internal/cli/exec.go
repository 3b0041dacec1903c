package cli

import (
	"fmt"

	"github.com/spf13/cobra"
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
		Example: "  cuda-env exec -- make\n  cuda-env exec --cuda 12.4 -- nvcc --version",
		Args:    checked(cobra.MinimumNArgs(1)),
	}
	cmd.Flags().SetInterspersed(false) // What follows the command is the command's, even without "--".
	options := exportFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		_, plan, err := a.planExports("exec", *options)
		if err != nil {
			return err
		}
		a.warnAll(plan.Warnings.Texts())
		return become(args, plan.Environ)
	}
	return cmd
}

func noCommand(name string) error {
	return exitError{statusNoCommand, fmt.Errorf("%q: command not found", name)}
}

func cannotRun(file string, reason error) error {
	return exitError{statusCannotRun, fmt.Errorf("cannot run %q: %w", file, reason)}
}
