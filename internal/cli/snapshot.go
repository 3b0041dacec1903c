package cli

import (
	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/snapshot"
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
			machine, err := a.machine()
			if err != nil {
				return err
			}
			recording, err := snapshot.Record(machine, a.root)
			if err != nil {
				return err
			}
			_, _ = a.stdout.Write(recording.Text()) // a.stdout keeps the error.
			return nil
		},
	}
}
