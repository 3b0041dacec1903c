package cli

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
)

// infoRecord is an installation, in JSON and as text.
type infoRecord struct {
	Root         string           `json:"root"`
	Version      string           `json:"version"`
	Layout       discover.Layout  `json:"layout"`
	Source       string           `json:"source"`
	IncludePaths []string         `json:"include_paths"`
	LibraryPaths []string         `json:"library_paths"`
	BinPaths     []string         `json:"bin_paths"`
	NVCC         string           `json:"nvcc"`
	Libdevice    string           `json:"libdevice"`
	Components   []component.Name `json:"components"`
	Warnings     []string         `json:"warnings"`
}

func newInfoRecord(in *discover.Installation) infoRecord {
	return infoRecord{
		Root: in.Root, Version: in.Version.String(), Layout: in.Layout, Source: in.Source,
		IncludePaths: list(in.IncludePaths), LibraryPaths: list(in.LibraryPaths), BinPaths: list(in.BinPaths),
		NVCC: in.NVCC, Libdevice: in.Libdevice, Components: list(in.Components), Warnings: in.WarningTexts(),
	}
}

// checkJSON refuses a path that encoding/json would change without a word.
func checkJSON(in *discover.Installation) error {
	for _, path := range slices.Concat([]string{in.Root, in.NVCC, in.Libdevice}, in.IncludePaths, in.LibraryPaths, in.BinPaths) {
		if !utf8.ValidString(path) {
			return fmt.Errorf("JSON cannot hold the path %q, which is not UTF-8: rename it, or ask without --json", path)
		}
	}
	return nil
}

func (a *app) infoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "info",
		Short:   "Show the chosen installation",
		Example: "  cuda-env info\n  cuda-env info --json --cuda 12 --require nvrtc",
		Args:    checked(cobra.NoArgs),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		in, err := a.chooseAndWarn()
		if err != nil {
			return err
		}
		if *asJSON {
			if err := checkJSON(in); err != nil {
				return err
			}
			return a.printJSON(newInfoRecord(in))
		}
		a.printInfo(newInfoRecord(in))
		return nil
	}
	return cmd
}

func (a *app) printInfo(r infoRecord) {
	row := func(label string, values ...string) {
		for _, value := range append(values, "")[:max(1, len(values))] {
			fmt.Fprintf(a.stdout, "%-11s %s\n", label, cmp.Or(value, "-"))
			label = ""
		}
	}
	row("version", r.Version)
	row("root", r.Root)
	row("layout", string(r.Layout))
	row("source", r.Source)
	row("include", r.IncludePaths...)
	row("lib", r.LibraryPaths...)
	row("bin", r.BinPaths...)
	row("nvcc", r.NVCC)
	row("libdevice", r.Libdevice)
	row("components", component.Join(r.Components))
}
