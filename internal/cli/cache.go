package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/jitcache"
)

type cacheRecord struct {
	Dir     string `json:"dir"`
	Enabled bool   `json:"enabled"`
	Entries int    `json:"entries"`
	Size    int64  `json:"size_bytes"`
	Limit   int64  `json:"limit_bytes"`
}

func (a *app) cacheCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cache [clear]",
		Short: "Show or clear the cache of compiled kernels",
		Long: "Show or clear the cache in which the Go packages nvrtc and compute keep compiled kernels.\n" +
			jitcache.DirVariable + " moves it, and " + jitcache.OffVariable + "=1 turns it off. Clearing is safe while programs use it.",
		Example:   "  cuda-env cache\n  cuda-env cache --json\n  cuda-env cache clear",
		ValidArgs: []string{"clear"},
		Args:      checked(cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs)),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := a.refuseReplay("cache"); err != nil {
			return err
		}
		if err := refuseFlags(cmd, "one cache serves every installation", append(filterFlags, "root")...); err != nil {
			return err
		}
		cache, err := jitcache.Locate()
		if err != nil {
			return err
		}
		if len(args) > 0 {
			if err := cache.Clear(); err != nil {
				return fmt.Errorf("cannot clear the kernel cache: %w", err)
			}
		}
		return a.printCache(cache, *asJSON)
	}
	return cmd
}

func (a *app) printCache(cache *jitcache.Cache, asJSON bool) error {
	entries, size, err := cache.Usage()
	problem := cache.Check()
	if err != nil && problem == nil {
		return fmt.Errorf("cannot read the kernel cache: %w", err)
	}
	state := "on"
	if problem != nil {
		state = "off: " + problem.Error()
	} else if jitcache.IsOff() {
		state = "off: " + jitcache.OffVariable + " is set"
	}
	if asJSON {
		enabled := problem == nil && !jitcache.IsOff()
		return a.printJSON(cacheRecord{Dir: cache.Dir, Enabled: enabled, Entries: entries, Size: size, Limit: cache.Limit})
	}
	fmt.Fprintf(a.stdout, "directory  %s\nstate      %s\nkernels    %d\nsize       %.1f MiB of at most %d MiB\n",
		cache.Dir, state, entries, float64(size)/(1<<20), cache.Limit>>20)
	return nil
}
