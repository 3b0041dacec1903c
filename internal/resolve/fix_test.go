package resolve_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
)

func hardware(driver string, gpu compat.Capability) compat.Hardware {
	parsed, _ := version.Parse(driver)
	return compat.Hardware{Driver: parsed, GPUs: []compat.GPU{{Capability: gpu}}}
}

var pascal, hopper, blackwell = compat.Capability{Major: 6, Minor: 1}, compat.Capability{Major: 9}, compat.Capability{Major: 12}

func TestAFixKeepsTheWholeRequest(t *testing.T) {
	t.Parallel()
	const venv = "env VIRTUAL_ENV=/venv\n"
	pin := func(text string) string { return fileWith("/src/.cuda-version", text) }
	newGPU := resolve.Need{Hardware: hardware("13.0", blackwell)}
	for name, c := range map[string]struct {
		machine   string
		options   resolve.Options
		need      resolve.Need
		command   string
		overrides string
	}{
		"nothing limits it": {need: newGPU, command: `cuda-env install 13.0 && eval "$(cuda-env --cuda 13.0)"`},
		"an installed toolkit": {
			machine: sketch.Installer("/opt/cuda", "12.9"), need: newGPU, command: `eval "$(cuda-env --root /opt/cuda)"`,
		},
		"--root repeats the pin's GPUs": {
			machine: sketch.Installer("/opt/cuda", "12.9") + pin("12\ngpu: 12.0"), command: `eval "$(cuda-env --root /opt/cuda --gpu 12.0)"`,
		},
		"the pin's major": {
			machine: sketch.Installer("/opt/cuda", "13.0") + pin("12"), need: newGPU,
			command: `cuda-env install 12.9 && eval "$(cuda-env --cuda 12.9)"`,
		},
		"a pin that cannot work": {
			machine: pin("12.4"), need: newGPU,
			command: `cuda-env install 13.0 && eval "$(cuda-env --cuda 13.0)"`, overrides: "/src/.cuda-version asks for CUDA 12.4",
		},
		"the framework, unasked": {
			machine: sketch.Installer("/opt/cuda", "13.0") + venv + torch("'12.4'"), need: newGPU,
			command: `cuda-env install ">=12.8,<=12.9" --require nvcc,nvrtc --for-python && eval "$(cuda-env --cuda '>=12.8,<=12.9' --for-python)"`,
		},
		"a framework that cannot work, unasked": {
			machine: venv + torch("'11.8'"), need: newGPU, command: `cuda-env install 13.0 && eval "$(cuda-env --cuda 13.0)"`,
		},
		"a framework that cannot work, asked for": {
			machine: sketch.Installer("/usr/local/cuda-11.8", "11.8") + venv + torch("'11.8'"), options: resolve.Options{ForPython: true},
			need: resolve.Need{Hardware: hardware("11.8", compat.Capability{Major: 3})},
		},
		"the components and the GPUs": {
			options: resolve.Options{Require: []component.Name{"cudart"}, GPUs: []compat.GPU{{Capability: blackwell}}, Driver: version.Version{Major: 12, Minor: 8}},
			need:    resolve.Need{Require: []component.Name{"cufft"}},
			command: `cuda-env install 12.8 --require cudart,cufft,nvcc --gpu 12.0 && eval "$(cuda-env --cuda 12.8 --gpu 12.0 --require cudart,cufft)"`,
		},
		"a damaged toolkit of the pinned version": {
			machine: pin("12.4"), need: resolve.Need{Hardware: hardware("13.0", hopper)},
			command: `cuda-env install 12.4 && eval "$(cuda-env --root /store/toolkits/12.4.*-nvidia-linux-amd64)"`,
		},
		"only a driver helps": {need: resolve.Need{Hardware: hardware("12.4", blackwell), Version: "13"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.options.Machine = sketch.Machine(t, "linux", "cwd /src\ndir /src\nenv CUDA_ENV_HOME=/store\nenv CUDA_HOME=/cuda", sketch.Installer("/cuda", "12.4"), c.machine)
			c.options.PinDir, c.options.CheckPython = ".", true
			request, err := resolve.Resolve(c.options)
			require.NoError(t, err)
			c.need.Instead, _ = request.Find()
			fix := request.Fix(c.need)
			assert.Equal(t, c.command, fix.Command())
			assert.Equal(t, c.overrides, fix.Overrides)
			assert.Equal(t, c.command == "", fix.Kind == resolve.Impossible && fix.Reason != nil)
		})
	}
}

func TestAFixCompletesTheToolkitInTheStore(t *testing.T) {
	t.Parallel()
	const dir = "/store/toolkits/12.4.1-nvidia-linux-amd64"
	machine := sketch.Machine(t, "linux", "env CUDA_ENV_HOME=/store\nenv CUDA_HOME="+dir, sketch.Installer(dir, "12.4"))
	request, err := resolve.Resolve(resolve.Options{Machine: machine})
	require.NoError(t, err)
	fix := request.Fix(resolve.Need{Require: []component.Name{component.CuFFT}})
	assert.Equal(t, resolve.Add, fix.Kind)
	assert.Equal(t, "cuda-env install 12.4.1 --require cufft", fix.InstallCommand())
}

func TestWhatIsOrderedForPyTorch(t *testing.T) {
	t.Parallel()
	const headers = "cublas-dev, cusparse-dev, cusolver-dev"
	for _, c := range []struct{ flag, pin, want string }{
		{"", "", "nvcc, nvrtc-dev, " + headers},
		{"", "nvcc, cudnn", "nvcc, cudnn, " + headers},
		{"", "cudnn", "cudnn"},
		{"nvcc", "cudnn", "nvcc"},
	} {
		machine := sketch.Machine(t, "linux", "env VIRTUAL_ENV=/venv", torch("'12.4'"), "file /src/.cuda-version\n| 12\n| require: "+c.pin)
		request, err := resolve.Resolve(resolve.Options{Machine: machine, PinDir: "/src", ForPython: true, Require: resolve.SplitComponents(c.flag)})
		require.NoError(t, err)
		order, _, err := request.Order("")
		require.NoError(t, err)
		assert.Equal(t, c.want, component.Join(order.Require))
	}
}

func TestTheErrorsFixKeepsTheFrameworkAndTheGPU(t *testing.T) {
	t.Parallel()
	machine := sketch.Machine(t, "linux", "env VIRTUAL_ENV=/venv", torch("'12.9'"), sketch.Installer("/usr/local/cuda", "13.0"))
	for want, options := range map[string]resolve.Options{
		"cuda-env install --for-python\n":   {ForPython: true},
		"cuda-env install 12.9 --gpu 6.1\n": {ForGPU: true, GPUs: []compat.GPU{{Capability: pascal}}},
	} {
		options.Machine = machine
		request, err := resolve.Resolve(options)
		require.NoError(t, err)
		_, err = request.Find()
		assert.ErrorContains(t, err, "To fix this, run: "+want)
	}
}

func TestAFixForABuiltProgramInstallsNoCompiler(t *testing.T) {
	t.Parallel()
	machine := sketch.Machine(t, "linux", "cwd /src\nenv VIRTUAL_ENV=/venv", torch("'13.0'"), "file /src/.cuda-version\n| 13.0\n| require: nvcc")
	request, err := resolve.Resolve(resolve.Options{Machine: machine, PinDir: ".", ForPython: true, CheckPython: true})
	require.NoError(t, err)
	file := &resolve.File{Path: "my app", CUDA: needs.CUDA{
		Majors: needs.Majors{12}, OS: "linux", Arch: "amd64", Libraries: []needs.Library{{Name: "libcufft.so.11", Component: component.CuFFT}},
	}}
	fix := request.Fix(resolve.Need{File: file})
	assert.Equal(t, "cuda-env exec --install --for-file 'my app' -- './my app' -v", fix.ExecCommand("./my app", "-v"))
	assert.Equal(t, `cuda-env install --for-file 'my app' && eval "$(cuda-env --for-file 'my app')"`, fix.Command())

	fix = request.Fix(resolve.Need{ToRun: true, Version: "12", Require: []component.Name{component.CuFFT}})
	assert.Equal(t, "cuda-env install 12 --require cufft && cuda-env exec --cuda 12 --require cufft -- app", fix.ExecCommand("app"))

	fix = request.Fix(resolve.Need{ToRun: true, Version: "12", Require: []component.Name{component.NVRTC}})
	assert.Equal(t, "cuda-env install 12 --require nvrtc", fix.InstallCommand())
}

// The install command for a file brings no nvcc, so the exports that follow it must not require one.
func TestAFixForAFileThatCompilesKernelsRequiresNoNVCC(t *testing.T) {
	t.Parallel()
	machine := sketch.Machine(t, "linux", "env VIRTUAL_ENV=/venv\nenv CUDA_ENV_HOME=/store", sketch.Wheels("/venv", "12.4"))
	file := &resolve.File{Path: "app", CUDA: needs.CUDA{Majors: needs.Majors{12}}}
	request, err := resolve.Resolve(resolve.Options{Machine: machine, File: file, Require: []component.Name{component.NVRTC}})
	require.NoError(t, err)
	faulty, err := request.Find()
	require.NoError(t, err)
	fix := request.Fix(resolve.Need{Instead: faulty})
	assert.Equal(t, `cuda-env install 12 --require nvrtc --for-file app && eval "$(cuda-env --root /store/toolkits/12.9.*-nvidia-linux-amd64 --for-file app)"`, fix.Command())
}

func TestRank(t *testing.T) {
	t.Parallel()
	releases := []string{"13.0.2", "12.9.1", "12.6.3", "12.4.1", "12.4.0", "11.8.0"}
	torch124 := version.Version{Major: 12, Minor: 4}
	for want, order := range map[string]resolve.Order{
		"12.4.0":                             {Version: "v12.4.0"},
		"12.9.1 12.6.3 12.4.1 12.4.0 11.8.0": {Hardware: hardware("", pascal)},
		"12.6.3 12.4.1 12.4.0 11.8.0 12.9.1": {Hardware: hardware("12.6", hopper)},
		"12.4.1 12.4.0 12.6.3 12.9.1":        {Framework: torch124},
		"12.9.1 12.4.1 12.4.0 12.6.3":        {Framework: torch124, Hardware: hardware("", blackwell)},
	} {
		ranked, err := order.Rank(releases)
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(ranked, " "))
	}
	_, err := resolve.Order{Version: "13", Hardware: hardware("", pascal)}.Rank(releases)
	require.ErrorContains(t, err, "no longer supports")
}
