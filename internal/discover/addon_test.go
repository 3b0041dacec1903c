package discover_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
)

const (
	multiarch = "/usr/lib/x86_64-linux-gnu"
	site      = "/venv/lib/python3.12/site-packages"
	venv      = "env VIRTUAL_ENV=/venv\nfile /venv/pyvenv.cfg"
)

var cuda12 = sketch.Installer("/usr/local/cuda", "12.9")

func find(t *testing.T, os, required string, parts ...string) (*discover.Installation, error) {
	t.Helper()
	query := discover.Query{Machine: sketch.Machine(t, os, parts...)}
	for name := range strings.FieldsSeq(required) {
		query.Require = append(query.Require, component.Name(name))
	}
	result, err := discover.Find(query)
	require.NotNil(t, result, err)
	return result.Chosen, err
}

// cudnn is cuDNN 9. With a major, its engines library names that CUDA's cuBLAS, as the real one does.
func cudnn(lib string, major int) string {
	text := fmt.Sprintf("binary %[1]s/libcudnn.so.9.10.2\nlink %[1]s/libcudnn.so.9 -> libcudnn.so.9.10.2\nbinary %[1]s/libcudnn_engines_precompiled.so.9", lib)
	if major > 0 {
		text += fmt.Sprintf("\n| libcublasLt.so.%d", major)
	}
	return text
}

func cudnnHeaders(include string, major, minor int) string {
	return fmt.Sprintf("file %[1]s/cudnn.h\nfile %[1]s/cudnn_version.h\n| #define CUDNN_MAJOR %d\n| #define CUDNN_MINOR %d\n| #define CUDNN_PATCHLEVEL 2", include, major, minor)
}

func TestAddOnsAreFoundWhereverTheyAreInstalled(t *testing.T) {
	t.Parallel()
	const hpc = "/opt/nvidia/hpc_sdk/Linux_x86_64/25.7"
	for name, c := range map[string]struct {
		component, library, include string
		parts                       []string
	}{
		"apt": {"cudnn", multiarch + "/libcudnn.so.9", "/usr/include/x86_64-linux-gnu", []string{
			cuda12, cudnn(multiarch, 0), cudnnHeaders("/usr/include/x86_64-linux-gnu", 9, 10), "dir /usr/share/doc/libcudnn9-cuda-12"}},
		"dnf": {"cudnn", "/usr/lib64/libcudnn.so.9", "/usr/include", []string{cuda12, cudnn("/usr/lib64", 12), cudnnHeaders("/usr/include", 9, 10)}},
		"apt, with a build for each major": {"cutensor", multiarch + "/libcutensor/12/libcutensor.so.2", "/usr/include/libcutensor/12", []string{
			cuda12, "binary " + multiarch + "/libcutensor/13/libcutensor.so.2", "binary " + multiarch + "/libcutensor/12/libcutensor.so.2",
			"file /usr/include/libcutensor/13/cutensor.h", "file /usr/include/libcutensor/12/cutensor.h"}},
		"apt's NVSHMEM": {"nvshmem", multiarch + "/nvshmem/12/libnvshmem_host.so.3", "/usr/include/nvshmem_12", []string{
			cuda12, "binary " + multiarch + "/nvshmem/12/libnvshmem_host.so.3", "file /usr/include/nvshmem_12/nvshmem.h"}},
		"wheel": {"cudnn", site + "/nvidia/cudnn/lib/libcudnn.so.9", site + "/nvidia/cudnn/include", []string{
			cuda12, venv, cudnn(site+"/nvidia/cudnn/lib", 0), cudnnHeaders(site+"/nvidia/cudnn/include", 9, 10),
			"dir " + site + "/nvidia_cudnn_cu12-9.10.2.21.dist-info", "dir " + site + "/nvidia_cudnn_frontend_cu13-1.0.0.dist-info"}},
		"wheels of two majors over each other": {"cudnn", site + "/nvidia/cudnn/lib/libcudnn.so.9", "", []string{
			cuda12, venv, cudnn(site+"/nvidia/cudnn/lib", 12),
			"dir " + site + "/nvidia_cudnn_cu11-9.1.0.70.dist-info", "dir " + site + "/nvidia_cudnn_cu12-9.10.2.21.dist-info"}},
		"TensorRT's wheel": {"tensorrt", site + "/tensorrt_libs/libnvinfer.so.10", "", []string{
			cuda12, venv, "binary " + site + "/tensorrt_libs/libnvinfer.so.10", "dir " + site + "/tensorrt_cu12_libs-10.9.0.34.dist-info",
			"file /venv/include/NvInfer.h"}},
		"wheel in the directory of a major": {"cudss", site + "/nvidia/cu12/lib/libcudss.so.0", "", []string{
			cuda12, venv, "binary " + site + "/nvidia/cu12/lib/libcudss.so.0", "binary " + site + "/nvidia/cu13/lib/libcudss.so.0"}},
		"conda": {"cudnn", "/env/lib/libcudnn.so.9", "/env/include", []string{
			cuda12, "env CONDA_PREFIX=/env", cudnn("/env/lib", 0), cudnnHeaders("/env/include", 9, 10),
			"file /env/conda-meta/libcudnn-9.10.2.21-h0_0.json\n| \"cuda-version >=12,<13.0a0\","}},
		"tarball, by a variable with quotes": {"cudnn", "/dnn/lib/libcudnn.so.9", "/dnn/include", []string{
			cuda12, `env CUDNN_HOME='/dnn/'`, cudnn("/dnn/lib", 12), cudnnHeaders("/dnn/include", 9, 10), cudnn(multiarch, 12)}},
		"variables for the file and the headers": {"nccl", "/a/libnccl.so.2", "/b", []string{
			cuda12, "env NCCL_LIBRARY=/a/libnccl.so.2", "env NCCL_INCLUDE_DIR=/b", "binary /a/libnccl.so.2\n| NCCL version 2.28.9+cuda12.9", "file /b/nccl.h"}},
		"loader's variable": {"cudnn", "/dnn/lib/libcudnn.so.9", "", []string{cuda12, "env LD_LIBRARY_PATH=lib:/dnn/lib", cudnn("/dnn/lib", 12)}},
		"HPC SDK": {"nvshmem", hpc + "/comm_libs/12.9/nvshmem/lib/libnvshmem_host.so.3", "", []string{
			sketch.Installer(hpc+"/cuda/12.9", "12.9"), "dir " + hpc + "/math_libs", "binary " + hpc + "/comm_libs/12.9/nvshmem/lib/libnvshmem_host.so.3"}},
		"the first is for another major": {"cudnn", multiarch + "/libcudnn.so.9", "/usr/include", []string{
			cuda12, "env LD_LIBRARY_PATH=/dnn/lib", cudnn("/dnn/lib", 13), cudnnHeaders("/dnn/include", 9, 10), cudnn(multiarch, 12), cudnnHeaders("/usr/include", 9, 10)}},
		"copied into Ubuntu's nominal root": {"cudnn", "/usr/lib/cuda/lib64/libcudnn.so.9", "/usr/lib/cuda/include", []string{
			sketch.Debian("12.0"), cudnn("/usr/lib/cuda/lib64", 12), cudnnHeaders("/usr/lib/cuda/include", 9, 10)}},
		"headers in a shared directory": {"cudnn", "/tmp/lib/libcudnn.so.9", "", []string{
			cuda12, "dir(mode=rwt) /tmp", "env LD_LIBRARY_PATH=/tmp/lib", cudnn("/tmp/lib", 12), cudnnHeaders("/tmp/include", 9, 10)}},
		"headers of another copy": {"cudnn", multiarch + "/libcudnn.so.9", "", []string{cuda12, cudnn(multiarch, 12), cudnnHeaders("/usr/include", 8, 9)}},
	} {
		t.Run(name, func(t *testing.T) {
			in, err := find(t, "linux", c.component, c.parts...)
			require.NoError(t, err)
			require.Len(t, in.AddOns, 1)
			assert.Equal(t, []any{c.library, c.include, 12}, []any{in.AddOns[0].Library, in.AddOns[0].Include, in.AddOns[0].CUDA})
			assert.Equal(t, c.include != "", in.Has(component.Name(c.component).Dev()))
			assert.Empty(t, in.Warnings)

			plain, err := find(t, "linux", "", c.parts...)
			require.NoError(t, err)
			assert.False(t, plain.Has(component.Name(c.component)), "it is searched for only on demand")
			assert.Equal(t, plain.LibraryPaths, in.LibraryPaths[:len(in.LibraryPaths)-1], "its directory comes after the toolkit's")
			file, err := plain.Library(c.component)
			require.NoError(t, err)
			assert.Equal(t, c.library, file)
		})
	}
}

func TestCuDNNsWindowsInstaller(t *testing.T) {
	t.Parallel()
	const home = `C:\Program Files\NVIDIA\CUDNN\v9.7`
	for _, path := range []string{`env Path=` + home + `\bin`, ""} {
		in, err := find(t, "windows", "cudnn-dev", sketch.Windows(`C:\sdk`, "12.8"), `env CUDA_PATH=C:\sdk`, path, `in "`+strings.ReplaceAll(home, `\`, "/")+`"`,
			"binary bin/11.8/cudnn64_9.dll", "binary bin/12.8/cudnn64_9.dll", "binary bin/12.8/cudnn_ops64_9.dll", "binary bin/12.9/cudnn64_9.dll",
			"file include/11.8/cudnn.h", "file include/12.8/cudnn.h", "file lib/12.8/x64/cudnn.lib")
		require.NoError(t, err)
		assert.Contains(t, in.BinPaths, home+`\bin\12.8`)
		assert.Contains(t, in.IncludePaths, home+`\include\12.8`)
		assert.Contains(t, in.StubPaths, home+`\lib\12.8\x64`)
		files, err := in.LoadOrder("cudnn")
		require.NoError(t, err)
		assert.Equal(t, []string{home + `\bin\12.8\cudnn_ops64_9.dll`, home + `\bin\12.8\cudnn64_9.dll`}, files)
	}
}

func TestAnAddOnThatDoesNotFitIsNamed(t *testing.T) {
	t.Parallel()
	parts := []string{cuda12, cudnn(multiarch, 13), cudnnHeaders("/usr/include", 9, 10)}
	const misfit = "cuDNN 9.10.2 for CUDA 13 at " + multiarch + "/libcudnn.so.9 does not fit CUDA 12"
	_, err := find(t, "linux", "cudnn", parts...)
	require.ErrorContains(t, err, misfit)
	require.ErrorContains(t, err, "sudo apt install libcudnn9-cuda-12")
	in, _ := find(t, "linux", "", parts...)
	for _, lookup := range []func() (string, error){func() (string, error) { return in.Library("cudnn_ops") }, func() (string, error) { return in.Header("cudnn.h") }} {
		_, err = lookup()
		require.ErrorIs(t, err, discover.ErrNotFound)
		require.ErrorContains(t, err, misfit)
	}

	_, err = find(t, "linux", "cudnn", cuda12, cudnn("/usr/local/cuda/targets/x86_64-linux/lib", 11))
	assert.ErrorContains(t, err, "does not fit CUDA 12", "even one that was copied into the toolkit")
}

func TestAnAddOnOfUnknownMajorIsAcceptedWithAWarning(t *testing.T) {
	t.Parallel()
	in, err := find(t, "linux", "cudnn", cuda12, cudnn(multiarch, 0))
	require.NoError(t, err)
	require.Len(t, in.Warnings, 1)
	assert.Contains(t, in.Warnings[0].Text, "cannot tell which CUDA version cuDNN 9.10.2 at")
}

func TestAnAddOnNeverBringsAnotherToolkitsDirectories(t *testing.T) {
	t.Parallel()
	in, err := find(t, "linux", "cudnn-dev", cuda12, sketch.Debian("12.0"), "env CUDA_HOME=/usr/local/cuda", cudnn(multiarch, 12), cudnnHeaders("/usr/include", 9, 10))
	require.NoError(t, err)
	assert.Equal(t, "/usr/include", in.AddOns[0].Include)
	assert.NotContains(t, in.IncludePaths, "/usr/include")
	assert.NotContains(t, in.LibraryPaths, multiarch)
}

func TestHeadersAndLibraryAreOfOneCopy(t *testing.T) {
	t.Parallel()
	parts := []string{cuda12, "env CUDNN_PATH=/dnn", cudnn("/dnn/lib", 12), cudnn(multiarch, 12), cudnnHeaders("/usr/include", 9, 10)}
	in, _ := find(t, "linux", "", parts...)
	_, err := in.Header("cudnn.h")
	require.ErrorContains(t, err, "/dnn/lib/libcudnn.so.9 has no headers")

	in, err = find(t, "linux", "cudnn cudnn-dev", parts...)
	require.NoError(t, err)
	library, _ := in.Library("cudnn")
	header, _ := in.Header("cudnn_version.h")
	assert.Equal(t, []string{multiarch + "/libcudnn.so.9", "/usr/include/cudnn_version.h"}, []string{library, header})
}

func TestBothFormsOfTensorRTsVersionHeader(t *testing.T) {
	t.Parallel()
	const files = "env TENSORRT_ROOT=/trt\nin /trt\nbinary lib/libnvinfer.so.10\nfile include/NvInfer.h\nfile include/NvInferVersion.h\n"
	for _, header := range []string{
		"| #define NV_TENSORRT_MAJOR 10\n| #define NV_TENSORRT_MINOR 13",
		"| #define TRT_MAJOR_ENTERPRISE 10\n| #define TRT_MINOR_ENTERPRISE 13\n| #define NV_TENSORRT_MAJOR TRT_MAJOR_ENTERPRISE",
	} {
		_, err := find(t, "linux", "tensorrt-dev=10.13", cuda12, files+header)
		require.NoError(t, err, header)
		otherSeries := strings.Replace(files, ".so.10", ".so.11", 1)
		_, err = find(t, "linux", "tensorrt-dev", cuda12, otherSeries+header)
		require.ErrorContains(t, err, "has no headers", header)
	}
}

func TestTwoMajorsOfCuDNNInOneDirectory(t *testing.T) {
	t.Parallel()
	eight := func(lib string) string {
		return "binary " + lib + "/libcudnn.so.8\nbinary " + lib + "/libcudnn_ops_infer.so.8\n| libcublas.so.11"
	}
	const wheel = site + "/nvidia/cudnn/lib"
	for lib, records := range map[string]string{
		multiarch: "dir /usr/share/doc/libcudnn8\ndir /usr/share/doc/libcudnn9-cuda-12",
		wheel:     venv + "\ndir " + site + "/nvidia_cudnn_cu11-8.9.6.50.dist-info\ndir " + site + "/nvidia_cudnn_cu12-9.10.2.21.dist-info",
	} {
		for cuda, want := range map[string][]string{
			"11.8": {lib + "/libcudnn_ops_infer.so.8", lib + "/libcudnn.so.8"},
			"12.9": {lib + "/libcudnn_engines_precompiled.so.9", lib + "/libcudnn.so.9"},
		} {
			in, err := find(t, "linux", "cudnn", sketch.Installer("/usr/local/cuda", cuda), eight(lib), cudnn(lib, 0), records)
			require.NoError(t, err)
			assert.Empty(t, in.Warnings)
			assert.Equal(t, want[1][len(want[1])-1], in.AddOns[0].Version[0], "its version is not the other's")
			files, err := in.LoadOrder("cudnn")
			require.NoError(t, err)
			assert.Equal(t, want, slices.DeleteFunc(files, func(file string) bool { return !strings.Contains(file, "libcudnn") }))
		}
	}
}

func TestAnArchivesNameTellsItsMajorIfItsFilesDoNot(t *testing.T) {
	t.Parallel()
	const archive = "/a/cudnn-linux-x86_64-9.10.2.21_cuda11-archive"
	_, err := find(t, "linux", "cudnn", cuda12, "env CUDNN_PATH="+archive, cudnn(archive+"/lib", 0))
	assert.ErrorContains(t, err, "for CUDA 11 at "+archive)
}

func TestAnAddOnsUnlistedFilesAreFound(t *testing.T) {
	t.Parallel()
	in, _ := find(t, "linux", "", cuda12, cudnn(multiarch, 12), "file "+multiarch+"/libcudnn_ops_static.a", "binary "+multiarch+"/libcudnn_ext.so.9")
	for name, want := range map[string]string{"cudnn_ops_static": "/libcudnn_ops_static.a", "libcudnn_ops_static.a": "/libcudnn_ops_static.a", "cudnn_ext": "/libcudnn_ext.so.9"} {
		file, err := in.Library(name)
		require.NoError(t, err)
		assert.Equal(t, multiarch+want, file)
	}
}

func TestACopyThatTheToolkitsOwnHidesIsNamed(t *testing.T) {
	t.Parallel()
	_, err := find(t, "linux", "cudnn-dev", cuda12, cudnn(cuda12Lib, 12), cudnn(multiarch, 12), cudnnHeaders("/usr/include", 9, 10))
	assert.ErrorContains(t, err, multiarch+"/libcudnn.so.9 has headers, but is not used until the toolkit's own copy is removed")
}

func TestAVariableThatNamesAnotherMajorsCopyGetsAWarning(t *testing.T) {
	t.Parallel()
	in, err := find(t, "linux", "cudnn", cuda12, "env CUDNN_PATH=/dnn", cudnn("/dnn/lib", 13), cudnn(multiarch, 12))
	require.NoError(t, err)
	require.Len(t, in.Warnings, 1)
	assert.Contains(t, in.Warnings[0].Text, "CUDNN_PATH was ignored: cuDNN 9.10.2 for CUDA 13 at /dnn/lib/libcudnn.so.9 does not fit CUDA 12")
}

func TestTheHeadersOfAnotherMajorsCopyAreNotGiven(t *testing.T) {
	t.Parallel()
	in, _ := find(t, "linux", "", sketch.Debian("12.0"), cudnn(multiarch, 13), cudnnHeaders("/usr/include", 9, 10))
	_, err := in.Header("cudnn.h")
	assert.ErrorContains(t, err, "does not fit CUDA 12")
}

func TestTheWarningsOfAnAddOnThatIsNotRequired(t *testing.T) {
	t.Parallel()
	for required, want := range map[string]int{"": 1, "cudnn": 0} {
		in, _ := find(t, "linux", required, cuda12, cudnn(multiarch, 0))
		assert.Len(t, in.AddOnWarnings(component.CuDNN.Row()), want)
	}
}

func TestCopiesOutsideAnyInstallation(t *testing.T) {
	t.Parallel()
	const cublas = site + "/nvidia/cublas/lib/libcublas.so.12"
	survey := discover.NewSurvey(sketch.Machine(t, "linux", venv, "binary "+cublas, cudnn(multiarch, 12)))
	assert.Equal(t, []string{cublas}, survey.LooseCopies("libcublas"))
	assert.Equal(t, []string{multiarch + "/libcudnn.so.9"}, survey.LooseCopies("cudnn"))
	assert.Empty(t, survey.LooseCopies("cudnn.h"))
	assert.Empty(t, survey.LooseCopies("libcublas.so.11"))
}

func TestAnAddOnsVariableThatLeadsNowhereIsNamed(t *testing.T) {
	t.Parallel()
	const stale = `CUDNN_HOME="/gone" was ignored`
	_, err := find(t, "linux", "cudnn", cuda12, "env CUDNN_HOME=/gone")
	require.ErrorContains(t, err, stale)
	in, err := find(t, "linux", "cudnn", cuda12, "env CUDNN_HOME=/gone", "env CUDNN_LIBRARY=cudnn", cudnn(multiarch, 12))
	require.NoError(t, err)
	require.Len(t, in.Warnings, 1)
	assert.Contains(t, in.Warnings[0].Text, stale)
}
