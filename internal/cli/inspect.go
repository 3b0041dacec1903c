package cli

import (
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/inspect"
)

// inspectRecord is the output of inspect --json.
type inspectRecord struct {
	OK     bool             `json:"ok"`
	Inputs []inspect.Report `json:"inputs"`
}

func (a *app) inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect FILE...",
		Short: "Say whether a program, library, wheel or directory will run",
		Long: "Say whether a program, library, object, archive, cubin, PTX file, wheel or directory will run\n" +
			"here, or on --gpu and --driver. It checks the CUDA libraries that the loader would take, and the\n" +
			"architectures of the kernels. It runs and loads none of the files.\n\n" +
			"Exit status: 0 if all will run or use no CUDA; 1 if one will not run, or cannot be read.",
		Example: `  cuda-env inspect ./app
  cuda-env inspect .venv
  cuda-env inspect --gpu 7.5,8.6,9.0 --driver 12.4 dist/*.whl`,
		Args: checked(cobra.MinimumNArgs(1)),
	}
	noGPU := cmd.Flags().Bool("no-gpu", false, "check the libraries only")
	all := cmd.Flags().Bool("all", false, "show every file and finding of a directory or wheel")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		options, err := a.inspectOptions(cmd, *noGPU)
		if err != nil {
			return err
		}
		for _, path := range paths {
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				return usageError("%q does not exist", path)
			}
		}
		return a.inspect(paths, options, *all, *asJSON)
	}
	return cmd
}

func (a *app) inspectOptions(cmd *cobra.Command, noGPU bool) (inspect.Options, error) {
	options := inspect.Options{Machine: host.Real()}
	unused := refuseFlags(cmd, "inspect chooses no toolkit", append([]string{"root"}, filterFlags...)...)
	if err := errors.Join(a.refuseReplay("inspect"), unused); err != nil {
		return options, err
	}
	if noGPU {
		return options, refuseFlags(cmd, "--no-gpu checks the libraries only", "gpu", "driver")
	}
	request, err := a.request()
	if err != nil {
		return options, err
	}
	hardware, assumed := request.Assumed()
	options.Assumed, options.Hardware = assumed, a.prober().Hardware
	if assumed {
		options.Hardware = func() (compat.Hardware, error) { return hardware, nil }
	}
	return options, nil
}

func (a *app) inspect(paths []string, options inspect.Options, all, asJSON bool) error {
	result := inspectRecord{OK: true}
	for i, path := range paths {
		report := inspect.Check(path, options)
		result.OK, result.Inputs = result.OK && report.Verdict.OK(), append(result.Inputs, *report)
		if !asJSON {
			if i > 0 {
				a.printLines("")
			}
			report.Print(a.stdout, all)
		}
	}
	if asJSON {
		if err := a.printJSON(result); err != nil {
			return err
		}
	}
	if !result.OK {
		if options.Assumed && a.resolved.GPUsFromPin() {
			a.warn("the GPUs are those of " + a.resolved.Pin.File + ": add --no-pin to ignore it")
		}
		return exitError{status: statusFailed}
	}
	return nil
}
