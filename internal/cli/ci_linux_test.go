package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/citest"
	"github.com/cudaenv/cudaenv/internal/testing/stage"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// step runs a program as one step of a job.
func (term terminal) step(job *citest.Job, program string, args ...string) transcript {
	term.t.Helper()
	term.environ = slices.Concat(term.environ, job.StartStep())
	term.dir = job.Dir
	got := term.run(program, args...)
	job.EndStep(got.stdout + got.stderr)
	return got
}

func TestCI(t *testing.T) {
	term := newTerminal(t)
	old := stage.Installer(t, filepath.Join(term.dir, "cuda 12"), "12.4")
	next := stage.Installer(t, filepath.Join(term.dir, "cuda 13"), "13.0")
	for _, provider := range []string{"github", "gitlab", "azure"} {
		t.Run(provider, func(t *testing.T) {
			job := citest.New(t, provider, old+"/bin:/usr/bin:/bin")
			for _, c := range []struct{ option, root, version string }{
				{"--root=" + next, next, "13.0"}, {"--cuda=12.4", old, "12.4"}, {"--root=" + next, next, "13.0"},
			} {
				require.Zero(t, term.step(job, "cuda-env", "ci", c.option).status, job.Errors)
				assert.Equal(t, map[string]string{"root": c.root, "version": c.version, "nvcc": c.root + "/bin/nvcc"}, job.Outputs)
				later := term.step(job, "sh", "-c", `nvcc --version; echo "$CUDAToolkit_ROOT|$LD_LIBRARY_PATH"`).stdout
				assert.Contains(t, later, "release "+c.version)
				assert.Contains(t, later, "\n"+c.root+"|"+c.root+"/lib64:"+c.root+"/nvvm/lib64\n")
			}
			assert.Empty(t, job.Warnings)
		})
		t.Run(provider+" shows messages, and writes nothing after a failure", func(t *testing.T) {
			const stale = "/gone\n::add-path::/x\n##[add-path]/x ##vso[task.prependpath]/x"
			job := citest.New(t, provider, "/usr/bin")
			failed := term.step(job, "cuda-env", "ci", "--root", stale)
			assert.Equal(t, 1, failed.status)
			files, _ := os.ReadDir(job.Dir)
			assert.Empty(t, files)
			assert.Equal(t, map[string]string{"PATH": "/usr/bin"}, job.Variables)

			warned := term.with("CUDA_HOME="+stale).step(job, "cuda-env", "ci", "--root", old)
			assert.NotContains(t, strings.Split(job.Path(), ":"), "/x")
			if provider == "gitlab" {
				job.Errors, job.Warnings = []string{failed.stderr}, []string{warned.stderr}
			}
			assert.Regexp(t, "/gone", job.Errors)
			assert.Regexp(t, "CUDA_HOME", job.Warnings)
		})
	}
	for _, call := range []string{"ci", "ci --provider jenkins", "ci --provider gitlab --replay file", "ci --provider gitlab --cuda twelve"} {
		assert.Equal(t, 2, term.run("cuda-env", strings.Fields(call)...).status, call)
	}
	term.with("CUDA_HOME=" + old).sh("cuda-env ci --provider gitlab --dotenv other.env && grep -q ^CUDA_ENV_VERSION=12.4$ other.env")
}

func readFromCheckout(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(testenv.ModuleRoot(), name))
	require.NoError(t, err)
	return string(content)
}

func TestActionScript(t *testing.T) {
	_, script, _ := strings.Cut(readFromCheckout(t, "action.yml"), "run: |\n")
	dir := t.TempDir()
	runner := &terminal{t: t, environ: append(os.Environ(), "GITHUB_ACTION_PATH="+testenv.ModuleRoot(), "RUNNER_TEMP="+dir,
		"CUDA_HOME="+testenv.Conda(t, "13.0"), "CUDA_PATH="+testenv.Conda(t, "12.4"), "GOOS=plan9")}
	run := func(version, components string) *citest.Job {
		job := citest.New(t, "github", os.Getenv("PATH"))
		got := runner.with("INPUT_VERSION="+version, "INPUT_COMPONENTS="+components).step(job, "bash", "-eo", "pipefail", "-c", script)
		assert.Equal(t, len(job.Errors) > 0, got.status != 0, got.stderr)
		return job
	}
	assert.Equal(t, "13.0", run("", "").Outputs["version"])
	job := run(">=12.2, <13", "nvcc, nvrtc")
	assert.Equal(t, "12.4", job.Outputs["version"])
	assert.Equal(t, []string{testenv.Conda(t, "12.4") + "/bin", dir + "/cuda-env"}, strings.Split(job.Path(), ":")[:2])
	assert.Regexp(t, "nccl", run("12.4", "nccl").Errors)
}

// TestExampleWorkflow puts the action where the workflow looks for it, so that actionlint checks its inputs and outputs too.
func TestExampleWorkflow(t *testing.T) {
	term := &terminal{t: t, dir: t.TempDir()}
	term.write(".git/HEAD", "", 0o644)
	term.write("cudaenv/action.yml", readFromCheckout(t, "action.yml"), 0o644)
	local := readFromCheckout(t, "docs/examples/github-workflow.yml")
	for workflow, accepted := range map[string]bool{
		local: true, strings.Replace(local, "components:", "parts:", 1): false, strings.Replace(local, "outputs.root", "outputs.home", 1): false,
	} {
		term.write(".github/workflows/build.yml", workflow, 0o644)
		got := term.run("actionlint")
		assert.Equal(t, accepted, got.status == 0, got.stdout+got.stderr)
	}
}
