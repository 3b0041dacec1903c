package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

func (a *app) pinCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pin [VERSION]",
		Short: "Pin this project's CUDA version in " + resolve.PinName,
		Long: "pin writes " + resolve.PinName + " in the working directory, with any --require and --gpu. Every command\n" +
			"in or below that directory then takes it as the default for --cuda, --require and --gpu.\n\n" +
			"With no VERSION, it prints the pin that applies here. If there is none, or a flag such as\n" +
			"--for-python chooses an installation, it pins the version of the chosen installation.",
		Example: "  cuda-env pin 12.4\n  cuda-env pin 12.4 --require nvcc,cublas-dev --gpu 8.0,9.0\n  cuda-env pin --for-python",
		Args:    checked(cobra.MaximumNArgs(1)),
		RunE:    a.pin,
	}
}

func (a *app) pin(cmd *cobra.Command, args []string) error {
	if err := a.refuseReplay("pin"); err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return fmt.Errorf("cannot find the working directory: %w", err)
	}
	pin := &resolve.Pin{File: filepath.Join(dir, resolve.PinName), GPUs: a.assumedGPUs}
	pin.Require, err = component.Parse(resolve.SplitComponents(a.require...))
	if err != nil {
		return usageError("--require: %w", err)
	}
	if !a.forGPU {
		if err := refuseFlags(cmd, "a pin holds no driver", "driver"); err != nil {
			return err
		}
	}
	chooses := a.root != "" || a.forGPU || a.forPython || a.forFile != ""
	switch {
	case len(args) > 0:
		if err := refuseFlags(cmd, "pin was given a version", "cuda", "root", "for-gpu", "for-python", "for-file"); err != nil {
			return err
		}
		return a.pinVersion(pin, args[0])
	case a.cuda != "" && !chooses:
		return a.pinVersion(pin, a.cuda)
	case chooses || a.noPin:
		return a.pinChosen(pin)
	}
	switch current, err := resolve.FindPin(host.Real(), dir); {
	case err != nil:
		return err
	case current == nil:
		return a.pinChosen(pin)
	case len(pin.Require)+len(pin.GPUs) > 0:
		pin.File = current.File
		return a.pinVersion(pin, current.Version)
	default:
		a.printLines(current.Lines()...)
		a.note("from " + current.File)
		return nil
	}
}

// pinChosen pins the version of the installation that the flags choose.
func (a *app) pinChosen(pin *resolve.Pin) error {
	options, err := a.options()
	if err != nil {
		return err
	}
	chosen, err := resolve.VersionToPin(options)
	if err != nil {
		return err
	}
	return a.pinVersion(pin, chosen)
}

func (a *app) pinVersion(pin *resolve.Pin, text string) (err error) {
	pin.Version, err = resolve.ParsePinVersion(text)
	if err != nil {
		return usageError("%w", err)
	}
	if err := pin.Write(); err != nil {
		return err
	}
	a.printLines("Pinned CUDA " + pin.Version + " in " + pin.File)
	request, err := resolve.Resolve(resolve.Options{Machine: host.Real(), PinDir: filepath.Dir(pin.File)})
	// The pin file is valid, so the error is about a lock file that no longer matches it. Its text says what to run.
	if err != nil {
		a.note(err.Error())
		return nil
	}
	if _, err := request.Find(); err != nil {
		a.note("no installation here matches it yet: run `cuda-env install`")
	}
	return nil
}

// note prints a remark for people, apart from the output that scripts read.
func (a *app) note(text string) {
	if !a.quiet {
		_ = a.stdout.Flush() // On a terminal, the remark must come after the output. A failed write is reported at the end.
		fmt.Fprintln(a.stderr, "cuda-env:", text)
	}
}
