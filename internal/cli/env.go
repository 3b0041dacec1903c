package cli

import (
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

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
		if *unset {
			// --unset resolves no request, so it works even if the driver, the pin file or the Python environment is broken.
			plan = exports.Unset(machine)
		} else {
			plan, err = a.plan(*options)
		}
		if err != nil {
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

// plan returns the exports for the flags.
func (a *app) plan(options exports.Options) (exports.Plan, error) {
	request, err := a.request()
	if err != nil {
		return exports.Plan{}, err
	}
	_, plan, err := request.Exports(options)
	return plan, err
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

// In eval "$(cuda-env)" and in gcc $(cuda-env flags cflags), the shell discards the exit status of cuda-env. Such
// commands have the cobra annotation readBy, whose value says who reads their output. printFailure uses it to make that
// reader fail.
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

// shellAmong returns the value of --shell in a command line. It does not use cobra's parser, because that stops at the
// first invalid flag, and we need the shell's name in exactly that case.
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
