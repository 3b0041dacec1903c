package cli

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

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
  eval "$(cuda-env flags cgo) go build"`,
		Args:        checked(cobra.MinimumNArgs(1)),
		Annotations: map[string]string{readBy: byCompiler},
	}
	kinds := flags.Kinds()
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.Name)
		cmd.Long += fmt.Sprintf("\n  %-9s %s", kind.Name, kind.Summary)
	}
	cmd.Long += "\n\nldflags and cgo take the names of libraries: cudart if there are none, and cuda for the driver."
	cmd.ValidArgs = names
	asJSON := jsonFlag(cmd)
	noRPath := cmd.Flags().Bool("no-rpath", false, "record no directory in the program, as packagers need")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		at := slices.Index(names, args[0])
		switch {
		case at < 0:
			return wrongCall("%q is no kind of flags: use one of %s", args[0], strings.Join(names, ", "))
		case !kinds[at].Links && (len(args) > 1 || *noRPath):
			return wrongCall("flags %s links nothing, so it takes neither libraries nor --no-rpath", args[0])
		}
		return a.printFlags(kinds[at], flags.Request{Libraries: args[1:], NoRPath: *noRPath}, *asJSON)
	}
	return cmd
}

func (a *app) printFlags(kind flags.Kind, request flags.Request, asJSON bool) (err error) {
	if request.Installation, err = a.choose(); err != nil {
		return err
	}
	if kind.AsksGPUs {
		hardware, err := a.hardware("flags arch")
		if err != nil {
			return err
		}
		if len(hardware.GPUs) == 0 {
			return wrongCall("--driver queries no hardware, so flags arch also needs --gpu")
		}
		if request.Targets, err = a.targets(request.Installation, hardware); err != nil {
			return err
		}
	}
	options, err := kind.List(request)
	if err != nil {
		return err
	}
	a.warnAll(kind.Warnings(request.Installation))
	if asJSON {
		if text := strings.Join(options, " "); !utf8.ValidString(text) {
			return fmt.Errorf("JSON cannot hold %q, which is not UTF-8: rename the directory, or ask without --json", text)
		}
		return a.printJSON(list(options))
	}
	line, err := kind.Line(options, host.Paths(request.Machine).Windows)
	if err == nil {
		a.printLines(line)
	}
	return err
}
