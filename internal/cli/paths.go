package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
)

func (a *app) pathsCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "paths include|lib|bin",
		Short:     "Print the installation's directories, one a line",
		Example:   "  cuda-env paths include\n  cuda-env paths lib --cuda 12",
		ValidArgs: []string{"include", "lib", "bin"},
		Args:      checked(cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs)),
		RunE: func(_ *cobra.Command, args []string) error {
			in, err := a.chooseAndWarn()
			if err != nil {
				return err
			}
			dirs := in.BinPaths
			switch args[0] {
			case "include":
				dirs, err = in.IncludePaths, in.CheckHeaders()
			case "lib":
				dirs, err = in.LibraryPaths, in.CheckLibraries()
			}
			if err == nil && len(dirs) == 0 {
				err = discover.NotFound("%s has no programs. %s", in, in.Fix(component.NVCC))
			}
			if err != nil {
				return err
			}
			return a.printPaths(dirs...)
		},
	}
}

// printPaths prints one path a line, or fails if one has a line break in it.
func (a *app) printPaths(paths ...string) error {
	for _, path := range paths {
		if strings.ContainsAny(path, "\r\n") {
			return fmt.Errorf("a line cannot hold the path %q: use cuda-env info --json", path)
		}
	}
	a.printLines(paths...)
	return nil
}
