package cli

import (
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
		Short: "Hand the exports to the later steps of a CI job",
		Long: "Hand the exports, and the outputs root, version and nvcc, to the later steps of a job on\n" +
			"GitHub Actions or Azure Pipelines, or to the later jobs of a GitLab pipeline.",
		Example: "  cuda-env ci --cuda 12.4 --require nvcc",
		Args:    checked(cobra.NoArgs),
	}
	provider := cmd.Flags().String("provider", "", "write for the service `NAME`: github, gitlab or azure (default: detect it)")
	completeWith(cmd, "provider", ci.Names()...)
	report := cmd.Flags().String("dotenv", "cuda.env", "on GitLab, append to the report `FILE`")
	ld := ldPathFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		if err := a.refuseReplay("ci"); err != nil {
			return err
		}
		service, err := ci.Open(*provider, ci.Step{Getenv: os.Getenv, Stdout: a.stdout, Stderr: a.stderr, DotenvFile: *report})
		if err != nil {
			return wrongCall("%w", err)
		}
		if err = a.publish(service, *ld); err == nil {
			return nil
		}
		// Only the service's own escapes keep a directory's name from being obeyed, so print it in no other way.
		service.Fail(err.Error())
		if errors.Is(err, discover.ErrInvalid) {
			return exitError{status: statusWrongCall}
		}
		return exitError{status: statusFailed}
	}
	return cmd
}

func (a *app) publish(service ci.Service, ld exports.LDPath) error {
	in, plan, err := a.planHere("ci", ld)
	if err != nil {
		return err
	}
	if !a.quiet {
		for _, warning := range plan.Warnings {
			service.Warn(warning)
		}
	}
	return service.Publish(ci.Setup{
		Changes: plan.Changes, Programs: plan.Programs,
		Root: in.Root, Version: in.Version.String(), Layout: string(in.Layout), NVCC: in.NVCC,
	})
}
