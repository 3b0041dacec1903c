package cli

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/env/flags"
	"github.com/cudaenv/cudaenv/internal/host"
)

func (a *app) flagsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "flags KIND [LIBRARY...]",
		Short: "Print the options for a compiler, a linker or CMake",
		Long:  "Print the options for a compiler, a linker or CMake. The kinds are:\n",
		Example: `  gcc $(cuda-env flags cflags) app.c $(cuda-env flags ldflags)
  cuda-env flags ldflags cublas cuda
  cmake --fresh -B build $(cuda-env flags cmake)
  eval "$(cuda-env flags cgo) go build"
  TORCH_CUDA_ARCH_LIST=$(cuda-env flags arch --format torch) pip install .`,
		Args:        checked(cobra.MinimumNArgs(1)),
		Annotations: map[string]string{readBy: byCompiler},
	}
	kinds := flags.Kinds()
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.Name)
		cmd.Long += fmt.Sprintf("\n  %-9s %s", kind.Name, kind.Summary)
	}
	cmd.Long += "\n\nldflags and cgo take the names of libraries: cuda is the driver. With none, they link cudart\n" +
		"and the libraries of any -dev component in --require.\n" +
		"For a cross build, set GOARCH or give a --root under the toolkit's targets directory."
	cmd.ValidArgs = names

	var request flags.Request
	formats := []string{flags.FormatNVCC, flags.FormatCMake, flags.FormatTorch}
	asJSON := jsonFlag(cmd)
	cmd.Flags().BoolVar(&request.NoRPath, "no-rpath", false, "record no directory in the program, as packagers need")
	cmd.Flags().StringVar(&request.Format, "format", flags.FormatNVCC, "with arch: print for the `TOOL` nvcc, cmake or torch")
	completeWith(cmd, "format", formats...)
	cmd.Flags().StringVar(&request.Generator, "generator", "", "with cmake on Windows: the `NAME` that you give to cmake -G")
	request.View = exports.ViewAuto
	cmd.Flags().Var(&request.View, "view", "`WHEN` to make a tree of links for add-ons, and for cmake on wheels: auto or never")
	completeWith(cmd, "view", string(exports.ViewAuto), string(exports.ViewNever))
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		at := slices.Index(names, args[0])
		switch {
		case at < 0:
			return usageError("unknown kind of flags %q: use one of %s", args[0], strings.Join(names, ", "))
		case args[0] == flags.Arch && len(args) == 2 && slices.Contains(formats, args[1]):
			return usageError("flags arch takes no argument: did you mean --format %s?", args[1])
		case !kinds[at].Links && len(args) > 1:
			return usageError("flags %s links nothing, so it takes no libraries: for a library's headers, use --require, as in --require cudnn-dev", args[0])
		case !kinds[at].Links && request.NoRPath:
			return usageError("flags %s links nothing, so it cannot take --no-rpath", args[0])
		case args[0] != flags.Arch && cmd.Flags().Changed("format"):
			return usageError("only flags arch takes --format")
		case args[0] != flags.CMake && cmd.Flags().Changed("generator"):
			return usageError("only flags cmake takes --generator")
		case !slices.Contains(formats, request.Format):
			return usageError("unknown --format %q: use one of %s", request.Format, strings.Join(formats, ", "))
		}
		request.GivenRoot = a.root
		for _, list := range args[1:] {
			for library := range strings.SplitSeq(list, ",") { // As in --require, commas may separate the names.
				request.Libraries = append(request.Libraries, a.requireVersion(library))
			}
		}
		return a.printFlags(kinds[at], request, *asJSON)
	}
	return cmd
}

func (a *app) printFlags(kind flags.Kind, request flags.Request, asJSON bool) (err error) {
	request.Installation, err = a.choose()
	if err != nil {
		return err
	}
	request.Require, _ = component.Parse(a.resolved.Require) // The search has already checked these names.
	request.Targets, err = a.targetsFor(kind, request.Installation)
	if err != nil {
		return err
	}
	options, warnings, err := kind.List(request)
	if err != nil {
		return err
	}
	a.warnAll(warnings.Texts())
	if asJSON {
		if text := strings.Join(options, " "); !utf8.ValidString(text) {
			return fmt.Errorf("JSON cannot hold %q, which is not UTF-8: rename the directory, or leave out --json", text)
		}
		return a.printJSON(list(options))
	}
	line, err := kind.Line(options, host.Paths(request.Machine).Windows)
	if err == nil {
		a.printLines(line)
	}
	return err
}

// targetsFor returns the GPU code that a kind of flags names. Only arch queries the real GPUs.
func (a *app) targetsFor(kind flags.Kind, in *discover.Installation) ([]compat.Code, error) {
	if kind.Name == flags.CMake || kind.Name == flags.Clang {
		return a.resolved.AssumedTargets(in)
	}
	if kind.Name != flags.Arch {
		return nil, nil
	}
	hardware, err := a.resolved.Hardware("flags arch")
	if err != nil {
		return nil, err
	}
	if len(hardware.GPUs) == 0 {
		return nil, usageError("with --driver no hardware is queried, so flags arch also needs --gpu")
	}
	return a.resolved.Targets(in, hardware)
}
