package install

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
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

var errNoConda = errors.New("micromamba, mamba or conda must be on PATH")

func findConda(in *Installer) (source, error) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if program, err := exec.LookPath(name); err == nil {
			return conda{in, program}, nil
		}
	}
	return nil, fmt.Errorf("%w from conda-forge: %w. Install one, or use NVIDIA's archives, which are the default", ErrUnavailable, errNoConda)
}

func (conda) String() string { return string(store.CondaForge) }

// address is empty because the channel's address comes from the user's configuration, and may hold a token.
func (conda) address(store.Part) string { return "" }

// releases lists the CUDA releases for which the channel has the package cuda-cudart. The package cuda-version would be
// the wrong one to ask about: it also exists for releases that have no toolkit, such as 11.8.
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

// create runs the command that makes a new environment.
func (c conda) create(ctx context.Context, prefix, release string, environ, args []string) ([]byte, error) {
	command := []string{"create", "--yes", "--prefix", prefix}
	if c.isConda() {
		// The setting create_default_packages in .condarc would add packages to our environment.
		command = append(command, "--no-default-packages")
	}
	// conda reports the driver's CUDA version to its solver as the virtual package __cuda. Override that, or the solver
	// refuses a toolkit that is newer than this machine's driver.
	environ = append(environ, "CONDA_OVERRIDE_CUDA="+minorOf(release).String())
	return c.run(ctx, environ, append(command, args...)...)
}

func (c conda) name() string { return filepath.Base(c.program) }

// isConda reports whether the program is conda itself, and not mamba or micromamba.
func (c conda) isConda() bool { return strings.HasPrefix(strings.ToLower(c.name()), "conda") }

// run runs the package manager with conda-forge as its only channel, and returns the JSON that it prints. environ is
// added to this process's variables.
func (c conda) run(ctx context.Context, environ []string, args ...string) ([]byte, error) {
	args = append(args, "--json", "--quiet", "--override-channels", "--channel", c.String())
	cmd := exec.CommandContext(ctx, c.program, args...)
	var stderr bytes.Buffer
	cmd.Env = append(os.Environ(), environ...)
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	killWithParent(cmd)
	output, err := cmd.Output()
	if err == nil {
		return output, nil
	}
	message, isUnsolvable := explainCondaFailure(output, stderr.String())
	err = fmt.Errorf("%s %s failed (%w): %.2000s", c.name(), args[0], err, fetch.Redact(message))
	if isUnsolvable {
		err = noFit{err}
	}
	return nil, cancelledOr(ctx, err)
}

// explainCondaFailure extracts the explanation from the output of a failed command. conda and mamba put it under
// different JSON keys. isUnsolvable means that the channel was read, but no set of its packages meets the request.
func explainCondaFailure(output []byte, stderr string) (message string, isUnsolvable bool) {
	var answer struct {
		Message   string
		Exception string                     `json:"exception_name"`
		Problems  []string                   `json:"solver_problems"`
		Log       []struct{ Message string } `json:"log_history"`
	}
	_ = json.Unmarshal(output, &answer) // If the output is not JSON, the fields stay empty and we show the output itself.
	for _, entry := range answer.Log {
		answer.Message += entry.Message + "\n"
	}
	problems := strings.Join(slices.Compact(answer.Problems), "\n")
	message = strings.TrimSpace(cmp.Or(answer.Message, problems, stderr, string(output)))
	isUnsolvable = len(answer.Problems) > 0 ||
		strings.Contains(answer.Exception, "Unsatisfiable") ||
		strings.HasPrefix(answer.Exception, "PackagesNotFound")
	return message, isUnsolvable
}
