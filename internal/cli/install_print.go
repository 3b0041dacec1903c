package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/install"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
)

// installRecord is the JSON form of what install did, or would do.
type installRecord struct {
	Release   string             `json:"release"`
	Version   string             `json:"version"`
	Source    store.Source       `json:"source"`
	Root      string             `json:"root"`
	DryRun    bool               `json:"dry_run"`
	Size      int64              `json:"size"`
	Downloads []install.Download `json:"downloads"`
	Changed   []string           `json:"changed"`
}

// releaseRecord is one line of install --list.
type releaseRecord struct {
	Release   string       `json:"release"`
	Source    store.Source `json:"source"`
	Installed bool         `json:"installed"`
	Size      int64        `json:"size"` // The size of the installed files in bytes, or 0.
}

// listReleases prints the releases of one source, and then the other toolkits in the store that fit the order.
func (a *app) listReleases(ctx context.Context, installer *install.Installer, order resolve.Order, asJSON bool) error {
	releases, sourceErr := installer.Releases(ctx, order)
	installed, sizes, err := installer.Sizes()
	if err != nil {
		return err
	}
	source := cmp.Or(order.Source, store.NVIDIA)
	var records []releaseRecord
	for _, release := range releases {
		records = append(records, releaseRecord{Release: release, Source: source})
	}
	for i, toolkit := range installed {
		at := slices.IndexFunc(records, func(r releaseRecord) bool { return r.Release == toolkit.Release && r.Source == toolkit.Source })
		switch {
		case at >= 0:
			records[at].Installed = true
			records[at].Size += sizes[i]
		case order.Allows(toolkit.Release) && (order.Source == "" || order.Source == toolkit.Source):
			records = append(records, releaseRecord{toolkit.Release, toolkit.Source, true, sizes[i]})
		}
	}
	if sourceErr != nil {
		if len(records) == 0 || ctx.Err() != nil || errors.Is(sourceErr, discover.ErrInvalid) {
			return sourceErr
		}
		a.warn("only the installed toolkits are listed: " + sourceErr.Error())
	}
	if asJSON {
		return a.printJSON(records)
	}
	for _, record := range records {
		line := record.Release
		if record.Installed {
			line += "  installed"
			if record.Source != source {
				line += " from " + string(record.Source)
			}
			if record.Size > 0 { // The size is unknown if the toolkit's receipt is damaged.
				line += ", " + install.FormatSize(record.Size)
			}
		}
		a.printLines(line)
	}
	return nil
}

func (a *app) printPlan(plan install.Plan, dryRun, asJSON bool) error {
	toolkit := plan.Toolkit
	minor, _ := version.Parse(toolkit.Release)
	if len(plan.Changed) > 0 {
		a.warn("these files of the toolkit have been changed, and are kept: " + someFiles(plan.Changed) + ". To replace them, add --reinstall")
	}
	switch {
	case asJSON:
		return a.printJSON(installRecord{toolkit.Release, minor.String(), toolkit.Source, toolkit.Dir, dryRun, plan.Size(), list(plan.Downloads), list(plan.Changed)})
	case !plan.AddsFiles():
		a.printLines(fmt.Sprintf("CUDA %s is already installed in %s", toolkit.Release, toolkit.Dir))
	case dryRun:
		a.printLines(fmt.Sprintf("Would install %s in %s: %s", plan.What(), toolkit.Dir, plan.Summary()))
		table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
		for _, download := range plan.Downloads {
			fmt.Fprintf(table, "  %s\t%s\t%9s\n", download.Name, download.Version, install.FormatSize(download.Size))
		}
		return table.Flush()
	default:
		a.printLines(fmt.Sprintf("Installed CUDA %s in %s", toolkit.Release, toolkit.Dir))
		if plan.Compiler != "" {
			a.printLines("Installed conda-forge's g++ in " + plan.Compiler)
		}
		if plan.Repairs {
			a.note("the toolkit had lost files, and they are restored")
		}
		a.adviseUse(toolkit, minor)
	}
	return nil
}

// adviseUse prints the shortest command that sets up a shell for a toolkit that was just installed. A plain `cuda-env`
// may not be enough, because the search prefers any other toolkit to those in the store.
func (a *app) adviseUse(toolkit store.Toolkit, minor version.Version) {
	installed, err := discover.Find(discover.Query{Machine: host.Real(), Root: toolkit.Dir})
	if err != nil {
		a.warn("the search does not accept what was installed: " + err.Error())
		return
	}
	switch command := a.resolved.ExportsCommand(installed.Chosen); {
	case command == "":
		a.note("the search does not choose it for --cuda " + minor.String() + ". To use it, pass its directory as --root")
	case runtime.GOOS == "windows":
		a.note("to use it in PowerShell: " + command)
	default:
		a.note("to use it in this shell: " + command)
	}
}

// someFiles quotes the first names of a list that may be long.
func someFiles(names []string) string {
	const shown = 10
	var quoted []string
	for _, name := range names[:min(len(names), shown)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > shown {
		quoted = append(quoted, "and more")
	}
	return strings.Join(quoted, ", ")
}
