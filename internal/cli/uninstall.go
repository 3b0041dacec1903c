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
		Use:   "uninstall VERSION|gxx",
		Short: "Remove a toolkit that cuda-env installed",
		Long: "uninstall removes one toolkit from the store. VERSION must match exactly one release.\n" +
			"gxx removes the host compilers that --require gxx has installed.\n" +
			"Files that you added or changed stay in the toolkit's directory.",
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
			removals, err := installer.Uninstall(ctx, args[0], store.Source(*from))
			for _, removal := range removals {
				a.printRemoval(removal)
			}
			return err
		})
	}
	return cmd
}

func (a *app) printRemoval(removal install.Removal) {
	what := removal.Toolkit.Release
	if !store.IsCompilerRelease(what) {
		what = "CUDA " + what
	}
	a.printLines(fmt.Sprintf("Removed %s from %s", what, removal.Toolkit.Dir))
	switch {
	case removal.Unlisted != nil:
		a.warn("its files are still there, because its receipt was damaged and they cannot be told from yours. " +
			"Delete the directory if it holds nothing of yours. The receipt could not be restored: " + removal.Unlisted.Error())
	case removal.Unverified != nil:
		a.warn("kept these files, because we cannot tell whether you changed them: " + someFiles(removal.Kept) +
			". Delete the directory if it holds nothing of yours. They could not be compared with a new download: " + removal.Unverified.Error())
	case len(removal.Kept) > 0:
		a.note("kept the files there that you added or changed: " + someFiles(removal.Kept))
	}
}
