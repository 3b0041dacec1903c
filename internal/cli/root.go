package cli

import (
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// commands returns the subcommands, in the order in which help shows them.
func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.envCommand(),
		a.infoCommand(),
		a.listCommand(),
		a.explainCommand(),
		a.pathsCommand(),
		a.whichCommand(),
		a.flagsCommand(),
		a.execCommand(),
		a.ciCommand(),
		a.installCommand(),
		a.uninstallCommand(),
		a.pinCommand(),
		a.lockCommand(),
		a.devicesCommand(),
		a.cacheCommand(),
		a.doctorCommand(),
		a.inspectCommand(),
		a.bundleCommand(),
		a.snapshotCommand(),
		a.versionCommand(),
	}
}

// release is set by the linker in the builds that the Makefile makes.
var release string

func releaseName() string {
	if release != "" {
		return release
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of cuda-env",
		Args:  checked(cobra.NoArgs),
		Run:   func(*cobra.Command, []string) { a.printLines("cuda-env version " + releaseName()) },
	}
}

func stdoutIsTerminal() bool {
	info, err := os.Stdout.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

func (a *app) rootCommand() *cobra.Command {
	root := a.envCommand() // A plain `cuda-env` does the same as `cuda-env env`.
	root.Use, root.Version = "cuda-env", releaseName()
	root.Short = "Find one complete, verified CUDA installation"
	root.Long = "cuda-env finds one complete, verified CUDA installation, and explains the choice.\n" +
		"With no command, it prints the exports that make nvcc, gcc, cgo and CMake use it.\n\n" +
		"Exit status: 0; 1 for not found or a failed check; 2 for a usage error."
	root.Example = `  eval "$(cuda-env)"               Set up this shell
  eval "$(cuda-env --cuda 12.4)"   Switch it to another version
  cuda-env install 12.4            Install a toolkit, without root
  cuda-env info                    Show the chosen installation
  cuda-env explain                 Show why it was chosen
  cuda-env exec -- make            Run one command with it
  cuda-env doctor                  Check the toolkit, the driver and the GPU`
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Args = noUnknownCommand
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return usageError("%w: see %s --help", err, cmd.CommandPath())
	})
	a.addSearchFlags(root)
	root.PersistentFlags().BoolVarP(&a.quiet, "quiet", "q", false, "print no warnings")
	root.AddCommand(a.commands()...)
	return root
}

func noUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var similar []string
	for distance := 1; distance <= 2 && len(similar) == 0; distance++ { // Prefer a name that differs in one letter.
		cmd.SuggestionsMinimumDistance = distance
		similar = cmd.SuggestionsFor(args[0])
	}
	if len(similar) == 0 {
		return usageError("unknown command %q: see %s --help", args[0], cmd.CommandPath())
	}
	byPrefix := slices.IndexFunc(similar, func(name string) bool { return strings.HasPrefix(name, args[0]) })
	return usageError("unknown command %q: did you mean %q?", args[0], similar[max(byPrefix, 0)])
}

// checkBuiltins makes cobra's own commands fail on bad arguments. By default they print help and succeed.
func checkBuiltins(root *cobra.Command, args []string) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd(args...)
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				found, rest, _ := root.Find(topic) // Find returns an error only for a root command without an Args function.
				return noUnknownCommand(found, rest)
			}
		case "completion":
			cmd.Args = noUnknownCommand
			cmd.RunE = func(*cobra.Command, []string) error { return cmd.Help() }
			for _, shell := range cmd.Commands() {
				shell.Args = checked(cobra.NoArgs)
			}
		}
	}
}

func (a *app) execute() error {
	root := a.rootCommand()
	root.SetArgs(list(a.args))
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	checkBuiltins(root, a.args)
	cmd, err := root.ExecuteC()
	// On a terminal a person reads the error, so no shell or compiler must be made to fail.
	if err != nil && !stdoutIsTerminal() {
		a.printFailure(cmd)
	}
	return err
}

// checked turns an error about a command's arguments into a usage error.
func checked(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return usageError("%w\nusage: %s", err, cmd.UseLine())
		}
		return nil
	}
}

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }
