package cli

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/host"
)

func (a *app) whichCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "which NAME",
		Short: "Print the file of a header, a library or a tool",
		Example: `  cuda-env which cuda_fp16.h
  cuda-env which cublas
  cuda-env which cudnn         An add-on, wherever it is installed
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

// requireVersion takes the version off a name such as "cudnn=9.10", and adds the whole name to --require.
func (a *app) requireVersion(name string) string {
	plain, _, hasVersion := strings.Cut(name, "=")
	if !hasVersion || component.Name(strings.ToLower(plain)).Row() == nil {
		return name
	}
	a.require = append(a.require, name)
	return strings.ToLower(plain)
}

func (a *app) which(name string) (string, error) {
	name = a.requireVersion(name)
	request, err := a.request()
	if err != nil {
		return "", err
	}
	if discover.IsDriverLibrary(name) {
		return discover.DriverLibrary(request.Machine, name)
	}
	var file string
	in, err := a.chooseAndWarn()
	if err == nil {
		file, err = findFile(in, name)
	}
	if errors.Is(err, discover.ErrNotFound) && !errors.Is(err, discover.ErrStrict) {
		return "", fmt.Errorf("%w%s", err, copiesElsewhere(request.Machine, in, name))
	}
	row := component.OfFile(host.Paths(request.Machine).Base(file))
	if err == nil && row != nil && row.AddOn != nil {
		for _, warning := range in.AddOnWarnings(row) {
			a.warn(warning.Text)
		}
	}
	return file, err
}

// findFile tells from the name whether a header, a tool or a library is meant.
func findFile(in *discover.Installation, name string) (string, error) {
	row := component.Name(name).Row()
	switch {
	case name == string(component.GXX):
		return exports.HostCompilerInUse(in)
	case name == "libdevice" || name == "libdevice.10.bc":
		if in.Libdevice == "" {
			return "", discover.NotFound("%s has no libdevice. %s", in, in.Fix(component.Libdevice))
		}
		return in.Libdevice, nil
	case strings.ContainsAny(name, `/\`) || slices.Contains([]string{".h", ".hpp", ".cuh", ".inl"}, path.Ext(name)):
		return in.Header(name)
	case component.OfTool(strings.TrimSuffix(name, ".exe")) != nil:
		return in.Tool(name)
	case row != nil && (component.Name(name).IsDev() || len(row.Libraries)+len(row.Static)+len(row.Tools) == 0):
		return in.Header(row.Headers[0])
	case row != nil && len(row.Libraries) == 0 && len(row.Static) > 0:
		return in.Library(row.Static[0])
	case row != nil && len(row.Libraries) == 0:
		return in.Tool(row.Tools[0])
	}
	if known, _ := component.OfStem(discover.LibraryStem(name)); known != nil || component.OfStatic(name) != nil {
		file, err := in.Library(name)
		if err != nil && row != nil && row.HeadersSuffice {
			return in.Header(row.Headers[0])
		}
		return file, err
	}
	tool, noTool := in.Tool(name)
	if noTool == nil || errors.Is(noTool, discover.ErrInvalid) {
		return tool, noTool
	}
	library, noLibrary := in.Library(name)
	if noLibrary != nil {
		return "", errors.Join(noLibrary, noTool)
	}
	return library, nil
}

// copiesElsewhere returns lines to append to the error for a file that the chosen installation lacks. They name the
// first few copies of the file elsewhere on the machine. chosen is nil if no installation was found.
func copiesElsewhere(machine host.Machine, chosen *discover.Installation, name string) string {
	const maxCopies = 3
	var text string
	var seen []string
	survey := discover.NewSurvey(machine)
	isNew := func(file string) bool {
		file = survey.RealPath(file)
		if len(seen) == maxCopies || slices.Contains(seen, file) {
			return false
		}
		seen = append(seen, file)
		return true
	}
	result, _ := discover.FindAll(discover.Query{Machine: machine})
	for _, other := range result.Candidates {
		if other.Is(chosen) {
			continue
		}
		if file, err := findFile(other.Installation, name); err == nil && isNew(file) {
			text += fmt.Sprintf("\nThere is one for %s: %s", other.Installation, file)
		}
	}
	if text != "" {
		return text + "\nTo use another installation, choose it with --root, --cuda or --require."
	}
	if lacksAddOn(chosen, name) {
		return "" // The error already names each copy of the add-on, with the reason why it does not fit.
	}
	for _, file := range survey.LooseCopies(name) {
		if isNew(file) {
			text += "\nThere is a copy that was not used: " + file
		}
	}
	return text
}

// lacksAddOn reports whether a library belongs to an add-on, such as cuDNN, of which no copy fits the installation.
func lacksAddOn(in *discover.Installation, library string) bool {
	row, _ := component.OfStem(discover.LibraryStem(library))
	return in != nil && row != nil && row.AddOn != nil && len(in.Check(row.Name)) > 0
}
