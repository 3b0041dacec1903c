package exports_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
	"github.com/cudaenv/cudaenv/pathsearch"
)

func TestXLA(t *testing.T) {
	t.Parallel()
	const jax = "file /venv/pyvenv.cfg\nbinary /venv/bin/python3\nfile /venv/lib/python3.12/site-packages/jax_cuda12_plugin/__init__.py"
	machine := sketch.Machine(t, "linux", sketch.Installer("/a", "12.4"), sketch.Installer("/a b", "12.9"), sketch.Installer("/c", "13.0"), jax)
	const withJAX, dataDir = "PATH=/venv/bin", "--xla_gpu_cuda_data_dir="
	for _, c := range []struct{ root, path, before, after string }{
		{"/a", "PATH=/usr/bin", unset, unset},
		{"/a", withJAX, unset, dataDir + "/a"},
		{"/a b", withJAX, "--x", dataDir + `"/a b" --x`},
		{"/c", withJAX, "--x", "--x"},
		{"/c", "PATH=/usr/bin", "--x " + dataDir + "'/a b'", dataDir + "/c --x"},
		{"/a", withJAX, dataDir + "/mine", dataDir + "/mine"},
		{"/a", withJAX, "/file/of/flags", "/file/of/flags"},
	} {
		start := apply(machine, []string{c.path}, []envvar.Change{{Name: "XLA_FLAGS", Value: c.before, Unset: c.before == unset}})
		after := plan(t, machine, start, c.root, exports.LDAuto).Environ
		assert.Equal(t, c.after, valueOf(after, "XLA_FLAGS"), c)
		assert.ElementsMatch(t, start, apply(machine, after, unsetting(machine, after)), c)
	}
}

func TestCUDACXXIsSetIfCMakeCouldFindAnotherNVCC(t *testing.T) {
	t.Parallel()
	a := sketch.Installer("/a", "12.4")
	for _, c := range []struct{ other, setting, want string }{
		{sketch.Installer("/b", "13.0"), "PATH=/b/bin:/usr/bin", unset},
		{sketch.Debian("12.0"), "PATH=/bin", "/a/bin/nvcc"},
		{sketch.Conda("/c", "12.9"), "PATH=/c/bin", "/a/bin/nvcc"},
		{sketch.Conda("/c", "12.9"), "CXX=ccache /c/bin/c++", "/a/bin/nvcc"},
	} {
		after := plan(t, sketch.Machine(t, "linux", a, c.other), []string{c.setting}, "/a", exports.LDAuto).Environ
		assert.Equal(t, c.want, valueOf(after, "CUDACXX"), c.setting)
	}
}

// installedGXX is a compiler that `cuda-env install --require gxx` has put into the store /store.
const installedGXX = "/store/toolkits/gxx13-conda-forge-linux-amd64"

func TestAnInstalledHostCompiler(t *testing.T) {
	t.Parallel()
	const gxx = installedGXX + "/bin/x86_64-conda-linux-gnu-g++"
	stored := fmt.Sprintf("in %q\nfile cuda-env.json\nbinary bin/x86_64-conda-linux-gnu-g++\ndir lib/gcc/x86_64-conda-linux-gnu/13.4.0", installedGXX)
	toolkits := withLimit(sketch.Installer("/a", "12.4"), 13) + withLimit(sketch.Installer("/b", "12.9"), 14)
	start := []string{"PATH=/usr/bin", "CUDA_ENV_HOME=/store", "CC=mine"}

	bare := sketch.Machine(t, "linux", toolkits)
	warnings := plan(t, bare, start, "/a", exports.LDAuto).Warnings
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0].Remedy, "cuda-env install 12.4 --require nvcc,gxx")
	assert.NotEmpty(t, sketch.Find(t, bare, start, "/a").Check(component.GXX))

	machine := sketch.Machine(t, "linux", toolkits, stored)
	assert.Empty(t, sketch.Find(t, machine, start, "/a").Check(component.GXX))
	old := plan(t, machine, start, "/a", exports.LDAuto)
	assert.Empty(t, old.Warnings)
	assert.Contains(t, old.Programs, installedGXX+"/x86_64-conda-linux-gnu/bin")
	for name, want := range (vars{
		"CUDAHOSTCXX": gxx, "CXX": gxx, "CC": "mine", "NVCC_PREPEND_FLAGS": "-ccbin=" + gxx,
		"PATH": "/a/bin:/usr/bin:" + installedGXX + "/x86_64-conda-linux-gnu/bin",
	}) {
		assert.Equal(t, want, valueOf(old.Environ, name), name)
	}
	assert.Equal(t, gxx, valueOf(plan(t, machine, old.Environ, "/b", exports.LDAuto).Environ, "NVCC_CCBIN"))

	withOwn := sketch.Machine(t, "linux", toolkits, stored, gcc(15), gcc(12), "link /usr/bin/gcc -> gcc-15")
	own := plan(t, withOwn, start, "/a", exports.LDAuto).Environ
	assert.Equal(t, []string{"/usr/bin/g++-12", unset}, []string{valueOf(own, "CUDAHOSTCXX"), valueOf(own, "CXX")})
}

func TestVisualStudiosToolsets(t *testing.T) {
	t.Parallel()
	const (
		root    = `C:\CUDA`
		studio  = `C:\Program Files\Microsoft Visual Studio\18\Enterprise\VC\Tools\MSVC\`
		tooNew  = studio + "14.50.35717"
		fitting = studio + "14.44.35207"
		tools   = `\bin\hostx64\x64`
	)
	toolkit := sketch.WithMSVCLimit(sketch.Windows(root, "12.4"), 1950) + "dir extras/visual_studio_integration/MSBuildExtensions\n"
	both := sketch.Machine(t, "windows", toolkit, sketch.Toolset(tooNew), sketch.Toolset(fitting))
	value := func(environ []string, name string) string {
		text, _ := pathsearch.Windows.LookupEnv(environ, name)
		return text
	}

	runner := plan(t, both, nil, root, exports.LDAuto).Environ
	assert.Equal(t, "Visual Studio 18 2026", value(runner, "CMAKE_GENERATOR"))
	assert.Equal(t, "v143,cuda=C:/CUDA", value(runner, "CMAKE_GENERATOR_TOOLSET"))
	assert.Equal(t, "14.44.35207", value(runner, "VCVARS_USER_VERSION"))
	for _, setting := range []string{"CMAKE_GENERATOR=Ninja", "NVCC_APPEND_FLAGS=-allow-unsupported-compiler"} {
		assert.Empty(t, value(plan(t, both, []string{setting}, root, exports.LDAuto).Environ, "CMAKE_GENERATOR_TOOLSET"), setting)
	}

	prompt := []string{"Path=" + tooNew + tools, "INCLUDE=" + tooNew + `\include;C:\SDK`, "VCToolsVersion=14.50.35717"}
	switched := plan(t, both, prompt, root, exports.LDAuto).Environ
	assert.Equal(t, root+`\bin;`+fitting+tools+";"+tooNew+tools, value(switched, "PATH"))
	assert.Equal(t, fitting+`\include;C:\SDK`, value(switched, "INCLUDE"))
	assert.Equal(t, "14.44.35207", value(switched, "VCToolsVersion"))
	assert.ElementsMatch(t, switched, plan(t, both, switched, root, exports.LDAuto).Environ)
	assert.ElementsMatch(t, prompt, undo.NewEditor(pathsearch.Windows, switched).Environ())

	alone := sketch.Machine(t, "windows", toolkit, sketch.Toolset(tooNew))
	assert.True(t, slices.ContainsFunc(plan(t, alone, nil, root, exports.LDAuto).Warnings, func(w exports.Warning) bool { return w.Kind == exports.HostCompilerFit }))
	_, err := exports.New(sketch.Find(t, alone, nil, root), nil, exports.Options{NeedsNVCC: true})
	assert.ErrorContains(t, err, "its toolset is 14.50.35717, and CUDA 12.4 needs one before 14.50")
}
