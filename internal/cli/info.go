package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
)

// infoRecord is an installation, in JSON and as text.
type infoRecord struct {
	Root         string           `json:"root"`
	Version      string           `json:"version"`
	Layout       layout.Name      `json:"layout"`
	Source       string           `json:"source"`
	IncludePaths []string         `json:"include_paths"`
	LibraryPaths []string         `json:"library_paths"`
	BinPaths     []string         `json:"bin_paths"`
	NVCC         string           `json:"nvcc"`
	Libdevice    string           `json:"libdevice"`
	Components   []component.Name `json:"components"`
	AddOns       []addOnRecord    `json:"addons"`
	Warnings     []string         `json:"warnings"`
}

type addOnRecord struct {
	Name    component.Name `json:"name"`
	Version string         `json:"version"`
	Library string         `json:"library"`
	Include string         `json:"include"`
}

// newInfoRecord describes an installation. With allAddOns it searches the whole machine for add-ons, which is slower.
func newInfoRecord(in *discover.Installation, allAddOns bool) infoRecord {
	addOns := []addOnRecord{}
	for _, found := range in.FindAddOns(allAddOns) {
		addOns = append(addOns, addOnRecord{found.Name, found.Version, found.Library, found.Include})
	}
	// Components lists any add-on whose library is in the toolkit. Leave out one that was built for another CUDA major.
	components := slices.DeleteFunc(slices.Clone(in.Components), func(c component.Name) bool {
		return c.Row().AddOn != nil && !slices.ContainsFunc(addOns, func(found addOnRecord) bool { return found.Name == c.Base() })
	})
	return infoRecord{
		Root: in.Root, Version: in.Version.String(), Layout: in.Layout, Source: in.Source,
		IncludePaths: list(in.IncludePaths), LibraryPaths: list(in.LibraryPaths), BinPaths: list(in.BinPaths),
		NVCC: in.NVCC, Libdevice: in.Libdevice, Components: list(components), AddOns: addOns, Warnings: in.WarningTexts(),
	}
}

// checkJSON refuses a path that encoding/json would change silently.
func (r infoRecord) checkJSON() error {
	paths := slices.Concat([]string{r.Root, r.NVCC, r.Libdevice}, r.IncludePaths, r.LibraryPaths, r.BinPaths)
	for _, addOn := range r.AddOns {
		paths = append(paths, addOn.Library, addOn.Include)
	}
	for _, path := range paths {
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
		record := newInfoRecord(in, false)
		if *asJSON {
			if err := record.checkJSON(); err != nil {
				return err
			}
			return a.printJSON(record)
		}
		a.printInfo(record)
		return nil
	}
	return cmd
}

func (a *app) printInfo(r infoRecord) {
	row := func(label string, values ...string) {
		if len(values) == 0 {
			values = []string{""}
		}
		for _, value := range values {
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
	for _, addOn := range r.AddOns {
		row(string(addOn.Name), strings.TrimSpace(addOn.Version+" "+addOn.Library))
	}
}
