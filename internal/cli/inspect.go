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
			"here, or on --gpu and --driver. It checks the libraries and symbols that the loader would take, and the\n" +
			"architectures of the kernels. It runs and loads none of the files.\n\n" +
			"Exit status: 0 if all will or may run, or use no CUDA; 1 if one will not run, or cannot be read.",
		Example: `  cuda-env inspect ./app
  cuda-env inspect .venv
  cuda-env inspect --self-contained dist
  cuda-env inspect --gpu 7.5,8.6,9.0 --driver 12.4 dist/*.whl`,
		Args: checked(cobra.MinimumNArgs(1)),
	}
	noGPU := cmd.Flags().Bool("no-gpu", false, "check the libraries only")
	selfContained := cmd.Flags().Bool("self-contained", false, "judge it as a machine would that has only a driver and the basic libraries")
	all := cmd.Flags().Bool("all", false, "show every file and finding of a directory or wheel")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		options, err := a.inspectOptions(cmd, *noGPU, *selfContained)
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

func (a *app) inspectOptions(cmd *cobra.Command, noGPU, selfContained bool) (inspect.Options, error) {
	options := inspect.Options{Machine: host.Real(), SelfContained: selfContained}
	unused := refuseFlags(cmd, "inspect chooses no toolkit", append([]string{"root"}, filterFlags...)...)
	if err := errors.Join(a.refuseReplay("inspect"), unused); err != nil {
		return options, err
	}
	request, err := a.request()
	// With --no-gpu, the request is used only to word the fixes. So ignore its error, such as one about a damaged pin
	// file.
	if noGPU {
		options.Request = request
		return options, refuseFlags(cmd, "--no-gpu checks the libraries only", "gpu", "driver")
	}
	if err != nil {
		return options, err
	}
	hardware, assumed := request.Assumed()
	options.Request, options.Assumed = request, assumed
	if assumed {
		options.Hardware = func() (compat.Hardware, error) { return hardware, nil }
	} else if !selfContained { // --self-contained is about a customer's machine, so this machine's GPUs do not matter.
		options.Hardware = a.prober().Hardware
	}
	return options, nil
}

func (a *app) inspect(paths []string, options inspect.Options, all, asJSON bool) error {
	result := inspectRecord{OK: true}
	for i, path := range paths {
		report := inspect.Check(path, options)
		result.OK = result.OK && report.Verdict.OK()
		result.Inputs = append(result.Inputs, *report)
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
