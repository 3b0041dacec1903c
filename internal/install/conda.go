package install

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/store"
)

// firstCondaMajor is the first for which conda-forge has a compiler and headers.
const firstCondaMajor = 12

// conda is the conda-forge channel, reached through the user's package manager and its configuration.
type conda struct {
	*Installer
	program string
}

func findConda(in *Installer) (source, error) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if program, err := exec.LookPath(name); err == nil {
			return conda{in, program}, nil
		}
	}
	return nil, fmt.Errorf("%w from conda-forge: micromamba, mamba or conda must be on PATH. "+
		"Install one, or leave out --from to use NVIDIA's archives", ErrUnavailable)
}

func (conda) String() string { return string(store.CondaForge) }

func packagesOf(name component.Name, release version.Version) []string {
	packages := advice.Installer{Windows: runtime.GOOS == "windows", Arch: runtime.GOARCH}.CondaPackages(name, release)
	if at := slices.Index(packages, "cuda-nvcc"); at >= 0 {
		// That package adds a host compiler and a sysroot of several hundred MB, which only an
		// activated environment uses. These are its CUDA parts. Windows has no driver stub.
		packages[at] = "cuda-nvcc-impl"
		if runtime.GOOS != "windows" {
			packages = append(packages, "cuda-driver-dev")
		}
	}
	return packages
}

// releases are those of cudart: cuda-version also has releases for which there is no toolkit.
func (c conda) releases(ctx context.Context, s spec, _ bool) (releases []string, err error) {
	if s.within.EndsBefore(firstCondaMajor) {
		return nil, nil
	}
	output, err := c.run(ctx, nil, "search", "cuda-cudart")
	// The three managers nest their results differently, and agree on this key.
	for _, match := range regexp.MustCompile(`"version": *"(\d\d\.\d+)\.`).FindAllSubmatch(output, -1) {
		releases = append(releases, string(match[1]))
	}
	slices.SortFunc(releases, func(a, b string) int { return redist.CompareReleases(b, a) })
	return slices.Compact(releases), err
}

func (c conda) plan(ctx context.Context, _ spec, toolkit store.Toolkit, packages []string) (Plan, error) {
	old, err := readReceipt(toolkit.Dir)
	if err != nil {
		return Plan{}, err
	}
	intact, _ := old.check(toolkit.Dir)
	verb, prefix := "install", toolkit.Dir
	if len(intact) == 0 {
		verb, prefix = "create", newUpdate(c.Store).work("dry-run")
	}
	output, err := c.change(ctx, verb, prefix, toolkit.Release, packages, "--dry-run")
	if err != nil {
		return Plan{}, err
	}
	var answer struct {
		Actions struct{ Link, Fetch []Download }
	}
	if err := json.Unmarshal(output, &answer); err != nil {
		return Plan{}, fmt.Errorf("cannot read the plan that %s printed: %w", c.name(), err)
	}
	plan := Plan{Toolkit: toolkit, Downloads: answer.Actions.Link}
	for i, linked := range plan.Downloads {
		// conda gives sizes only for the packages that its cache lacks.
		if at := slices.IndexFunc(answer.Actions.Fetch, func(d Download) bool { return d.Name == linked.Name }); at >= 0 {
			plan.Downloads[i] = answer.Actions.Fetch[at]
		}
		plan.Downloads[i].URL = "" // It may hold a token.
	}
	plan.apply = func(ctx context.Context, u update) error {
		return c.addPackages(ctx, u, toolkit, old, slices.Concat(intact, packages), len(intact) == 0)
	}
	return plan, nil
}

// addPackages works in the toolkit's own directory, because conda writes the prefix into files.
func (c conda) addPackages(ctx context.Context, u update, toolkit store.Toolkit, old receipt, packages []string, afresh bool) error {
	if err := u.detach(toolkit.Dir); err != nil {
		return err
	}
	// With this directory, every manager takes the prefix for an environment, even if the user has files in it.
	records := filepath.Join(toolkit.Dir, "conda-meta")
	if err := os.MkdirAll(records, 0o777); err != nil {
		return err
	}
	ours, theirs := old.files(), map[string]bool{}
	err := walkFiles(toolkit.Dir, func(name string, _ fs.DirEntry) error {
		if afresh && (ours[name] || strings.HasPrefix(name, "conda-meta/")) {
			return os.Remove(filepath.Join(toolkit.Dir, name))
		}
		theirs[name] = !ours[name]
		return nil
	})
	if history := filepath.Join(records, "history"); err == nil && !exists(history) {
		err = os.WriteFile(history, nil, 0o666)
	}
	if err != nil {
		return err
	}
	if _, err := c.change(ctx, "install", toolkit.Dir, toolkit.Release, packages); err != nil {
		return err
	}
	all := part{Name: string(store.CondaForge), Version: toolkit.Release, Packages: packages}
	err = walkFiles(toolkit.Dir, func(name string, _ fs.DirEntry) error {
		if !theirs[name] {
			all.Files = append(all.Files, name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return receipt{Parts: []part{all}}.write(toolkit.Dir)
}

func (c conda) change(ctx context.Context, verb, prefix, release string, packages []string, options ...string) ([]byte, error) {
	// Without the override, the solver refuses a toolkit that is newer than this machine's driver.
	return c.run(ctx, []string{"CONDA_OVERRIDE_CUDA=" + release},
		slices.Concat([]string{verb, "--yes", "--prefix", prefix}, options, []string{"cuda-version=" + release}, packages)...)
}

func (c conda) name() string { return filepath.Base(c.program) }

func (c conda) run(ctx context.Context, environ []string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, c.program, append(args, "--json", "--quiet", "--override-channels", "--channel", c.String())...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append(os.Environ(), environ...), &stderr, time.Second
	killWithParent(cmd)
	output, err := cmd.Output()
	if err != nil {
		return nil, cancelledOr(ctx, fmt.Errorf("%s %s failed (%w): %.2000s", c.name(), args[0], err, condaMessage(output, stderr.String())))
	}
	return output, nil
}

// condaMessage finds the explanation of a failure: conda and mamba each have their own key for it.
func condaMessage(output []byte, stderr string) string {
	var answer struct {
		Message  string
		Problems []string                   `json:"solver_problems"`
		Log      []struct{ Message string } `json:"log_history"`
	}
	_ = json.Unmarshal(output, &answer) // If it is not JSON, it is shown as it is.
	for _, entry := range answer.Log {
		answer.Message += entry.Message + "\n"
	}
	return strings.TrimSpace(cmp.Or(answer.Message, strings.Join(answer.Problems, "\n"), stderr, string(output)))
}
