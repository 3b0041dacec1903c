package cli

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover"
)

func (a *app) whichCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "which NAME",
		Short: "Print the file of a header, a library or a tool",
		Example: `  cuda-env which cuda_fp16.h
  cuda-env which cublas
  cuda-env which ptxas
  cuda-env which libdevice
  cuda-env which libcuda       The driver's library, which needs no toolkit`,
		Args: checked(cobra.ExactArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			file, err := a.which(args[0])
			if err != nil {
				return err
			}
			return a.printPaths(file)
		},
	}
}

func (a *app) which(name string) (string, error) {
	if stem := discover.LibraryStem(name); stem == cudalib.Driver || stem == "nvcuda" {
		query, err := a.query()
		if err != nil {
			return "", err
		}
		return discover.Driver(query.Machine)
	}
	in, err := a.chooseAndWarn()
	switch {
	case err != nil:
		return "", err
	case name == "libdevice" || name == "libdevice.10.bc":
		if in.Libdevice == "" {
			return "", discover.NotFound("%s has no libdevice. To add it: %s", in, in.InstallCommand(component.Libdevice))
		}
		return in.Libdevice, nil
	case strings.ContainsAny(name, `/\`) || slices.Contains([]string{".h", ".hpp", ".cuh", ".inl"}, path.Ext(name)):
		return in.Header(name)
	}
	tool, noTool := in.Tool(name)
	if noTool == nil || errors.Is(noTool, discover.ErrInvalid) || name == "nvcc" {
		return tool, noTool
	}
	library, noLibrary := in.Library(name)
	if noLibrary != nil {
		return "", errors.Join(noLibrary, noTool)
	}
	return library, nil
}
