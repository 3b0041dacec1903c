package cli

import (
	"cmp"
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
		Example: "  cuda-env exec -- make\n  cuda-env exec --cuda 12.4 -- nvcc --version\n" +
			"  cuda-env exec --install --for-file app -- ./app",
		Args: checked(cobra.MinimumNArgs(1)),
	}
	cmd.Flags().SetInterspersed(false) // Flags after the command's name belong to that command, even without "--".
	from := a.installFlags(cmd)
	options := exportFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := cmp.Or(a.refuseReplay("exec"), a.checkInstallFlags(*from)); err != nil {
			return err
		}
		if err := a.installIfMissing(*from); err != nil {
			return err
		}
		plan, err := a.plan(*options)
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
