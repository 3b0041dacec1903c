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
	t.Parallel()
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

func TestCIOnWheels(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	wheels := stage.Wheels(t, term.dir+"/venv", "13.0")
	for provider, root := range map[string]string{"github": term.dir + "/store/views/", "gitlab": wheels} {
		job := citest.New(t, provider, "/usr/bin:/bin")
		require.Zero(t, term.with("CUDA_ENV_HOME="+term.dir+"/store").step(job, "cuda-env", "ci", "--root", wheels).status, job.Errors)
		assert.Contains(t, job.Outputs["root"], root)
		assert.Equal(t, job.Variables["CUDA_HOME"], job.Outputs["root"])
		assert.Equal(t, job.Outputs["root"]+"/bin/nvcc", job.Outputs["nvcc"])
	}
}

func TestCIInstall(t *testing.T) {
	t.Parallel()
	site := smallMirror(t, "12.4.1", "13.0.2")
	term := withStore(t, site.URL())
	for _, provider := range []string{"github", "gitlab", "azure"} {
		home := filepath.Join(t.TempDir(), "##[error]")
		job := citest.New(t, provider, "/usr/bin:/bin")
		job.Variables["CUDA_ENV_MIRROR"], job.Variables["CUDA_ENV_HOME"] = site.URL(), home
		require.Equal(t, 1, term.step(job, "cuda-env", "ci", "--cuda=12.4").status)
		assert.NoDirExists(t, home)

		job.Errors = nil
		got := term.step(job, "cuda-env", "ci", "--install", "--cuda=12.4")
		require.Zero(t, got.status, "%s%s", got.stderr, job.Errors)
		assert.Contains(t, got.stderr, "licence")
		assert.Equal(t, "12.4", job.Outputs["version"])
		assert.Contains(t, job.Outputs["root"], home)

		job.Variables["CUDA_PATH"] = testenv.Conda(t, "13.0")
		require.Zero(t, term.step(job, "cuda-env", "ci", "--install", "--cuda=13").status)
		assert.Equal(t, testenv.Conda(t, "13.0"), job.Outputs["root"], "what the machine has is not installed again")
		assert.Equal(t, 1, term.step(job, "cuda-env", "ci", "--install", "--cuda=12.5").status)
	}
	for _, call := range []string{"--install --root /", "--from nvidia", "--install --from pip"} {
		assert.Equal(t, 2, term.run("cuda-env", strings.Fields("ci --provider gitlab "+call)...).status, call)
	}
}
