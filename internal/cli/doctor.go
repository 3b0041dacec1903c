package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/doctor"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

// frameworkLimit is the default time limit for running a Python framework. A first "import torch" from a network file
// system can be that slow.
const frameworkLimit = 2 * time.Minute

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [flags] [-- COMMAND [ARGUMENT...]]",
		Short: "Say whether CUDA works here and, if not, give the fix",
		Long: "doctor checks the toolkit, builds a kernel with nvcc, checks the driver and the GPUs, runs a kernel,\n" +
			"and runs the active Python's frameworks. Given a command, it also runs that, and watches which libraries it loads.\n" +
			"The root cause comes first. With a failure, the exit status is 1.",
		Example: "  cuda-env doctor\n  cuda-env doctor -- python train.py\n  cuda-env doctor --no-gpu --json\n  cuda-env doctor --gpu 8.6 --driver 12.4",
		Args: checked(func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return fmt.Errorf("put -- before the command to run, as in: cuda-env doctor -- %s", args[0])
			} else if len(args) == 0 && cmd.ArgsLenAtDash() == 0 {
				return errors.New("a command must follow --")
			}
			return nil
		}),
	}
	asJSON, limit := jsonFlag(cmd), timeoutFlag(cmd)
	cmd.Flags().Lookup("timeout").Usage = "give up on the driver, the compiler, a framework or the command after this `TIME`. Without it, a framework gets 2m and the command has no limit"
	noGPU := cmd.Flags().Bool("no-gpu", false, "check a machine that only builds, and needs no driver")
	noRun := cmd.Flags().Bool("no-run", false, "do not run the active Python's frameworks")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		a.driverLimit = time.Duration(*limit)
		options, err := a.doctorOptions(*noGPU)
		if err != nil {
			return err
		}
		options.NoRun, options.FrameworkLimit = *noRun, frameworkLimit
		var commandLimit time.Duration
		if cmd.Flags().Changed("timeout") {
			options.FrameworkLimit, commandLimit = options.Limit, options.Limit
		}
		if len(args) > 0 {
			if !options.Request.Machine.Live() {
				return usageError("a command cannot run on the machine of --replay")
			}
			options.Command = &doctor.Command{Argv: args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: a.stderr, Limit: commandLimit}
			if *asJSON {
				options.Command.Stdout = a.stderr
			}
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
	// With --gpu or --driver, doctor leaves the real hardware alone. With a pin file's GPUs, it checks the real ones
	// too.
	options.NoGPU = noGPU || len(a.assumedGPUs) > 0 || a.assumedDriver.Known()
	return options, nil
}

func wantsColour() bool {
	// The old Windows console prints escape sequences as they are.
	understood := os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
	return stdoutIsTerminal() && understood && os.Getenv("NO_COLOR") == ""
}
