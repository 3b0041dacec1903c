package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/cudaenv/cudaenv/internal/testing/citest"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func readFromCheckout(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(testenv.ModuleRoot(), name))
	require.NoError(t, err)
	return string(content)
}

// actionRunner runs action.yml as GitHub's runner would, as far as that file needs. Its cache is a directory.
type actionRunner struct {
	terminal
	cache string
	ran   []string // The ids of the last use's steps.
}

func (r *actionRunner) use(job *citest.Job, inputs ...string) map[string]string {
	var action struct {
		Inputs  map[string]struct{ Default string }
		Outputs map[string]struct{ Value string }
		Runs    struct {
			Steps []struct {
				ID, If, Uses, Run string
				Env, With         map[string]string
			}
		}
	}
	require.NoError(r.t, yaml.Unmarshal([]byte(readFromCheckout(r.t, "action.yml")), &action))
	values := map[string]string{}
	for name, input := range action.Inputs {
		values["inputs."+name] = input.Default
	}
	for _, input := range inputs {
		name, value, _ := strings.Cut(input, "=")
		require.Contains(r.t, action.Inputs, name)
		values["inputs."+name] = value
	}
	expand := func(text string) string { return values[strings.Trim(text, "${ }")] }
	r.ran = nil
	for _, step := range action.Runs.Steps {
		if slices.ContainsFunc(strings.Split(step.If, "&&"), func(condition string) bool {
			words := strings.Fields(condition)
			return len(words) > 0 && (values[words[0]] == strings.Trim(words[2], "'")) != (words[1] == "==")
		}) {
			continue
		}
		r.ran, job.Outputs = append(r.ran, step.ID), map[string]string{}
		path, saved := expand(step.With["path"]), filepath.Join(r.cache, expand(step.With["key"]))
		switch step.Uses {
		case "actions/cache/restore@v6":
			job.Outputs["cache-hit"] = strconv.FormatBool(r.run("cp", "-a", saved, path).status == 0)
		case "actions/cache/save@v6":
			require.Zero(r.t, r.run("cp", "-a", path, saved).status)
		default:
			term := r.with(job.StartStep()...)
			for name, value := range step.Env {
				term = term.with(name + "=" + expand(value))
			}
			got := term.run("bash", "-eo", "pipefail", "-c", step.Run)
			job.EndStep(got.stdout + got.stderr)
			if got.status != 0 {
				require.NotEmpty(r.t, job.Errors, got.stderr)
				return nil
			}
		}
		for name, value := range job.Outputs {
			values["steps."+step.ID+".outputs."+name] = value
		}
	}
	outputs := map[string]string{}
	for name, output := range action.Outputs {
		outputs[name] = expand(output.Value)
	}
	return outputs
}

func TestAction(t *testing.T) {
	t.Parallel()
	temp := filepath.Join(t.TempDir(), "runner temp")
	site := smallMirror(t, "12.4.1", "13.0.2")
	runner := &actionRunner{cache: t.TempDir(), terminal: *withStore(t, site.URL()).with(
		"GITHUB_ACTION_PATH="+testenv.ModuleRoot(), "RUNNER_TEMP="+temp, "RUNNER_OS=Linux", "RUNNER_ARCH=X64", "GOOS=plan9", "CUDA_ENV_HOME=", "GOPROXY=off")}
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		runner.environ = append(runner.environ, name+"="+strings.TrimSpace(testenv.Go(t, nil, "env", name)))
	}
	// A new job starts with no store. The built program stays, to save time.
	newJob := func(variables ...string) *citest.Job {
		runner.sh(`rm -rf "$RUNNER_TEMP"/cuda-env-store-*`)
		job := citest.New(t, "github", os.Getenv("PATH"))
		job.Variables["CUDA_ENV_MIRROR"] = site.URL()
		for pair := range slices.Chunk(variables, 2) {
			job.Variables[pair[0]] = pair[1]
		}
		return job
	}
	old, next := testenv.Conda(t, "12.4"), testenv.Conda(t, "13.0")
	assert.Equal(t, "13.0", runner.use(newJob("CUDA_HOME", next))["version"])
	assert.Equal(t, []string{"prepare", "ci"}, runner.ran)

	job := newJob("CUDA_HOME", next, "CUDA_PATH", old)
	assert.Equal(t, old, runner.use(job, "version=>=12.2, <13", "components=nvcc, nvrtc", "gpu=8.6")["root"])
	assert.Equal(t, []string{"prepare", "restore", "ci"}, runner.ran, "the runner has it, so nothing is installed")
	assert.Equal(t, []string{old + "/bin", temp + "/cuda-env"}, strings.Split(job.Path(), ":")[:2])
	assert.Equal(t, "86", job.Variables["CUDAARCHS"])
	assert.Equal(t, old, runner.use(newJob(), "version=12", "root="+old)["root"])
	assert.Nil(t, runner.use(newJob(), "version=12.4", "install=false"))
	assert.Nil(t, runner.use(newJob(), "install=maybe"))

	own := t.TempDir()
	assert.Contains(t, runner.use(newJob("CUDA_ENV_HOME", own), "install=true", "from=nvidia", "version=13")["root"], own)
	assert.Equal(t, []string{"prepare", "ci"}, runner.ran)

	runner.write(".cuda-version", "12.4\n", 0o644)
	installed := runner.use(newJob())
	assert.Equal(t, "12.4", installed["version"])
	assert.Equal(t, []string{"prepare", "restore", "ci", "save"}, runner.ran)
	runner.sh("cuda-env lock")
	assert.Equal(t, "12.4", runner.use(newJob())["version"])
	assert.Equal(t, []string{"prepare", "restore", "ci", "save"}, runner.ran, "a lock gives a new key")
	require.NoError(t, os.Remove(filepath.Join(runner.dir, "cuda-env.lock")))
	require.NoError(t, os.RemoveAll(site.Dir))
	assert.Equal(t, installed, runner.use(newJob()), "the next job has it from the cache")
	assert.Equal(t, []string{"prepare", "restore", "ci"}, runner.ran)
}

// TestExampleWorkflow puts the action where the workflow looks for it, so that actionlint checks its inputs and outputs too.
func TestExampleWorkflow(t *testing.T) {
	t.Parallel()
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
