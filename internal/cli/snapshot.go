package cli

import (
	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/fakefs"
	"github.com/cudaenv/cudaenv/toolkit"
)

func (a *app) snapshotCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "snapshot",
		Short: "Print this machine as one small file, for a bug report",
		Long: "snapshot prints all that discovery reads: some variables, and the names of CUDA's files.\n" +
			"The home directory is written as /home/user. --replay searches the file on any machine.",
		Example: "  cuda-env snapshot > machine.txt\n  cuda-env explain --replay machine.txt",
		Args:    checked(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseFlags(cmd, "snapshot records every installation", filterFlags...); err != nil {
				return err
			}
			provider, err := a.host()
			if err != nil {
				return err
			}
			machine, err := fakefs.Record(toolkit.Finder{Root: a.root, Host: provider})
			if err != nil {
				return err
			}
			_, _ = machine.WriteTo(a.stdout) // a.stdout keeps the error.
			return nil
		},
	}
}
