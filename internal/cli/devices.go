package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/compute"
)

type devicesRecord struct {
	Platforms []platformRecord `json:"platforms"`
	Problems  []problemRecord  `json:"problems"`
}

type platformRecord struct {
	Backend compute.Backend `json:"backend"`
	Name    string          `json:"name"`
	Vendor  compute.Vendor  `json:"vendor"`
	Version string          `json:"version"`
	Devices []deviceRecord  `json:"devices"`
}

type deviceRecord struct {
	Index        int                `json:"index"` // The value of compute.Config.Index that chooses it, together with the platform's back end.
	Name         string             `json:"name"`
	Vendor       compute.Vendor     `json:"vendor"`
	Type         compute.DeviceType `json:"type"`
	Capability   string             `json:"compute_capability"`
	ComputeUnits int                `json:"compute_units"`
	Cores        *int               `json:"cores"` // Null where it is unknown or does not apply.
	Memory       uint64             `json:"memory_bytes"`
}

type problemRecord struct {
	Backend compute.Backend `json:"backend"`
	Message string          `json:"message"`
}

func (a *app) devicesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "devices",
		Short: "List the CUDA and OpenCL platforms and devices",
		Long: "List the CUDA and OpenCL platforms and devices, and say why a back end has none.\n" +
			"Each back end is queried in a separate process, so a driver that crashes or hangs does not affect the other.\n" +
			"With no device at all, the exit status is 1.",
		Example: "  cuda-env devices\n  cuda-env devices --json",
		Args:    checked(cobra.NoArgs),
	}
	asJSON, limit := jsonFlag(cmd), timeoutFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		if err := a.refuseReplay("devices"); err != nil {
			return err
		}
		if err := refuseFlags(cmd, "devices queries the drivers and does not choose an installation", append(filterFlags, "root")...); err != nil {
			return err
		}
		return a.printDevices(askBackends(time.Duration(*limit)), *asJSON)
	}
	return cmd
}

func (a *app) printDevices(found devicesRecord, asJSON bool) error {
	var reasons []string
	for _, problem := range found.Problems {
		reasons = append(reasons, fmt.Sprintf("%s: %s", problem.Backend, strings.ReplaceAll(problem.Message, "\n", "\n  ")))
	}
	var failure error
	if !slices.ContainsFunc(found.Platforms, func(p platformRecord) bool { return len(p.Devices) > 0 }) {
		failure = errors.New("found no device\n" + strings.Join(reasons, "\n"))
	}
	if asJSON {
		return errors.Join(failure, a.printJSON(found))
	}
	if failure != nil {
		return failure
	}
	a.printDeviceTables(found.Platforms)
	_ = a.stdout.Flush() // So that a terminal shows the tables before the warnings.
	for _, reason := range reasons {
		a.warn(reason)
	}
	return nil
}

func (a *app) printDeviceTables(platforms []platformRecord) {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "BACKEND\tPLATFORM\tVENDOR\tVERSION")
	for _, p := range platforms {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", p.Backend, p.Name, p.Vendor, p.Version)
	}
	fmt.Fprintln(table, "\nBACKEND\tINDEX\tPLATFORM\tTYPE\tCAPABILITY\tSMS/UNITS\tCORES\tMEMORY\tDEVICE")
	for _, p := range platforms {
		for _, d := range p.Devices {
			cores := "-"
			if d.Cores != nil {
				cores = strconv.Itoa(*d.Cores)
			} else if d.Capability != "" {
				cores = "?"
			}
			fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%d\t%s\t%d MiB\t%s\n",
				p.Backend, d.Index, p.Name, d.Type, cmp.Or(d.Capability, "-"), d.ComputeUnits, cores, d.Memory>>20, d.Name)
		}
	}
	_ = table.Flush() // A failed write is reported at the end: see app.stdout.
}
