package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/install"
	"github.com/cudaenv/cudaenv/internal/store"
)

func (a *app) uninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall VERSION",
		Short: "Remove a toolkit that cuda-env installed",
		Long: "uninstall removes one toolkit from the store. VERSION must match exactly one.\n" +
			"Files that you added to the toolkit's directory stay there.",
		Example: "  cuda-env uninstall 12.4\n  cuda-env uninstall 12.4 --from conda-forge",
		Args:    checked(cobra.ExactArgs(1)),
	}
	from := fromFlag(cmd, "remove the toolkit that came from `SOURCE`: nvidia or conda-forge")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := cmp.Or(a.refuseReplay("uninstall"),
			refuseFlags(cmd, "uninstall removes a whole toolkit, named by its version", append([]string{"root"}, filterFlags...)...)); err != nil {
			return err
		}
		return a.withInstaller(func(ctx context.Context, installer *install.Installer) error {
			removed, kept, err := installer.Uninstall(ctx, args[0], store.Source(*from))
			if err != nil {
				return err
			}
			a.printLines(fmt.Sprintf("Removed CUDA %s from %s", removed.Release, removed.Dir))
			if len(kept) > 0 {
				a.note(fmt.Sprintf("kept the files there that cuda-env did not install: %d, such as %q", len(kept), kept[0]))
			}
			return nil
		})
	}
	return cmd
}
