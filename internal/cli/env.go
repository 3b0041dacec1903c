package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/shell"
)

func (a *app) envCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "env",
		Short: "Print the exports for a shell",
		Args:  checked(cobra.NoArgs),
		RunE: func(*cobra.Command, []string) error {
			in, err := a.chooseAndWarn()
			if err == nil {
				fmt.Fprintf(a.stdout, "export CUDA_HOME=%s;\n", shell.Word(in.Root))
			}
			return err
		},
	}
}
