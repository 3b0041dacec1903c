package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/base/bundlefile"
	"github.com/cudaenv/cudaenv/internal/bundle"
	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/inspect"
	"github.com/cudaenv/cudaenv/internal/install"
)

func (a *app) bundleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bundle DIR",
		Short: "Copy the CUDA files that a program needs into its directory",
		Long: "bundle copies the CUDA libraries that the files in DIR link, and those that --require names, into\n" +
			"DIR/cuda, so that DIR runs on a machine with only a driver. NVRTC comes with its headers.\n" +
			"A Go program opens its libraries at run time, so name them with --require.\n\n" +
			"A second run updates the bundle. No run changes a file of yours.\n" +
			"It ends with the check of inspect --self-contained, and exits with 1 if that fails.",
		Example: "  cuda-env bundle dist\n  cuda-env bundle dist --require nvrtc,cublas",
		Args:    checked(cobra.ExactArgs(1)),
	}
	allHeaders := cmd.Flags().Bool("all-headers", false, "copy every header, also those that NVIDIA's licence\ndoes not let you ship")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmp.Or(a.refuseReplay("bundle"), refuseFlags(cmd, "bundle chooses the toolkit for the files in DIR", "for-file")); err != nil {
			return err
		}
		options, err := a.options()
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		result, err := bundle.Make(ctx, args[0], bundle.Options{Options: options, AllHeaders: *allHeaders})
		stop()
		if err != nil {
			return err
		}
		a.warnAll(result.Warnings)
		if err := a.printBundle(args[0], result, *allHeaders); err != nil {
			return err
		}
		return a.checkBundle(args[0], inspect.Options{Machine: options.Machine, SelfContained: true})
	}
	return cmd
}

func (a *app) printBundle(dir string, result *bundle.Result, allHeaders bool) error {
	if result.Removed > 0 {
		a.printLines(fmt.Sprintf("Removed the files of the earlier bundle that are no longer needed: %d", result.Removed))
	}
	if result.Toolkit == nil {
		a.printLines("Nothing in " + dir + " links a CUDA library that is not there already. If a program opens one at run time,\n" +
			"as a Go program does, name it: cuda-env bundle " + cmdline.Quote(dir) + " --require nvrtc")
		return nil
	}
	a.printLines(fmt.Sprintf("Bundled from %s into %s:", result.Toolkit, filepath.Join(dir, bundlefile.Dir)))
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	var total int64
	for _, part := range result.Parts {
		fmt.Fprintf(table, "  %s\t%9s\n", part.Name, install.FormatSize(part.Size))
		total += part.Size
	}
	fmt.Fprintf(table, "  total\t%9s\n", install.FormatSize(total))
	if err := table.Flush(); err != nil {
		return err
	}
	a.printLines("NVIDIA's licences say what you may ship, and on which terms: " + bundle.LicenceURL)
	if allHeaders {
		a.warn("--all-headers copied headers that NVIDIA's licence does not list as distributable: keep this bundle inside your organization")
	}
	return nil
}

// checkBundle runs the check of `inspect --self-contained`, and prints its report. If a program cannot find the bundle,
// that report has the linker option that the user must add.
func (a *app) checkBundle(dir string, options inspect.Options) error {
	report := inspect.Check(dir, options)
	a.printLines("")
	report.Print(a.stdout, false)
	if !report.Verdict.OK() {
		a.note("the bundle is made, and stays in " + dir + ". Apply the fixes above, and run this command again")
		return exitError{status: statusFailed}
	}
	return nil
}
