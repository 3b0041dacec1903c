package cli

import (
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/env/flags"
	"github.com/cudaenv/cudaenv/internal/env/shell"
	"github.com/cudaenv/cudaenv/internal/host"
)

func (a *app) envCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Print the exports for a shell",
		Example: `  eval "$(cuda-env env)"
  eval "$(cuda-env env --unset)"
  cuda-env env --shell fish | source
  (cuda-env env --shell powershell) | Invoke-Expression`,
		Args:        checked(cobra.NoArgs),
		Annotations: map[string]string{readBy: byShell},
	}
	name := cmd.Flags().String("shell", "", "print for the shell `NAME`: sh, bash, zsh, fish, csh, tcsh,\n"+
		"powershell, cmd, nushell, dotenv or json (default sh; on Windows powershell)")
	completeWith(cmd, "shell", shell.Names()...)
	unset := cmd.Flags().Bool("unset", false, "undo earlier exports")
	options := exportFlags(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		machine, err := a.machine()
		if err != nil {
			return err
		}
		target, err := shell.Named(*name, host.Paths(machine).Windows)
		if err != nil {
			return usageError("--shell: %w", err)
		}
		var plan exports.Plan
		if *unset { // It reads no request, so it works even if the driver, the pin file or the Python environment is broken.
			plan = exports.Unset(machine)
		} else if _, plan, err = a.plan(*options); err != nil {
			return err
		}
		script, err := target.Script(plan.Changes)
		if err != nil {
			return err
		}
		forVenv, err := target.PathAfterVenv(plan.PathAfterVenv)
		if err != nil {
			return err
		}
		a.warnAll(plan.Warnings.Texts())
		_, err = a.stdout.WriteString(script + forVenv)
		return err
	}
	return cmd
}

// plan returns the chosen installation and its exports.
func (a *app) plan(options exports.Options) (*discover.Installation, exports.Plan, error) {
	in, err := a.choose()
	if err != nil {
		return nil, exports.Plan{}, err
	}
	targets, err := a.resolved.AssumedTargets(in)
	if err != nil {
		return nil, exports.Plan{}, err
	}
	options.CMakeArchitectures, options.TorchArchitectures = compat.CMakeArchitectures(targets), compat.TorchArchList(targets)
	plan, err := exports.New(in, in.Machine.Environ(), options)
	return in, plan, err
}

// planExports is for the commands that act on this machine.
func (a *app) planExports(command string, options exports.Options) (*discover.Installation, exports.Plan, error) {
	if err := a.refuseReplay(command); err != nil {
		return nil, exports.Plan{}, err
	}
	return a.plan(options)
}

func (a *app) warnAll(warnings []string) {
	for _, warning := range warnings {
		a.warn(warning)
	}
}

// exportFlags adds the flags that every command which exports has.
func exportFlags(cmd *cobra.Command) *exports.Options {
	options := &exports.Options{LDPath: exports.LDAuto, View: exports.ViewAuto}
	cmd.Flags().Var(&options.LDPath, "ld-path", "`WHEN` to change LD_LIBRARY_PATH: always, never, or auto, which does so\n"+
		"where the loader needs it and no active Python wheel would be overridden")
	completeWith(cmd, "ld-path", string(exports.LDAuto), string(exports.LDAlways), string(exports.LDNever))
	cmd.Flags().Var(&options.View, "view", "`WHEN` to make a tree of links for wheels and general directories: auto or never")
	completeWith(cmd, "view", string(exports.ViewAuto), string(exports.ViewNever))
	return options
}

func completeWith(cmd *cobra.Command, flag string, values ...string) {
	// It fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// In eval "$(cuda-env)" and gcc $(cuda-env flags cflags), the exit status of cuda-env is lost. The annotation readBy
// marks such a command, and says who reads its output, so that printFailure can make that reader fail.
const (
	readBy     = "read by"
	byShell    = "shell"
	byCompiler = "compiler"
)

// printFailure prints text that makes the shell or compiler which reads a failed command's output fail too.
func (a *app) printFailure(cmd *cobra.Command) {
	switch cmd.Annotations[readBy] {
	case byShell:
		target, err := shell.Named(shellAmong(a.args), runtime.GOOS == "windows")
		if err != nil {
			target = shell.Default(runtime.GOOS == "windows")
		}
		_, _ = a.stdout.WriteString(target.Failure())
	case byCompiler:
		if !slices.Contains(a.args, "--json") {
			a.printLines(flags.Failure)
		}
	}
}

// shellAmong finds --shell without the parser, which stops at an invalid flag.
func shellAmong(args []string) (name string) {
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, "--shell="); ok {
			name = value
		} else if arg == "--shell" && i+1 < len(args) {
			name = args[i+1]
		}
	}
	return name
}
