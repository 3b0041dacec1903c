package ci

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/testing/citest"
	"github.com/cudaenv/cudaenv/pathsearch"
)

func list(entries ...string) string { return strings.Join(entries, string(os.PathListSeparator)) }

// step runs one step on the detected service, and returns its log.
func step(t *testing.T, job *citest.Job, run func(Service)) string {
	t.Helper()
	environ := job.StartStep()
	var log strings.Builder
	service, err := Open("", Step{
		Getenv: func(name string) string {
			value, _ := pathsearch.Native.LookupEnv(environ, name)
			return value
		},
		Stdout: &log, Stderr: &log, DotenvFile: filepath.Join(job.Dir, "cuda.env"),
	})
	require.NoError(t, err)
	run(service)
	job.EndStep(log.String())
	return log.String()
}

func setupOf(root string, restOfPath ...string) Setup {
	programs := []string{root + "/bin", root + "/bin/x64"}
	return Setup{
		Changes: []envvar.Change{
			{Name: "CUDAToolkit_ROOT", Value: root},
			{Name: "CUDACXX", Unset: true},
			{Name: "PATH", Value: list(slices.Concat(programs, restOfPath)...)},
		},
		Programs: programs, Root: root, Version: "12.4", Layout: "installer", NVCC: root + "/bin/nvcc",
	}
}

func TestValuesComeBackOrNothingIsWritten(t *testing.T) {
	for _, c := range []struct{ root, refusedBy string }{
		{"/usr/local/cuda-12.4", ""},
		{"/opt/a b/'c'/\"d\"/`e`/!/\\/Zoë/#/=/<<END", ""},
		{"/opt/100%0A", ""},
		{"/opt/%PATH%/%AZP25/%25/%5D", "gitlab"},
		{"/opt/$HOME", "gitlab"},
		{"/opt/$(System.AccessToken)", "gitlab azure"},
		{"/opt/space ", "gitlab"},
		{"/opt/x\nINJECTED=1", "gitlab github"},
		{"/opt/x\r##vso[task.setvariable variable=INJECTED]1", "gitlab github"},
		{"/opt/##[set-env name=INJECTED]1/##vso[task.setvariable variable=INJECTED]1", ""},
		{"/opt/\xe9", "gitlab github azure"},
	} {
		for _, provider := range Names() {
			t.Run(fmt.Sprintf("%s %q", provider, c.root), func(t *testing.T) {
				job := citest.New(t, provider, "/usr/bin")
				job.Variables["CUDACXX"] = "/old/nvcc"
				var err error
				log := step(t, job, func(s Service) { err = s.Publish(setupOf(c.root, "/usr/bin")) })
				if strings.Contains(c.refusedBy, provider) {
					require.ErrorIs(t, err, envvar.ErrInexpressible)
					files, _ := os.ReadDir(job.Dir)
					assert.Empty(t, files)
					assert.Empty(t, log)
					return
				}
				require.NoError(t, err)
				assert.Equal(t, list(c.root+"/bin", c.root+"/bin/x64", "/usr/bin"), job.Path())
				delete(job.Variables, "PATH")
				assert.Equal(t, map[string]string{"CUDAToolkit_ROOT": c.root, "CUDACXX": ""}, job.Variables)
				assert.Equal(t, map[string]string{"root": c.root, "version": "12.4", "nvcc": c.root + "/bin/nvcc"}, job.Outputs)
				assert.Equal(t, provider != "gitlab", strings.Contains(job.Summary, "### CUDA 12.4"))
			})
		}
	}
}

func TestGitHubTakesSeveralLinesInAVariable(t *testing.T) {
	const value = "/opt/x\nCUDA_ENV_END\nINJECTED=1\n"
	job := citest.New(t, "github", "/usr/bin")
	step(t, job, func(s Service) {
		require.NoError(t, s.Publish(Setup{Changes: []envvar.Change{{Name: "CUDA_HOME", Value: value}}}))
	})
	assert.Equal(t, map[string]string{"PATH": "/usr/bin", "CUDA_HOME": value}, job.Variables)
}

func TestPathIsRewrittenOnlyToRemoveAnEntry(t *testing.T) {
	for _, provider := range []string{"github", "azure"} {
		job := citest.New(t, provider, "/usr/bin")
		step(t, job, func(s Service) { require.NoError(t, s.Publish(setupOf("/new", "/usr/bin"))) })
		assert.Equal(t, "/usr/bin", job.Variables["PATH"])

		job = citest.New(t, provider, list("/old/bin", "/usr/bin"))
		step(t, job, func(s Service) { require.NoError(t, s.Publish(setupOf("/new", "/usr/bin"))) })
		assert.True(t, strings.HasPrefix(job.Path(), list("/new/bin", "/new/bin/x64")))
		assert.NotContains(t, job.Path(), "/old")
		assert.Empty(t, job.Warnings)

		step(t, job, func(s Service) {
			require.NoError(t, s.Publish(Setup{Changes: []envvar.Change{{Name: "PATH", Value: "/usr/bin"}}, NVCC: "/usr/bin/nvcc"}))
		})
		require.Len(t, job.Warnings, 1)
		assert.Contains(t, job.Warnings[0], "should run /usr/bin/nvcc")
	}
}

func TestMessagesCannotCarryACommand(t *testing.T) {
	const message = "100%0A\n::add-path::/x\r##vso[task.prependpath]/x ##[add-path]/x"
	for _, provider := range []string{"github", "azure"} {
		job := citest.New(t, provider, "/usr/bin")
		step(t, job, func(s Service) {
			s.Warn(message)
			s.Fail(message)
		})
		assert.Equal(t, []string{message}, job.Warnings)
		assert.Equal(t, []string{message}, job.Errors)
		assert.Equal(t, "/usr/bin", job.Path())
	}
	assert.Equal(t, "cuda-env: warning: w\ncuda-env: e\n", step(t, citest.New(t, "gitlab", ""), func(s Service) {
		s.Warn("w")
		s.Fail("e")
	}))
}

func TestFilesAreAppendedTo(t *testing.T) {
	for provider, file := range map[string]string{"github": "GITHUB_ENV", "gitlab": "cuda.env"} {
		job := citest.New(t, provider, "/usr/bin")
		step(t, job, func(s Service) {
			require.NoError(t, os.WriteFile(filepath.Join(job.Dir, file), []byte("EARLIER=no final newline"), 0o644))
			require.NoError(t, s.Publish(setupOf("/new", "/usr/bin")))
		})
		assert.Equal(t, "no final newline", job.Variables["EARLIER"])
		assert.Equal(t, "/new", job.Variables["CUDAToolkit_ROOT"])
	}
}

func TestGitLabLimitsCountWhatIsThere(t *testing.T) {
	var many strings.Builder
	for i := range 15 {
		fmt.Fprintf(&many, "V%d=1\n", i)
	}
	for _, earlier := range []string{many.String(), "BIG=" + strings.Repeat("x", 5050) + "\n"} {
		job := citest.New(t, "gitlab", "/usr/bin")
		step(t, job, func(s Service) {
			require.NoError(t, os.WriteFile(filepath.Join(job.Dir, "cuda.env"), []byte(earlier), 0o644))
			assert.ErrorContains(t, s.Publish(setupOf("/new", "/usr/bin")), "limits")
		})
		assert.Empty(t, job.Outputs)
	}
}

func TestGitHubWritesNothingIfOneFileFails(t *testing.T) {
	job := citest.New(t, "github", "/usr/bin")
	step(t, job, func(s Service) {
		blocked := filepath.Join(job.Dir, "GITHUB_OUTPUT")
		require.NoError(t, os.Mkdir(blocked, 0o755))
		require.Error(t, s.Publish(setupOf("/new", "/usr/bin")))
		require.NoError(t, os.Remove(blocked))
	})
	assert.Equal(t, map[string]string{"PATH": "/usr/bin"}, job.Variables)
	assert.Equal(t, "/usr/bin", job.Path())
}

func TestOpen(t *testing.T) {
	nowhere := Step{Getenv: func(string) string { return "" }}
	_, err := Open("", nowhere)
	assert.ErrorContains(t, err, "--provider")
	_, err = Open("jenkins", nowhere)
	assert.ErrorContains(t, err, "github, gitlab, azure")
	service, err := Open("github", nowhere)
	require.NoError(t, err)
	assert.ErrorContains(t, service.Publish(Setup{}), "GITHUB_ENV is not set")
}

func TestSummaryKeepsANameInItsCell(t *testing.T) {
	assert.Equal(t, "<code>/a&#124;b&#10;&#60;i&#62;&#96;é</code>", markdownCode("/a|b\n<i>`é"))
}
