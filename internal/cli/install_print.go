package cli

import (
	"cmp"
	"context"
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
	Release   string `json:"release"`
	Installed bool   `json:"installed"`
}

func (a *app) listReleases(ctx context.Context, installer *install.Installer, request resolve.Order, asJSON bool) error {
	releases, err := installer.Releases(ctx, request)
	if err != nil {
		return err
	}
	installed, err := installer.Store.Installed()
	if err != nil {
		return err
	}
	records := make([]releaseRecord, len(releases))
	for i, release := range releases {
		records[i] = releaseRecord{release, slices.Contains(installed, installer.Store.Toolkit(release, cmp.Or(request.Source, store.NVIDIA)))}
	}
	if asJSON {
		return a.printJSON(records)
	}
	for _, record := range records {
		if record.Installed {
			record.Release += "  installed"
		}
		a.printLines(record.Release)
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
	case len(plan.Downloads) == 0 && plan.Repairs && dryRun:
		a.printLines(fmt.Sprintf("Would restore the lost links of CUDA %s in %s", toolkit.Release, toolkit.Dir))
	case len(plan.Downloads) == 0 && !plan.Repairs:
		a.printLines(fmt.Sprintf("CUDA %s is already installed in %s", toolkit.Release, toolkit.Dir))
	case dryRun:
		a.printLines(fmt.Sprintf("Would install CUDA %s from %s in %s: %s", toolkit.Release, toolkit.Source, toolkit.Dir, plan.Summary()))
		table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
		for _, download := range plan.Downloads {
			fmt.Fprintf(table, "  %s\t%s\t%9s\n", download.Name, download.Version, install.FormatSize(download.Size))
		}
		return table.Flush()
	default:
		a.printLines(fmt.Sprintf("Installed CUDA %s in %s", toolkit.Release, toolkit.Dir))
		if plan.Repairs {
			a.note("the toolkit had lost files, and they are restored")
		}
		a.adviseUse(toolkit, minor)
	}
	return nil
}

// adviseUse prints the shortest command that chooses a toolkit: the store is the last place that the search tries.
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
