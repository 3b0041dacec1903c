package install

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/store"
)

// condaPackage is a package in a plan that conda prints, or in a record in conda-meta.
type condaPackage struct {
	Name, Version, Build, SHA256 string
	BuildString                  string `json:"build_string"` // conda's name for Build in the list of packages to link.
	Size                         int64
	Depends                      []string // Each starts with a package's name, as in "libgcc >=12".
	Files                        []string // Only in a record.
}

func (p condaPackage) part() store.Part {
	return store.Part{Name: p.Name, Version: p.Version, Build: cmp.Or(p.Build, p.BuildString), Size: p.Size, SHA256: p.SHA256}
}

// exactSpec is conda's match specification for one build of a package.
func exactSpec(part store.Part) string { return part.Name + "=" + part.Version + "=" + part.Build }

// packageName gives "cudnn" for specifications like "cudnn=9.10" and "cudnn >=9".
func packageName(spec string) string {
	if end := strings.IndexAny(spec, " =<>!~["); end >= 0 {
		return spec[:end]
	}
	return spec
}

// choose lets conda solve for a new environment, so that the answer does not depend on the state of the toolkit's files.
func (c conda) choose(ctx context.Context, q question) ([]store.Part, error) {
	wanted := slices.Clone(q.names)
	catalog := store.Catalog{Source: store.CondaForge, Platform: q.platform, CUDA: minorOf(q.release)}
	if !store.IsCompilerRelease(q.release) {
		wanted = append(wanted, "cuda-version="+q.release)
	}
	// conda gets one specification for each package: a later one here replaces an earlier one.
	specs := map[string]string{}
	for _, spec := range wanted {
		specs[packageName(spec)] = spec
	}
	for _, name := range q.components {
		// conda does not know which GPUs and drivers an add-on supports, so the version comes from our table.
		suitable := compat.SuitableAddOn(name, version.Unknown(), q.Hardware.GPUs)
		if suitable.Version() == "" {
			suitable = name.WithVersion(compat.LastSeriesForDriver(name, catalog.CUDA, q.Hardware.Driver))
		}
		for _, pkg := range catalog.PartsOf(name.Base()) {
			if _, isWanted := specs[pkg]; isWanted && name.Version() != "" {
				specs[pkg] = pkg + "=" + name.Version()
			} else if isWanted && suitable.Version() != "" {
				specs[pkg] = pkg + "<=" + suitable.Version() + ".999" // The last of that series, or an older one.
			}
		}
	}
	for _, part := range q.keep {
		specs[part.Name] = exactSpec(part)
	}
	solution, err := c.solve(ctx, q, slices.Sorted(maps.Values(specs)))
	if err != nil {
		return nil, err
	}
	if q.forLock { // The specifications in q.keep have also kept the packages that nothing needs any more.
		solution = reachable(solution, wanted)
	}
	var parts []store.Part
	for _, pkg := range solution {
		if err := catalog.CheckAddOn(pkg.part(), q.components, q.Hardware.GPUs); err != nil {
			return nil, noFit{fmt.Errorf("%w CUDA %s from %s: %w", ErrUnavailable, q.release, c, err)}
		}
		parts = append(parts, pkg.part())
	}
	return parts, nil
}

func (c conda) solve(ctx context.Context, q question, specs []string) ([]condaPackage, error) {
	var environ []string
	if q.forLock {
		environ = lockEnviron(q.platform)
		if c.isConda() { // With an empty cache, it lists every package as one to fetch.
			cache, err := os.MkdirTemp("", "cuda-env-lock")
			if err != nil {
				return nil, err
			}
			defer tree.Discard(cache)
			environ = append(environ, "CONDA_PKGS_DIRS="+cache)
		}
	}
	unused := filepath.Join(c.Store.ToolkitsDir(), workPrefix+"-dry-run")
	output, err := c.create(ctx, unused, q.release, environ, append([]string{"--dry-run"}, specs...))
	if errors.Is(err, errNoFit) {
		summary := fmt.Sprintf("%s has no packages for %s that give %s together", c, q.platform, strings.Join(q.names, ", "))
		return nil, unsolvable{summary, err}
	}
	if err != nil {
		return nil, err
	}
	var answer struct {
		Actions struct{ Link, Fetch []condaPackage }
	}
	if err := json.Unmarshal(output, &answer); err != nil {
		return nil, fmt.Errorf("cannot read the plan that %s printed: %w", c.name(), err)
	}
	solution := answer.Actions.Link
	if len(solution) == 0 {
		return nil, fmt.Errorf("the plan that %s printed has no packages", c.name())
	}
	// conda gives a size, a checksum and dependencies only in the list to fetch, which omits the packages in its cache.
	for _, fetched := range answer.Actions.Fetch {
		if at := slices.IndexFunc(solution, func(p condaPackage) bool { return p.Name == fetched.Name }); at >= 0 {
			solution[at] = fetched
		}
	}
	return solution, nil
}

// lockEnviron makes conda solve for a platform, and for the oldest system that CUDA 13 supports (glibc 2.28, as in RHEL 8).
// Otherwise it would choose builds for this machine that a teammate's cannot run.
// See "Managing virtual packages" in conda's user guide.
func lockEnviron(platform store.Platform) []string {
	if platform.OS == "windows" {
		return []string{"CONDA_SUBDIR=win-64", "CONDA_OVERRIDE_WIN=10"}
	}
	subdir := "linux-64"
	if platform.Arch == "arm64" {
		subdir = "linux-aarch64"
	}
	return []string{"CONDA_SUBDIR=" + subdir, "CONDA_OVERRIDE_GLIBC=2.28", "CONDA_OVERRIDE_LINUX=4.18"}
}

// reachable returns the packages that some specifications name, and all that those depend on.
func reachable(solution []condaPackage, specs []string) []condaPackage {
	isNeeded := map[string]bool{}
	for pending := slices.Clone(specs); len(pending) > 0; pending = pending[1:] {
		name := packageName(pending[0])
		at := slices.IndexFunc(solution, func(p condaPackage) bool { return p.Name == name })
		if at >= 0 && !isNeeded[name] {
			isNeeded[name] = true
			pending = append(pending, solution[at].Depends...)
		}
	}
	return slices.DeleteFunc(solution, func(p condaPackage) bool { return !isNeeded[p.Name] })
}
