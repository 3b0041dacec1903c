package install

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/store"
)

// firstCondaMajor is the first CUDA major for which conda-forge has a compiler and headers.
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

// address is empty because the channel's address comes from the user's configuration, and may hold a token.
func (conda) address(store.Part) string { return "" }

// releases lists the versions of the package cuda-cudart. Those of cuda-version would include releases without a toolkit.
func (c conda) releases(ctx context.Context, s spec, _ bool) (releases []string, err error) {
	if s.within.EndsBefore(firstCondaMajor) {
		return nil, nil
	}
	output, err := c.run(ctx, nil, "search", "cuda-cudart")
	// conda, mamba and micromamba nest their JSON differently, but all give each package a "version".
	for _, match := range regexp.MustCompile(`"version": *"(\d\d\.\d+)\.`).FindAllSubmatch(output, -1) {
		releases = append(releases, string(match[1]))
	}
	slices.SortFunc(releases, func(a, b string) int { return redist.CompareReleases(b, a) })
	return slices.Compact(releases), err
}

// condaPackage is a package in a plan that conda prints, or in a record in conda-meta.
type condaPackage struct {
	Name, Version, Build, SHA256 string
	BuildString                  string `json:"build_string"` // conda's name for Build in the list of packages to link.
	Size                         int64
	Files                        []string // Only in a record.
}

func (p condaPackage) part() store.Part {
	return store.Part{Name: p.Name, Version: p.Version, Build: cmp.Or(p.Build, p.BuildString), Size: p.Size, SHA256: p.SHA256}
}

// exactSpec is conda's match specification for one build of a package.
func exactSpec(part store.Part) string { return part.Name + "=" + part.Version + "=" + part.Build }

// choose lets conda solve for a new environment, so that the answer does not depend on the state of the toolkit's files.
func (c conda) choose(ctx context.Context, q question) ([]store.Part, error) {
	specs := append([]string{"cuda-version=" + q.release}, q.names...)
	for _, part := range q.keep {
		specs = append(slices.DeleteFunc(specs, func(name string) bool { return name == part.Name }), exactSpec(part))
	}
	unused := filepath.Join(c.Store.ToolkitsDir(), workPrefix+"-dry-run")
	output, err := c.create(ctx, unused, q.release, nil, append([]string{"--dry-run"}, specs...))
	if err != nil {
		return nil, err
	}
	var answer struct {
		Actions struct{ Link, Fetch []condaPackage }
	}
	if err := json.Unmarshal(output, &answer); err != nil {
		return nil, fmt.Errorf("cannot read the plan that %s printed: %w", c.name(), err)
	}
	var parts []store.Part
	for _, linked := range answer.Actions.Link {
		// conda gives a size and a checksum only in the list to fetch, which omits the packages in its cache.
		at := slices.IndexFunc(answer.Actions.Fetch, func(p condaPackage) bool { return p.Name == linked.Name })
		if at >= 0 {
			linked = answer.Actions.Fetch[at]
		}
		parts = append(parts, linked.part())
	}
	if len(parts) == 0 {
		return nil, fmt.Errorf("the plan that %s printed has no packages", c.name())
	}
	return parts, nil
}

// create runs the command that makes a new environment.
func (c conda) create(ctx context.Context, prefix, release string, environ, args []string) ([]byte, error) {
	command := []string{"create", "--yes", "--prefix", prefix}
	if strings.HasPrefix(strings.ToLower(c.name()), "conda") {
		command = append(command, "--no-default-packages") // The user's .condarc may add some to every environment.
	}
	// Without the override, the solver refuses a toolkit that is newer than this machine's driver.
	return c.run(ctx, append(environ, "CONDA_OVERRIDE_CUDA="+release), append(command, args...)...)
}

func (c conda) name() string { return filepath.Base(c.program) }

func (c conda) run(ctx context.Context, environ []string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, c.program, append(args, "--json", "--quiet", "--override-channels", "--channel", c.String())...)
	var stderr bytes.Buffer
	cmd.Env = append(os.Environ(), environ...)
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	killWithParent(cmd)
	output, err := cmd.Output()
	if err != nil {
		message := fetch.Redact(condaMessage(output, stderr.String()))
		return nil, cancelledOr(ctx, fmt.Errorf("%s %s failed (%w): %.2000s", c.name(), args[0], err, message))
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
	_ = json.Unmarshal(output, &answer) // If the output is not JSON, the fields stay empty and we show the output itself.
	for _, entry := range answer.Log {
		answer.Message += entry.Message + "\n"
	}
	return strings.TrimSpace(cmp.Or(answer.Message, strings.Join(answer.Problems, "\n"), stderr, string(output)))
}
