package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/install"
	"github.com/cudaenv/cudaenv/internal/lockfile"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
)

func (a *app) lockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lock",
		Short: "Record the pinned toolkit's exact files in " + lockfile.Name,
		Long: "lock writes " + lockfile.Name + " beside " + resolve.PinName + ", with each archive or package of the pinned toolkit\n" +
			"and its checksum, for every platform that the source has. install then fetches exactly those\n" +
			"files, and every command chooses only that toolkit.\n\n" +
			"Run it again after you change the pin. It changes as little as it can.",
		Example: "  cuda-env pin 12 --require nvcc,cudnn\n  cuda-env lock\n  cuda-env lock --upgrade",
		Args:    checked(cobra.NoArgs),
	}
	from := fromFlag(cmd, "take the files from `SOURCE`: nvidia or conda-forge (default: as before, or nvidia)")
	upgrade := cmd.Flags().Bool("upgrade", false, "take the newest versions that the pin allows")
	cmd.RunE = func(*cobra.Command, []string) error {
		searchFlags := append([]string{"root", "gpu", "driver", "no-pin"}, filterFlags...)
		if err := cmp.Or(a.refuseReplay("lock"), refuseFlags(cmd, "lock follows the pin alone (change that with `cuda-env pin`)", searchFlags...)); err != nil {
			return err
		}
		dir, err := os.Getwd()
		if err != nil {
			return fmt.Errorf("cannot find the working directory: %w", err)
		}
		pin, err := resolve.FindPin(host.Real(), dir)
		if err != nil {
			return err
		}
		if pin == nil {
			return usageError("there is no %s here or above: first run a command like `cuda-env pin 12.4`", resolve.PinName)
		}
		return a.withInstaller(func(ctx context.Context, installer *install.Installer) error {
			result, err := installer.Lock(ctx, pin, store.Source(*from), *upgrade)
			if err == nil {
				a.printLocked(result, installer.Store)
			}
			return err
		})
	}
	return cmd
}

func (a *app) printLocked(result install.Locked, home store.Store) {
	a.warnAll(result.Warnings)
	lock := result.Lock
	var platforms []string
	for _, section := range lock.Sections {
		platforms = append(platforms, section.Platform.String())
	}
	slices.Sort(platforms)
	what := fmt.Sprintf("CUDA %s from %s for %s", lock.Release, lock.Source, strings.Join(slices.Compact(platforms), ", "))
	if result.Changed {
		a.printLines("Locked " + what + " in " + lock.File)
	} else {
		a.printLines(lock.File + " is up to date: " + what)
	}
	if _, installed := lock.Toolkit(home); !installed {
		a.note("it is not installed here yet: run `cuda-env install`")
	}
}
