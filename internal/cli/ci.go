package cli

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/ci"
	"github.com/cudaenv/cudaenv/internal/env/exports"
)

func (a *app) ciCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ci",
		Short: "Pass the exports to the later steps of a CI job",
		Long: "ci passes the exports, and the outputs root, version and nvcc, to the later steps of a job on\n" +
			"GitHub Actions or Azure Pipelines, or to the later jobs of a GitLab pipeline.",
		Example: "  cuda-env ci --cuda 12.4 --require nvcc\n  cuda-env ci --install",
		Args:    checked(cobra.NoArgs),
	}
	provider := cmd.Flags().String("provider", "", "write for the service `NAME`: github, gitlab or azure (default: detect it)")
	completeWith(cmd, "provider", ci.Names()...)
	report := cmd.Flags().String("dotenv", "cuda.env", "on GitLab, append to the report `FILE`")
	from := a.installFlags(cmd)
	options := exportFlags(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		if err := cmp.Or(a.refuseReplay("ci"), a.checkInstallFlags(*from)); err != nil {
			return err
		}
		service, err := ci.Open(*provider, ci.Step{Getenv: os.Getenv, Stdout: a.stdout, Stderr: a.stderr, DotenvFile: *report})
		if err != nil {
			return usageError("%w", err)
		}
		if ci.ReachesOtherMachines(service) && !cmd.Flags().Changed("view") {
			options.View = exports.ViewNever
		}
		// A CI service obeys commands such as "##vso[...]" anywhere in our output, even in a directory's name. So every
		// message must go through the service's own methods, which escape it.
		a.warnVia = service.Warn
		err = a.installIfMissing(*from)
		if err == nil {
			err = a.publish(service, *options)
		}
		if err == nil {
			return nil
		}
		service.Fail(err.Error())
		if errors.Is(err, discover.ErrInvalid) {
			return exitError{status: statusUsage}
		}
		return exitError{status: statusFailed}
	}
	return cmd
}

func (a *app) publish(service ci.Service, options exports.Options) error {
	// A job without --require or --for-file will most likely run nvcc. If nvcc cannot work, the job should fail now,
	// and not later in its build.
	request, err := a.request()
	if err != nil {
		return err
	}
	options.NeedsNVCC = len(request.Require) == 0 && request.File == nil
	in, plan, err := request.Exports(options)
	if err != nil {
		return err
	}
	a.warnAll(plan.Warnings.Texts())
	setup := ci.Setup{Changes: plan.Changes, Programs: plan.Programs, Root: plan.Root, NVCC: plan.NVCC}
	if in != nil {
		setup.Version = in.Version.String()
		setup.Layout = string(in.Layout)
	}
	return service.Publish(setup)
}
