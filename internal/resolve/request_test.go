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

func torch(site, cuda string) string {
	return fmt.Sprintf("file %s/torch/version.py\n| cuda_extra = '1.0'\n| cuda: Optional[str] = %s\n| git_version = '9.9'\ndir %[1]s/torch-2.6.0.dist-info\n", site, cuda)
}

func TestFrameworks(t *testing.T) {
	const (
		venv  = "env VIRTUAL_ENV=/venv\nfile /venv/pyvenv.cfg\n| home = /usr/bin\n"
		users = "/home/u/.local/lib/python3.12/site-packages"
		conda = "env CONDA_PREFIX=/c\ndir /c/conda-meta\ndir /c/lib/python3.9\n"
		usr   = "env HOME=/home/u\nenv PATH=/usr/bin\nbinary /usr/bin/python3.12\nlink /usr/bin/python3 -> python3.12\ndir /usr/lib/python3.12\n"
	)
	for name, c := range map[string]struct{ os, machine, want string }{
		"PyTorch":            {"linux", venv + torch(site, "'12.4'") + "dir " + site + "/torchvision-0.1.dist-info", "PyTorch 2.6.0=12.4;"},
		"without the type":   {"linux", venv + "file " + site + "/torch/version.py\n| cuda = \"11.8\"", "PyTorch=11.8;"},
		"for the CPU":        {"linux", venv + torch(site, "None"), ""},
		"JAX":                {"linux", venv + "dir " + site + "/jax_cuda13_plugin\ndir " + site + "/jax_cuda13_plugin-0.8.1.dist-info", "JAX 0.8.1=13;"},
		"CuPy":               {"linux", venv + "file " + site + "/cupy/.data/_wheel.json\n| {\"packaging\": \"pip\", \"cuda\": \"12.x\"}\ndir " + site + "/cupy_cuda12x-13.3.0.dist-info", "CuPy 13.3.0=12;"},
		"TensorFlow":         {"linux", venv + "file " + site + "/tensorflow/python/platform/build_info.py\n| build_info = OrderedDict([('cpu_compiler', 'cc'), ('cuda_version', '12.5.1'), ('cudnn_version', '9')])", "TensorFlow=12.5;"},
		"two":                {"linux", venv + "dir " + site + "/jax_cuda13_plugin\n" + torch(site, "'12.4'"), "PyTorch 2.6.0=12.4;JAX=13;"},
		"a venv on PATH":     {"linux", conda + "env PATH=/venv/bin\nbinary /venv/bin/python3\nfile /venv/pyvenv.cfg\n" + torch(site, "'12.4'"), "PyTorch 2.6.0=12.4;"},
		"conda":              {"linux", usr + conda + torch("/c/lib/python3.12/site-packages", "'12.9'"), "PyTorch 2.6.0=12.9;"},
		"pyenv":              {"linux", "env PATH=/p/shims\nscript /p/shims/python3\nfile /p/version\n| 3.12\n" + torch("/p/versions/3.12.4/lib/python3.12/site-packages", "'12.6'"), "PyTorch 2.6.0=12.6;"},
		"the system's":       {"linux", usr + torch("/usr/local/lib/python3.12/dist-packages", "'12.1'"), "PyTorch 2.6.0=12.1;"},
		"the user's first":   {"linux", usr + torch("/usr/lib/python3/dist-packages", "'12.1'") + torch(users, "'13.0'"), "PyTorch 2.6.0=13.0;"},
		"hidden from a venv": {"linux", usr + venv + "dir " + site + "\n" + torch(users, "'13.0'"), ""},
		"shared with a venv": {"linux", usr + venv + "| include-system-site-packages = true\ndir " + site + "\n" + torch(users, "'13.0'"), "PyTorch 2.6.0=13.0;"},
		"PYTHONPATH first":   {"linux", "env PYTHONPATH=.:/t\n" + venv + torch("/t", "None") + torch(site, "'12.4'"), ""},
		"Windows":            {"windows", "env VIRTUAL_ENV=C:\\v\n" + torch(`C:\v\Lib\site-packages`, "'12.6'"), "PyTorch 2.6.0=12.6;"},
	} {
		got := ""
		for _, framework := range resolve.Frameworks(sketch.Machine(t, c.os, c.machine)) {
			got += fmt.Sprintf("%s=%s;", framework, framework.CUDA)
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestPyTorchsTargets(t *testing.T) {
	machine := sketch.Machine(t, "linux", "env VIRTUAL_ENV=/venv", torch(site, "'12.4'"), "file "+site+"/torch/include/ATen/cuda/CUDAConfig.h",
		`| #define NVCC_FLAGS_EXTRA "-gencode;arch=compute_75,code=sm_75;-gencode;arch=compute_90a,code=sm_90a;-gencode;arch=compute_120,code=compute_120"`)
	assert.Equal(t, "[sm_75 sm_90a compute_120]", fmt.Sprint(resolve.Frameworks(machine)[0].Targets(machine)))
}

func TestOptionsWinOverThePin(t *testing.T) {
	machine := sketch.Machine(t, "linux", "cwd /src/app/sub", "env VIRTUAL_ENV=/venv", torch(site, "'13.0'"), "dir /src/app/sub",
		"file /src/.cuda-version\n| broken", "file /src/app/.cuda-version\n| 12.4\n| require: nvcc\n| gpu: 9.0")
	for _, c := range []struct {
		options resolve.Options
		want    string
	}{
		{resolve.Options{PinDir: "."}, "12.4 [nvcc] [9.0] 0"},
		{resolve.Options{PinDir: "/src/app", Version: " "}, "12.4 [nvcc] [9.0] 0"},
		{resolve.Options{PinDir: ".", Version: "cu130"}, "13.0 [nvcc] [9.0] 0"},
		{resolve.Options{PinDir: ".", Require: []component.Name{"nvrtc"}, GPUs: []compat.Capability{{Major: 8}}}, "12.4 [nvrtc] [8.0] 0"},
		{resolve.Options{PinDir: ".", ForPython: true}, " [nvcc] [9.0] 1"},
		{resolve.Options{PinDir: ".", Root: "/cuda"}, " [] [] 0"},
		{resolve.Options{PinDir: "/elsewhere"}, " [] [] 0"},
		{resolve.Options{}, " [] [] 0"},
	} {
		c.options.Machine = machine
		r, err := resolve.Resolve(c.options)
		require.NoError(t, err)
		assert.Equal(t, c.want, fmt.Sprintf("%s %s %s %d", r.Version, r.Require, r.GPUs, len(r.Warnings)))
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
		machine := sketch.Machine(t, "linux", "env VIRTUAL_ENV=/venv\nenv CUDA_HOME=/cuda", sketch.Installer("/cuda", "13.0"), torch(site, "'12.4'"), c.machine)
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
	_, err := resolve.Resolve(resolve.Options{Machine: sketch.Machine(t, "linux", "env VIRTUAL_ENV=/venv", torch(site, "None")), ForPython: true})
	require.ErrorIs(t, err, discover.ErrNotFound)
	require.ErrorContains(t, err, "/venv")
}

func TestAnotherMajorThanTheFrameworksGetsAWarning(t *testing.T) {
	for cuda, want := range map[string]int{"'12.4'": 1, "'13.1'": 0, "None": 0} {
		machine := sketch.Machine(t, "linux", "env VIRTUAL_ENV=/venv", sketch.Installer("/usr/local/cuda", "13.0"), torch(site, cuda))
		request, err := resolve.Resolve(resolve.Options{Machine: machine, CheckPython: true, Strict: true})
		require.NoError(t, err)
		result, err := discover.Find(request.Query())
		require.NoError(t, err)
		if assert.Len(t, result.Chosen.Warnings, want, cuda) && want > 0 {
			assert.Regexp(t, "PyTorch 2.6.0.*12.4.*--for-python", result.Chosen.Warnings[0].Text)
		}
	}
}
