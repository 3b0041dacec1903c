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
	Depends                      []string // The packages that this one needs, such as "libgcc >=12".
	Files                        []string // The installed files. A record has them, but a plan does not.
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

// choose asks conda which packages it would put into a new, empty environment. It does not ask about the toolkit's own
// directory, because the answer must not depend on what the user has changed there.
func (c conda) choose(ctx context.Context, q question) ([]store.Part, error) {
	wanted := slices.Clone(q.names)
	catalog := store.Catalog{Source: store.CondaForge, Platform: q.platform, CUDA: minorOf(q.release)}
	if !store.IsCompilerRelease(q.release) {
		wanted = append(wanted, "cuda-version="+q.release)
	}
	solution, err := c.solve(ctx, q, matchSpecs(wanted, q, catalog))
	if err != nil {
		return nil, err
	}
	if q.forLock { // The solution has every package of the old lock (q.keep). Drop those that the pin no longer needs.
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

// matchSpecs returns the specifications to give to conda, one for each package. It starts from those in wanted, limits
// the versions of add-ons, and holds each package in q.keep at its present build.
func matchSpecs(wanted []string, q question, catalog store.Catalog) []string {
	specs := map[string]string{} // By the package's name.
	for _, spec := range wanted {
		specs[packageName(spec)] = spec
	}
	for _, name := range q.components {
		// conda does not know which GPUs and drivers an add-on supports, so the limit comes from package compat.
		suitable := compat.SuitableAddOn(name, version.Unknown(), q.Hardware.GPUs)
		if suitable.Version() == "" {
			suitable = name.WithVersion(compat.LastSeriesForDriver(name, catalog.CUDA, q.Hardware.Driver))
		}
		for _, pkg := range catalog.PartsOf(name.Base()) {
			_, isWanted := specs[pkg]
			switch {
			case isWanted && name.Version() != "":
				specs[pkg] = pkg + "=" + name.Version()
			case isWanted && suitable.Version() != "":
				specs[pkg] = pkg + "<=" + suitable.Version() + ".999" // "cudnn<=9.10.999" allows every 9.10.x, and older.
			}
		}
	}
	for _, part := range q.keep {
		specs[part.Name] = exactSpec(part)
	}
	return slices.Sorted(maps.Values(specs))
}

// solve returns the packages that conda would install for some specifications. It installs nothing.
func (c conda) solve(ctx context.Context, q question, specs []string) ([]condaPackage, error) {
	var environ []string
	if q.forLock {
		environ = lockEnviron(q.platform)
		// conda prints checksums only for the packages that it must download, so give it an empty cache.
		if c.isConda() {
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
	return []string{"CONDA_SUBDIR=" + linuxSubdir(platform), "CONDA_OVERRIDE_GLIBC=2.28", "CONDA_OVERRIDE_LINUX=4.18"}
}

// linuxSubdir returns conda's name for a Linux platform.
func linuxSubdir(platform store.Platform) string {
	if platform.Arch == "arm64" {
		return "linux-aarch64"
	}
	return "linux-64"
}

// reachable returns the packages of a solution that specs name, together with their direct and indirect dependencies.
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
