package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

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
	request, err := a.request()
	if err != nil {
		return nil, err
	}
	var loadFirst []string
	if request.File != nil && options.LDPath != exports.LDNever {
		loadFirst = request.File.CarriedDirs()
	}
	_, plan, err := a.plan(options)
	if errors.Is(err, discover.ErrNotFound) && request.NeedsNothing() {
		return withLoadedFirst(os.Environ(), loadFirst), nil
	}
	// The exports leave a toolkit off the loader's path if it would hide a Python environment's wheels.
	// The point of --for-file is that this file loads, so put the toolkit there, after the wheels.
	isUnloadable := func(warning exports.Warning) bool { return warning.Kind == exports.Unloadable }
	if request.File != nil && options.LDPath == exports.LDAuto && slices.ContainsFunc(plan.Warnings, isUnloadable) {
		options.LDPath = exports.LDAlways
		loadFirst = append(loadFirst, request.WheelDirs()...)
		_, plan, err = a.plan(options)
	}
	if err != nil {
		return nil, err
	}
	a.warnAll(plan.Warnings.Texts())
	return withLoadedFirst(plan.Environ, loadFirst), nil
}

// withLoadedFirst puts directories at the front of LD_LIBRARY_PATH, except those that the loader would misread.
func withLoadedFirst(environ, dirs []string) []string {
	const assignment = "LD_LIBRARY_PATH="
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return exports.CheckRPath(dir) != nil || strings.Contains(dir, ";") })
	if len(dirs) == 0 || runtime.GOOS != "linux" {
		return environ
	}
	var others []string
	for _, variable := range environ {
		value, isLoaderPath := strings.CutPrefix(variable, assignment)
		if !isLoaderPath {
			others = append(others, variable)
		} else if value != "" {
			dirs = append(dirs, value)
		}
	}
	return append(others, assignment+strings.Join(dirs, ":"))
}

func noCommand(name string) error {
	return exitError{statusNoCommand, fmt.Errorf("%q: command not found", name)}
}

func cannotRun(file string, reason error) error {
	return exitError{statusCannotRun, fmt.Errorf("cannot run %q: %w", file, reason)}
}
