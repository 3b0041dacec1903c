package pyenv_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/pyenv"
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
		for _, framework := range pyenv.Frameworks(sketch.Machine(t, c.os, c.machine)) {
			got += fmt.Sprintf("%s=%s;", framework, framework.CUDA)
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestPyTorchsTargets(t *testing.T) {
	machine := sketch.Machine(t, "linux", "env VIRTUAL_ENV=/venv", torch(site, "'12.4'"), "file "+site+"/torch/include/ATen/cuda/CUDAConfig.h",
		`| #define NVCC_FLAGS_EXTRA "-gencode;arch=compute_75,code=sm_75;-gencode;arch=compute_90a,code=sm_90a;-gencode;arch=compute_120,code=compute_120"`)
	assert.Equal(t, "[sm_75 sm_90a compute_120]", fmt.Sprint(pyenv.Frameworks(machine)[0].Targets(machine)))
}

func TestActivePythonIsTheOneThatTheShellWouldRun(t *testing.T) {
	const machine = "file /venv/pyvenv.cfg\nbinary /venv/bin/python3\ndir /conda/conda-meta\nbinary /conda/bin/python3\nbinary /usr/bin/python3\n"
	for name, c := range map[string]struct{ variables, want string }{
		"a venv over conda's base":  {"env CONDA_PREFIX=/conda\nenv PATH=/venv/bin:/conda/bin", "/venv"},
		"conda over a venv":         {"env VIRTUAL_ENV=/venv\nenv CONDA_PREFIX=/conda\nenv PATH=/conda/bin:/venv/bin", "/conda"},
		"the system's comes first":  {"env VIRTUAL_ENV=/venv\nenv PATH=/usr/bin:/venv/bin", "/usr"},
		"VIRTUAL_ENV alone":         {"env VIRTUAL_ENV=/venv\nenv PATH=/conda/bin", "/venv"},
		"VIRTUAL_ENV with quotes":   {"env VIRTUAL_ENV=\"/venv\"\nenv PATH=/usr/bin", "/venv"},
		"a VIRTUAL_ENV that's gone": {"env VIRTUAL_ENV=/gone\nenv PATH=/gone/bin:/usr/bin", "/usr"},
	} {
		python := pyenv.ActivePython(sketch.Machine(t, "linux", machine, c.variables))
		assert.Equal(t, c.want, python.Prefix, name)
		assert.Equal(t, c.want+"/bin/python3", python.Program, name)
	}
	assert.Zero(t, pyenv.ActivePython(sketch.Machine(t, "linux", machine)).Prefix)
}

func TestTheSystemsPython3DoesNotHideAnEnvironmentsPython(t *testing.T) {
	const machine = "dir /conda/conda-meta\nbinary /conda/bin/python\nbinary /usr/bin/python3\n"
	python := pyenv.ActivePython(sketch.Machine(t, "linux", machine, "env CONDA_PREFIX=/conda\nenv PATH=/conda/bin:/usr/bin"))
	assert.Equal(t, "/conda/bin/python", python.Program)
}
