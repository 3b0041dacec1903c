package cli

import (
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/cli/doctor"
	"github.com/cudaenv/cudaenv/internal/discover"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say whether CUDA works here and, if not, give the fix",
		Long: "doctor checks the toolkit, the host compiler, the driver and the GPUs, and then runs a kernel.\n" +
			"The root cause comes first. With a failure, the exit status is 1.",
		Example: "  cuda-env doctor\n  cuda-env doctor --no-gpu --json",
		Args:    checked(cobra.NoArgs),
	}
	asJSON, limit := jsonFlag(cmd), timeoutFlag(cmd)
	noGPU := cmd.Flags().Bool("no-gpu", false, "check a machine that only builds, and needs no driver")
	cmd.RunE = func(*cobra.Command, []string) error {
		if *noGPU && a.forGPU {
			return wrongCall("--no-gpu and --for-gpu contradict each other")
		}
		a.driverLimit = time.Duration(*limit)
		query, err := a.queryToExamine()
		if err != nil {
			return err
		}
		report, err := doctor.Examine(doctor.Options{Query: query, NoGPU: *noGPU, Limit: a.driverLimit})
		switch {
		case err != nil:
			return err
		case *asJSON:
			err = a.printJSON(report)
		default:
			_, err = a.stdout.WriteString(report.Text(wantsColour()))
		}
		if err == nil && !report.OK {
			err = exitError{status: statusFailed}
		}
		return err
	}
	return cmd
}

// queryToExamine drops a --for-gpu that nothing satisfies, so that the report can give the cause.
func (a *app) queryToExamine() (discover.Query, error) {
	query, err := a.query()
	if !a.forGPU || a.replay != "" {
		return query, err
	}
	if err == nil {
		_, err = discover.Find(query)
	}
	if err != nil {
		a.forGPU = false
		return a.query()
	}
	return query, nil
}

func wantsColour() bool {
	info, err := os.Stdout.Stat()
	// The old Windows console prints escape sequences as they are.
	understood := os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && understood && os.Getenv("NO_COLOR") == ""
}
