package resolve_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
)

const site = "/venv/lib/python3.12/site-packages"

func torch(cuda string) string {
	return fmt.Sprintf("file %s/torch/version.py\n| cuda_extra = '1.0'\n| cuda: Optional[str] = %s\n| git_version = '9.9'\ndir %[1]s/torch-2.6.0.dist-info\n", site, cuda)
}

func TestOptionsWinOverThePin(t *testing.T) {
	machine := sketch.Machine(t, "linux", "cwd /src/app/sub", "env VIRTUAL_ENV=/venv", torch("'13.0'"), "dir /src/app/sub",
		"file /src/.cuda-version\n| broken", "file /src/app/.cuda-version\n| 12.4\n| require: nvcc\n| gpu: 9.0")
	for _, c := range []struct {
		options resolve.Options
		want    string
	}{
		{resolve.Options{PinDir: "."}, "12.4 [nvcc] [9.0] 0"},
		{resolve.Options{PinDir: "/src/app", Version: " "}, "12.4 [nvcc] [9.0] 0"},
		{resolve.Options{PinDir: ".", Version: "cu130"}, "13.0 [nvcc] [9.0] 0"},
		{resolve.Options{PinDir: ".", Require: []component.Name{"nvrtc"}, GPUs: []compat.GPU{{Capability: compat.Capability{Major: 8}}}}, "12.4 [nvrtc] [8.0] 0"},
		{resolve.Options{PinDir: ".", ForPython: true}, " [nvcc] [9.0] 1"},
		{resolve.Options{PinDir: ".", Root: "/cuda"}, " [] [] 0"},
		{resolve.Options{PinDir: "/elsewhere"}, " [] [] 0"},
		{resolve.Options{}, " [] [] 0"},
	} {
		c.options.Machine = machine
		r, err := resolve.Resolve(c.options)
		require.NoError(t, err)
		assert.Equal(t, c.want, fmt.Sprintf("%s %s [%s] %d", r.Version, r.Require, compat.JoinGPUs(r.GPUs), len(r.Warnings)))
	}
	mixed, err := resolve.Resolve(resolve.Options{Machine: machine, PinDir: ".", Version: "13"})
	require.NoError(t, err)
	assert.Equal(t, "the options, with the components from /src/app/.cuda-version", mixed.Query().Origin)
	_, err = resolve.Resolve(resolve.Options{Machine: machine, PinDir: "../.."})
	require.ErrorContains(t, err, "/src/.cuda-version:1: ")
	_, err = resolve.Resolve(resolve.Options{Machine: machine, Version: "12", ForPython: true})
	require.ErrorIs(t, err, discover.ErrInvalid)
}

func TestForPythonTakesTheNearestMinorThatBuilds(t *testing.T) {
	usual := func(versions ...string) (machine string) {
		for _, version := range versions {
			machine += sketch.Installer("/usr/local/cuda-"+version, version)
		}
		return machine
	}
	for name, c := range map[string]struct{ machine, want string }{
		"the same":         {usual("12.4", "12.5"), "/usr/local/cuda-12.4"},
		"older is nearer":  {usual("12.2", "12.9"), "/usr/local/cuda-12.2"},
		"a tie":            {usual("12.2", "12.6"), "/usr/local/cuda-12.2"},
		"nvcc comes first": {usual("12.9") + sketch.Wheels("/venv", "12.4"), "/usr/local/cuda-12.9"},
		"only wheels":      {sketch.Wheels("/venv", "12.4"), "/venv" + sketch.Site + "/cuda_runtime"},
		"another major":    {usual("11.8"), ""},
	} {
		machine := sketch.Machine(t, "linux", "env VIRTUAL_ENV=/venv\nenv CUDA_HOME=/cuda", sketch.Installer("/cuda", "13.0"), torch("'12.4'"), c.machine)
		request, err := resolve.Resolve(resolve.Options{Machine: machine, ForPython: true})
		require.NoError(t, err)
		result, err := discover.Find(request.Query())
		if c.want == "" {
			require.ErrorContains(t, err, "PyTorch 2.6.0")
		} else if assert.NoError(t, err, name) {
			assert.Equal(t, c.want, result.Chosen.Root, name)
			assert.Equal(t, name == "only wheels", strings.Contains(fmt.Sprint(result.Chosen.Warnings), "install --for-python"), name)
		}
	}
	_, err := resolve.Resolve(resolve.Options{Machine: sketch.Machine(t, "linux", "env VIRTUAL_ENV=/venv", torch("None")), ForPython: true})
	require.ErrorIs(t, err, discover.ErrNotFound)
	require.ErrorContains(t, err, "/venv")
}

func TestAnotherMajorThanTheFrameworksGetsAWarning(t *testing.T) {
	for cuda, want := range map[string]int{"'12.4'": 1, "'13.1'": 0, "None": 0} {
		machine := sketch.Machine(t, "linux", "env VIRTUAL_ENV=/venv", sketch.Installer("/usr/local/cuda", "13.0"), torch(cuda))
		request, err := resolve.Resolve(resolve.Options{Machine: machine, CheckPython: true, Strict: true})
		require.NoError(t, err)
		result, err := discover.Find(request.Query())
		require.NoError(t, err)
		if assert.Len(t, result.Chosen.Warnings, want, cuda) && want > 0 {
			assert.Regexp(t, "PyTorch 2.6.0.*12.4.*--for-python", result.Chosen.Warnings[0].Text)
		}
	}
}
