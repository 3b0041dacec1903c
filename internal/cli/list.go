package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
)

type listRecord struct {
	infoRecord
	Chosen bool `json:"chosen"`
}

func listRecords(result *discover.Result) ([]listRecord, error) {
	records := []listRecord{}
	for _, candidate := range result.Candidates {
		record := newInfoRecord(candidate.Installation, true)
		if err := record.checkJSON(); err != nil {
			return nil, err
		}
		records = append(records, listRecord{record, candidate.Installation == result.Chosen})
	}
	return records, nil
}

// reportCommand completes the commands list and explain. Both print everything that a search found, even if it chose no
// installation. asText prints the result, and asData converts it for --json.
func (a *app) reportCommand(cmd *cobra.Command, asText func(*discover.Result), asData func(*discover.Result) (any, error)) *cobra.Command {
	asJSON := jsonFlag(cmd)
	cmd.Args = checked(cobra.NoArgs)
	cmd.RunE = func(*cobra.Command, []string) error {
		request, err := a.request()
		if err != nil {
			return err
		}
		result, failure := request.FindAll()
		if result == nil {
			return failure
		}
		if result.Chosen != nil {
			a.warnAll(result.Chosen.WarningTexts())
		}
		if !*asJSON {
			asText(result)
			return failure
		}
		data, err := asData(result)
		if err == nil {
			err = a.printJSON(data)
		}
		return errors.Join(failure, err)
	}
	return cmd
}

func (a *app) listCommand() *cobra.Command {
	return a.reportCommand(&cobra.Command{
		Use:     "list",
		Short:   "List every installation, with * at the chosen one",
		Example: "  cuda-env list\n  cuda-env list --json",
	}, a.printList, func(result *discover.Result) (any, error) { return listRecords(result) })
}

func (a *app) printList(result *discover.Result) {
	if len(result.Candidates) == 0 {
		return
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  VERSION\tLAYOUT\tSOURCE\tSTATE\tROOT")
	for _, in := range result.Candidates {
		state := "complete"
		if !in.Complete() {
			state = "lacks " + component.Join(in.Missing())
		}
		fmt.Fprintf(table, "%s %s\t%s\t%s\t%s\t%s\n", mark(result, in), cmp.Or(in.Version.String(), "?"), in.Layout, in.Source, state, in.Root)
	}
	_ = table.Flush() // A failed write is reported at the end: see app.stdout.
	a.printAddOns(result)
}

// printAddOns lists each add-on that one of the installations would use.
func (a *app) printAddOns(result *discover.Result) {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	var listed []string
	for _, candidate := range result.Candidates {
		for _, addOn := range candidate.FindAddOns(true) {
			if slices.Contains(listed, addOn.Library) {
				continue
			}
			if len(listed) == 0 {
				fmt.Fprintln(table, "\n  ADD-ON\tVERSION\tCUDA\tLIBRARY")
			}
			listed = append(listed, addOn.Library)
			cuda := "?"
			if addOn.CUDA > 0 {
				cuda = strconv.Itoa(addOn.CUDA)
			}
			fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", addOn.Name, cmp.Or(addOn.Version, "?"), cuda, addOn.Library)
		}
	}
	_ = table.Flush()
}

func mark(result *discover.Result, candidate discover.Candidate) string {
	if candidate.Installation == result.Chosen {
		return "*"
	}
	return " "
}
