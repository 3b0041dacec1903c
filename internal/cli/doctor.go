package cli

import (
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/doctor"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say whether CUDA works here and, if not, give the fix",
		Long: "doctor checks the toolkit, builds a kernel with nvcc, checks the driver and the GPUs, runs a kernel,\n" +
			"and checks the active Python's framework. The root cause comes first. With a failure, the exit status is 1.",
		Example: "  cuda-env doctor\n  cuda-env doctor --no-gpu --json\n  cuda-env doctor --gpu 8.6 --driver 12.4",
		Args:    checked(cobra.NoArgs),
	}
	asJSON, limit := jsonFlag(cmd), timeoutFlag(cmd)
	cmd.Flags().Lookup("timeout").Usage = "give up on the driver or the compiler after this `TIME`"
	noGPU := cmd.Flags().Bool("no-gpu", false, "check a machine that only builds, and needs no driver")
	cmd.RunE = func(*cobra.Command, []string) error {
		a.driverLimit = time.Duration(*limit)
		options, err := a.doctorOptions(*noGPU)
		if err != nil {
			return err
		}
		report, err := doctor.Examine(options)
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

func (a *app) doctorOptions(noGPU bool) (doctor.Options, error) {
	request, err := a.requestBy(resolve.ToExamine)
	if err != nil {
		return doctor.Options{}, err
	}
	_, assumed := request.Assumed()
	if noGPU && a.forGPU && !assumed {
		return doctor.Options{}, usageError("--no-gpu and --for-gpu contradict each other")
	}
	options := doctor.Options{Request: request, Limit: a.driverLimit}
	// The GPUs of a pin file are checked as well as the real ones. The flags replace the real ones.
	options.NoGPU = noGPU || len(a.assumedGPUs) > 0 || a.assumedDriver.Known()
	return options, nil
}

func wantsColour() bool {
	info, err := os.Stdout.Stat()
	// The old Windows console prints escape sequences as they are.
	understood := os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && understood && os.Getenv("NO_COLOR") == ""
}
