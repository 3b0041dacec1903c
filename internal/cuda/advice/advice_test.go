package advice

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

func names(list string) (components []component.Name) {
	for name := range strings.FieldsSeq(list) {
		components = append(components, component.Name(name))
	}
	return components
}

func TestAdd(t *testing.T) {
	for _, c := range []struct {
		installer              Installer
		cuda, components, want string
	}{
		{Installer{Manager: Apt}, "12.4", "headers cublas-dev", "sudo apt install cuda-cudart-dev-12-4 libcublas-dev-12-4"},
		{Installer{Manager: Apt}, "13.2", "cccl", "sudo apt install cuda-cccl-13-2"},
		{Installer{Manager: Apt}, "13.3", "cccl", "sudo apt install cccl-13-3"},
		{Installer{Manager: Apt}, "12.9", "cudnn nccl", `sudo apt install libcudnn9-cuda-12 "libnccl2=*+cuda12.*"`},
		{Installer{Manager: Apt}, "11.8", "nvjitlink", ""},
		{Installer{Manager: Apt}, "12", "cublas", ""},
		{Installer{Manager: Apt, Repository: Distribution}, "11.5", "nvcc", "sudo apt install nvidia-cuda-toolkit"},
		{Installer{Manager: DNF}, "12.4", "cusparse-dev", "sudo dnf install libcusparse-devel-12-4"},
		{Installer{Manager: Zypper}, "12.4", "headers", "sudo zypper install cuda-cudart-devel-12-4"},
		{Installer{Manager: Pacman}, "13.0", "cublas", ""},
		{Installer{Manager: Nix}, "12.4", "cudnn", "nix-shell -p cudaPackages_12_4.cudnn"},
		{Installer{Manager: Micromamba}, "12.9", "nvcc", "micromamba install -c conda-forge cuda-version=12.9 cuda-nvcc"},
		{Installer{Manager: Conda, Environment: "/my envs/a"}, "12.4", "cusparse-dev", `conda install -p "/my envs/a" -c conda-forge cuda-version=12.4 libcusparse-dev`},
		{Installer{Manager: Conda}, "11.8", "nvcc", ""},
		{Installer{Manager: Mamba, Arch: "arm64"}, "12.9", "crt", "mamba install -c conda-forge cuda-version=12.9 cuda-crt-dev_linux-aarch64"},
		{Installer{Manager: Pixi}, "13.0", "nvrtc", "pixi add cuda-version=13.0 cuda-nvrtc"},
		{Installer{Manager: Pip}, "12.4", "crt cccl", `pip install "nvidia-cuda-nvcc-cu12==12.4.*" "nvidia-cuda-cccl-cu12==12.4.*"`},
		{Installer{Manager: Pip}, "12.4", "nvcc", ""},
		{Installer{Manager: UV}, "13.0", "nvcc crt", `uv pip install "nvidia-cuda-nvcc==13.0.*" "nvidia-cuda-crt==13.0.*" "nvidia-nvvm==13.0.*"`},
		{Installer{Manager: Pip}, "13.3", "cccl", `pip install "nvidia-cuda-cccl==13.*"`},
		{Installer{Manager: Pip, Environment: "/v/bin/python"}, "13.0", "cudnn", "/v/bin/python -m pip install nvidia-cudnn-cu13"},
		{Installer{Manager: CUDAEnv}, "11.5", "nvcc", "cuda-env install 11.5"},
		{Installer{Manager: CUDAEnv}, "11.2", "nvcc", ""},
		{Installer{Manager: CUDAEnv}, "14.1", "nvcc nvshmem", "cuda-env install 14.1 --require nvcc,nvshmem"},
		{Installer{Manager: CUDAEnv}, "12.4", "cudnn-dev=9.10", "cuda-env install 12.4 --require cudnn-dev=9.10"},
		{Installer{Manager: Apt}, "12.9", "cudnn-dev=9.1", `sudo apt install "libcudnn9-cuda-12=9.1.*" "libcudnn9-dev-cuda-12=9.1.*"`},
		{Installer{Manager: Apt}, "12.9", "cudnn-dev=8", ""},
		{Installer{Manager: Apt}, "12.9", "nccl=2.27.3", `sudo apt install "libnccl2=2.27.3*+cuda12.*"`},
		{Installer{Manager: Apt}, "13.0", "cudss tensorrt", `sudo apt install libcudss1-cuda-13 "libnvinfer11=*+cuda13.*"`},
		{Installer{Manager: DNF}, "12.9", "cudss=0.7", `sudo dnf install "libcudss0-cuda-12-0.7.*"`},
		{Installer{Manager: Conda}, "12.9", "cudnn=9.10", "conda install -c conda-forge cuda-version=12.9 cudnn=9.10"},
		{Installer{Manager: Conda}, "12.0", "libdevice", "conda install -c conda-forge cuda-version=12.0 cuda-nvcc"},
		{Installer{Manager: Pip}, "12.9", "cudnn=9.10", `pip install "nvidia-cudnn-cu12==9.10.*"`},
		{Installer{Manager: Pip}, "12.4", "cusparselt", `pip install "nvidia-cusparselt-cu12==0.6.*"`},
		{Installer{Manager: Pip}, "13.0", "cusparselt", "pip install nvidia-cusparselt-cu13"},
		{Installer{Manager: Nix}, "12.4", "cudnn=9.10", ""},
		{Installer{Manager: CUDAEnv}, "12.9", "nvcc cudnn", "cuda-env install 12.9 --require nvcc,cudnn"},
	} {
		v, _ := version.Parse(c.cuda)
		advice, ok := c.installer.Add(v, names(c.components)...)
		assert.Equal(t, c.want, advice.String(), c)
		assert.Equal(t, c.want != "", ok, c)
	}
}

func TestToolkit(t *testing.T) {
	for _, c := range []struct {
		system                     Manager
		versions, components, want string
	}{
		{Apt, "", "", "cuda-env install"},
		{Apt, ">=13.1", "nvrtc", `cuda-env install ">=13.1"`},
		{Apt, "cu124", "nvcc cublas-dev", "cuda-env install 12.4 --require nvcc,cublas-dev"},
		{Apt, "12", "nccl", "cuda-env install 12 --from conda-forge --require nccl"},
		{Apt, "11.2", "", ArchivePage},
		{Apt, "", "tensorrt", addOnsPage},
		{Apt, "", "nvml", driverPage},
		{Nix, "", "", "nix-shell -p cudaPackages.cudatoolkit"},
		{Nix, "12.8", "", "nix-shell -p cudaPackages_12_8.cudatoolkit"},
	} {
		assert.Equal(t, c.want, Toolkit(Installer{Manager: c.system}, c.versions, names(c.components)...).String(), c)
	}
}

// A package that is not tied to a CUDA version lets the manager take the newest CUDA.
func TestAdviceAlwaysNamesPackagesAndKeepsTheVersion(t *testing.T) {
	// From CUDA 13 on, these wheels have neither a suffix like -cu13 nor the toolkit's version, so nothing can tie them.
	ownNumbers := names("cufft curand cusolver cusparse cufile")
	// Every manager has these for CUDA 12 and later. pip has nvcc only from CUDA 13 on.
	everywhere := names("cudart headers crt cccl nvrtc-dev libdevice cublas-dev cufft curand cusolver-dev cusparse nvjitlink")
	for _, manager := range []Manager{Apt, DNF, Zypper, Nix, Conda, Pixi, Pip, UV, CUDAEnv} {
		isPip := manager == Pip || manager == UV
		for _, text := range []string{"11.5", "12.9", "13.0", "13.3", "14.0"} {
			v, _ := version.Parse(text)
			for _, name := range component.Names() {
				about := fmt.Sprintf("%s for CUDA %s with %s", name, text, manager)
				advice, ok := Installer{Manager: manager}.Add(v, name)
				if name == component.NVCC && v.Major >= 12 {
					assert.Equal(t, !isPip || v.Major >= 13, ok, about)
				}
				if !ok {
					assert.False(t, v.Major >= 12 && slices.Contains(everywhere, name), "there is no advice on %s", about)
					continue
				}
				assert.True(t, len(advice.Packages) > 0 || manager == CUDAEnv, about)
				assert.NotContains(t, advice.String(), "{", about)
				for _, suffix := range regexp.MustCompile(`-cu(\d+)`).FindAllStringSubmatch(advice.String(), -1) {
					assert.Equal(t, text[:2], suffix[1], "the wheel of %s is for another major", about)
				}
				anyCUDA := name.Row().AddOn != nil && name.Row().AddOn.AnyCUDA
				untied := isPip && v.Major >= 13 && slices.Contains(ownNumbers, name.Base())
				if !anyCUDA && !untied {
					assert.Contains(t, advice.String(), text[:2], about)
				}
			}
		}
	}
}

func TestAdviceForSomeoneWithoutTheCommand(t *testing.T) {
	sentence := func(versions, components string) string {
		return Toolkit(Installer{Manager: Apt}, versions, names(components)...).WithoutCUDAEnv().Sentence()
	}
	assert.Equal(t, "Install NVIDIA's CUDA Toolkit, which is separate from the GPU driver, from "+toolkitPage, sentence("", "nvrtc"))
	assert.Equal(t, "Install cuDNN 9.10 from "+addOnsPage+", and if it is missing, NVIDIA's CUDA Toolkit 12.4 from "+ArchivePage,
		sentence("12.4", "cudnn=9.10 cudnn-dev=9.10"))
	apt, _ := Installer{Manager: Apt}.Add(version.Version{Major: 12, Minor: 4}, component.CuBLAS)
	assert.Equal(t, apt, apt.WithoutCUDAEnv())
}

func TestAPathSurvivesTheShell(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs sh")
	}
	for _, prefix := range []string{"/a b", "/it's", `/$HOME/"x"/!`, "/`id`", `/a\b*`, "/é;"} {
		command := Installer{Manager: Conda, Environment: prefix}.Install("x").String()
		out, err := exec.Command("sh", "-c", `conda() { printf %s "$3"; }; `+command).Output()
		require.NoError(t, err)
		assert.Equal(t, prefix, string(out))
	}
}
