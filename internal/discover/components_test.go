package discover_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
)

const (
	cuda12Lib     = "/usr/local/cuda/targets/x86_64-linux/lib"
	cuda12Include = "/usr/local/cuda/targets/x86_64-linux/include"
)

// A new row must work with no other edit, so this test is made from the table.
func TestEveryRowCanBeRequiredAndLookedUp(t *testing.T) {
	t.Parallel()
	for _, row := range component.Table {
		if component.IsCore(row.Name) || row.Name == component.GXX { // The tests of the exports cover gxx, which is no file of the toolkit.
			continue
		}
		t.Run(string(row.Name), func(t *testing.T) {
			parts := []string{strings.Replace(cuda12, "file libcudart_static.a\n", "", 1)}
			_, err := find(t, "linux", string(row.Name), parts...)
			require.ErrorContains(t, err, "it lacks "+string(row.Name))
			require.Regexp(t, `\n(To fix this, run: \S+( \S+)+|Download it from https://\S+)\n`, err.Error())

			lib := cuda12Lib
			if row.FromDriver {
				lib = multiarch
			}
			for _, library := range row.Libraries {
				number := ".12"
				if len(library.Sonames) > 0 && row.Name != component.CuSPARSE {
					number = ".11"
				} else if row.FromDriver {
					number = ".1"
				}
				parts = append(parts, "binary "+lib+"/lib"+library.Name+".so"+number)
			}
			for _, name := range row.Static {
				parts = append(parts, "file "+lib+"/lib"+name+".a")
			}
			for _, name := range row.Headers {
				parts = append(parts, "file "+cuda12Include+"/"+name)
			}
			for _, name := range row.Tools {
				parts = append(parts, "binary /usr/local/cuda/bin/"+name)
			}
			required := string(row.Name)
			if row.HasTwin() {
				required += " " + string(row.Name.Dev())
			}
			in, err := find(t, "linux", required, parts...)
			require.NoError(t, err)
			assert.Contains(t, in.Components, row.Name)
			found := func(_ string, err error) { assert.NoError(t, err) }
			for _, library := range row.Libraries {
				found(in.Library(library.Name))
			}
			for _, name := range row.Static {
				found(in.Library(name))
			}
			for _, name := range row.Headers {
				found(in.Header(name))
			}
			for _, name := range row.Tools {
				found(in.Tool(name))
			}
		})
	}
}

func TestALibraryWithoutItsHeaders(t *testing.T) {
	t.Parallel()
	parts := []string{cuda12, "binary " + cuda12Lib + "/libcublas.so.12"}
	in, err := find(t, "linux", "cublas", parts...)
	require.NoError(t, err)
	assert.Empty(t, in.Warnings)
	_, err = in.Header("cublas_v2.h")
	require.ErrorContains(t, err, "sudo apt install libcublas-dev-12-9")

	in, err = find(t, "linux", "nvcc cublas", parts...)
	require.NoError(t, err)
	require.Len(t, in.Warnings, 1)
	assert.Contains(t, in.Warnings[0].String(), "sudo apt install libcublas-dev-12-9")

	_, err = find(t, "linux", "cublas-dev", parts...)
	require.ErrorContains(t, err, "sudo apt install libcublas-dev-12-9")

	in, _ = find(t, "linux", "", append(parts, "file "+cuda12Include+"/cublas_v2.h")...)
	assert.Contains(t, in.Components, component.CuBLAS.Dev())
}

func TestALibraryThatCountsByNameIsVerifiedWhenRequired(t *testing.T) {
	t.Parallel()
	_, err := find(t, "linux", "nvjpeg", cuda12, "empty "+cuda12Lib+"/libnvjpeg.so.12")
	assert.ErrorContains(t, err, "it lacks nvjpeg")
}

func TestALibraryIsGivenUnderItsSoname(t *testing.T) {
	t.Parallel()
	in, _ := find(t, "linux", "", cuda12, "in "+cuda12Lib,
		"binary libcufile.so.1.14.1", "link libcufile.so.0 -> libcufile.so.1.14.1", "binary libcupti.so.2025.2.1", "link libcupti.so.12 -> libcupti.so.2025.2.1")
	for name, want := range map[string]string{"cufile": "libcufile.so.0", "cupti": "libcupti.so.12"} {
		file, err := in.Library(name)
		require.NoError(t, err)
		assert.Equal(t, "/usr/local/cuda/lib64/"+want, file)
	}
}

func TestNsightOutsideTheToolkit(t *testing.T) {
	t.Parallel()
	in, _ := find(t, "linux", "", cuda12, "binary /opt/nvidia/nsight-compute/2024.9.1/ncu", "binary /opt/nvidia/nsight-compute/2024.10.0/ncu")
	file, err := in.Tool("ncu")
	require.NoError(t, err)
	assert.Equal(t, "/opt/nvidia/nsight-compute/2024.10.0/ncu", file)
}

func TestNVMLIsNeverTheToolkitsStub(t *testing.T) {
	t.Parallel()
	parts := []string{cuda12, "binary " + cuda12Lib + "/stubs/libnvidia-ml.so", "env LD_LIBRARY_PATH=" + cuda12Lib + "/stubs"}
	_, err := discover.DriverLibrary(sketch.Machine(t, "linux", parts...), "nvml")
	require.ErrorContains(t, err, "is a stub")
	file, err := discover.DriverLibrary(sketch.Machine(t, "linux", append(parts, "binary /usr/lib64/libnvidia-ml.so.1")...), "nvml")
	require.NoError(t, err)
	assert.Equal(t, "/usr/lib64/libnvidia-ml.so.1", file)
}

func TestAdviceUsesTheManagerThatIsThere(t *testing.T) {
	t.Parallel()
	conda := sketch.Conda("/env", "12.4") + "env CONDA_PREFIX=/env"
	stored := "/home/user/.local/share/cuda-env/toolkits/12.4.1-nvidia-linux-amd64"
	osRelease := func(id string) string { return "file /etc/os-release\n| ID=" + id }
	for want, parts := range map[string][]string{
		"sudo apt install libcufft-12-9":                                       {cuda12, osRelease("ubuntu")},
		"sudo dnf install libcufft-12-9":                                       {cuda12, osRelease("rocky") + "\n| ID_LIKE=\"rhel centos fedora\""},
		"sudo zypper install libcufft-12-9":                                    {cuda12, osRelease(`"opensuse-leap"`) + "\n| ID_LIKE=\"suse opensuse\""},
		"cuda-env install 12.9 --require nvcc,cufft":                           {cuda12, osRelease("gentoo")},
		"cuda-env install 11.5 --require nvcc,cufft":                           {sketch.Installer("/usr/local/cuda", "11.5"), "binary /usr/local/cuda/bin/cuda-uninstaller"},
		"cuda-env install 13.0 --require nvcc,cufft":                           {sketch.Installer("/opt/cuda", "13.0"), osRelease("arch")},
		"nix-shell -p cudaPackages_12_9.cudatoolkit":                           {cuda12, osRelease("nixos")},
		"sudo apt install nvidia-cuda-dev":                                     {sketch.Debian("11.8")},
		"cuda-env install 12.4.1 --require cufft":                              {"env HOME=/home/user", sketch.Installer(stored, "12.4"), "file cuda-env.json"},
		"conda install -c conda-forge cuda-version=12.4 libcufft":              {conda, "env CONDA_EXE=/conda/bin/conda", "env PATH=/bin", "binary /bin/micromamba"},
		"mamba install -c conda-forge cuda-version=12.4 libcufft":              {conda, "env MAMBA_EXE=/conda/bin/mamba"},
		"micromamba install -p /env -c conda-forge cuda-version=12.4 libcufft": {sketch.Conda("/env", "12.4"), "env CUDA_HOME=/env", "env PATH=/bin", "binary /bin/micromamba"},
		"pixi add cuda-version=12.4 libcufft":                                  {sketch.Conda("/p/.pixi/envs/default", "12.4"), "env CONDA_PREFIX=/p/.pixi/envs/default"},
		"pip install nvidia-cufft-cu12":                                        {sketch.Wheels("/venv", "12.4"), "env VIRTUAL_ENV=/venv"},
		"/venv/bin/python -m pip install nvidia-cufft-cu12":                    {sketch.Wheels("/venv", "12.4"), "env CUDA_HOME=/venv"},
		"uv pip install nvidia-cufft-cu12": {
			strings.Replace(sketch.Wheels("/venv", "12.4"), "file pyvenv.cfg\n", "file pyvenv.cfg\n| uv = 0.8.0\n", 1), "env VIRTUAL_ENV=/venv",
		},
	} {
		_, err := find(t, "linux", "cufft", parts...)
		assert.ErrorContains(t, err, " was found\nTo fix this, run: "+want+"\n")
	}
}

// Debian and Ubuntu have packages of dnf, zypper and pacman, and some vendors' RPMs create Debian's library directory.
func TestOSReleaseOutweighsStrayFiles(t *testing.T) {
	t.Parallel()
	_, err := find(t, "linux", "cufft", cuda12, "file /etc/os-release\n| ID=ubuntu", "binary /usr/bin/dnf")
	require.ErrorContains(t, err, "sudo apt install libcufft-12-9")

	fedora := "file /etc/os-release\n| ID=fedora\ndir /usr/lib/x86_64-linux-gnu\nbinary /usr/lib64/libcudart.so.12.9.79"
	_, err = find(t, "linux", "cufft", fedora)
	require.ErrorContains(t, err, "sudo dnf install")
}

func TestAnIncompleteBundleIsNotAdvisedAToolkit(t *testing.T) {
	t.Parallel()
	in, err := find(t, "linux", "", "executable /app/run\nin /app/cuda",
		"file cuda-env-bundle\n| cuda-env bundle 1\n| cuda 12.4\n| libraries cuda/lib",
		"binary lib/libnvrtc.so.12\nbinary lib/libnvrtc-builtins.so.12.4")
	require.NoError(t, err)
	require.Len(t, in.Warnings, 1)
	assert.Contains(t, in.Warnings[0].String(), "ask its supplier for a release whose bundle has headers")
	assert.Nil(t, in.Warnings[0].Fix)
}

func TestAdviceThatWorksAndReplacesNoCUDA(t *testing.T) {
	t.Parallel()
	runfile := cuda12 + "binary /usr/local/cuda/bin/cuda-uninstaller"
	conda := func(cuda string) string {
		return "env CONDA_PREFIX=/env\nfile /env/conda-meta/cuda-version-" + cuda + "-h0_3.json"
	}
	for name, c := range map[string]struct {
		required, want string
		parts          []string
	}{
		"conda with another minor":  {"cudnn", "run: conda install -c conda-forge cuda-version=12.4 cudnn\n", []string{runfile, conda("12.4")}},
		"conda with another major":  {"cudnn", "run: cuda-env install 12.9 --require nvcc,cudnn\n", []string{runfile, conda("13.0")}},
		"wheels of another major":   {"nvcc cudnn", "run: cuda-env install 12.9 --require nvcc,cudnn\n", []string{runfile, "env CUDA_HOME=/usr/local/cuda", sketch.Wheels("/venv", "13.0"), "env VIRTUAL_ENV=/venv"}},
		"wheels of the same major":  {"cudnn", "run: pip install nvidia-cudnn-cu12\n", []string{runfile, venv, "dir " + site}},
		"conda's copy lacks a part": {"cudss-dev", "run: conda install -c conda-forge cuda-version=12.9 libcudss=0 libcudss-dev=0\n", []string{cuda12, conda("12.9"), "binary /env/lib/libcudss.so.0"}},
		"beside a driver's library": {"nvml cufft", "run: sudo apt install libcufft-12-9\n", []string{cuda12}},
		"damaged library":           {"cublas", "run: sudo apt install --reinstall libcublas-12-9\n", []string{cuda12, "binary(truncated) " + cuda12Lib + "/libcublas.so.12"}},
		"damaged library is named":  {"nvjpeg", "it lacks nvjpeg (/usr/local/cuda/lib64/libnvjpeg.so.12: ", []string{cuda12, "empty " + cuda12Lib + "/libnvjpeg.so.12"}},
		"damaged add-on":            {"cudnn", "run: sudo apt install --reinstall libcudnn9-cuda-12\n", []string{cuda12, "binary(truncated) " + multiarch + "/libcudnn.so.9"}},
		"damaged wheel":             {"cudnn", "run: pip install --force-reinstall --no-deps nvidia-cudnn-cu12\n", []string{cuda12, venv, "empty " + site + "/nvidia/cudnn/lib/libcudnn.so.9"}},
		"damaged archive":           {"cudnn", "run: sudo apt install libcudnn9-cuda-12\nFound CUDA 12.9 at /usr/local/cuda: it lacks cudnn (/dnn/lib/libcudnn.so.9: ", []string{cuda12, "env CUDNN_PATH=/dnn", "empty /dnn/lib/libcudnn.so.9"}},
		"CUDA 10":                   {"cudnn", "Download it from", []string{sketch.Installer("/usr/local/cuda", "10.2")}},
	} {
		_, err := find(t, "linux", c.required, c.parts...)
		assert.ErrorContains(t, err, c.want, name)
	}
	_, err := find(t, "windows", "nccl", sketch.Windows(`C:\sdk`, "12.8"), `env CUDA_PATH=C:\sdk`)
	assert.ErrorContains(t, err, "for Linux only")
}

func TestHeadersInAnotherWheel(t *testing.T) {
	t.Parallel()
	const nvvm = site + "/nvidia/cuda_nvcc/nvvm"
	_, err := find(t, "linux", "nvvm-dev", sketch.Wheels("/venv", "12.4"), "env VIRTUAL_ENV=/venv", "binary "+nvvm+"/lib64/libnvvm.so", "file "+nvvm+"/include/nvvm.h")
	assert.NoError(t, err)
}

func TestAMissingHeaderNamesItsPackage(t *testing.T) {
	t.Parallel()
	in, _ := find(t, "linux", "", strings.Replace(cuda12, "file cub/version.cuh\n", "", 1))
	for _, header := range []string{"cub/cub.cuh", "cuda/std/atomic", "thrust/sort.h"} {
		_, err := in.Header(header)
		assert.ErrorContains(t, err, "sudo apt install cuda-cccl-12-9")
	}
}
