// Package sketch writes snapshots of made-up machines for table tests. A call such as Installer("/usr/local/cuda", "12.9")
// returns the lines for one CUDA installation, and [Machine] combines such lines into a machine to search.
package sketch

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/fakefs"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

// Snapshot joins lines of a snapshot, such as those that this package writes, into a whole one.
func Snapshot(os string, parts ...string) string {
	return "cudaenv snapshot 1\nos " + os + "\narch amd64\n" + strings.Join(parts, "\n") + "\nend\n"
}

// Machine reads such a snapshot.
func Machine(tb testing.TB, os string, parts ...string) host.Machine {
	tb.Helper()
	machine, err := fakefs.Read(strings.NewReader(Snapshot(os, parts...)))
	require.NoError(tb, err)
	return host.Unseal(machine)
}

// Find searches a machine that has the given environment. The choice is a version, a root, or empty.
func Find(tb testing.TB, machine host.Machine, environ []string, choice string) *discover.Installation {
	tb.Helper()
	query := discover.Query{Machine: host.WithEnviron(machine, environ), Version: choice}
	if strings.ContainsAny(choice, `/\`) {
		query.Root, query.Version = choice, ""
	}
	result, err := discover.Find(query)
	require.NoError(tb, err)
	return result.Chosen
}

func in(dir string) string { return "in " + strconv.Quote(dir) + "\n" }

func headers(dir, version string) string {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor)
	cccl := ""
	if major >= 13 {
		cccl = "cccl/"
	}
	return in(dir) + fmt.Sprintf("file cuda.h\n| #define CUDA_VERSION %d\nfile cuda_runtime_api.h\nfile crt/host_config.h\nfile %scub/version.cuh\n",
		1000*major+10*minor, cccl)
}

// library is a file, with its soname and its bare name as links.
func library(stem, soname, version string) string {
	return fmt.Sprintf("binary lib%[1]s.so.%[3]s.1\nlink lib%[1]s.so.%[2]s -> lib%[1]s.so.%[3]s.1\nlink lib%[1]s.so -> lib%[1]s.so.%[2]s\n", stem, soname, version)
}

func libraries(dir, version string) string {
	return in(dir) + library("cudart", version[:2], version) + library("nvrtc", version[:2], version) +
		library("nvrtc-builtins", version, version) + "file libcudart_static.a\nbinary(stub) stubs/libcuda.so\n"
}

func compiler(root string) string {
	return in(root) + "binary bin/nvcc\nbinary bin/ptxas\nbinary nvvm/bin/cicc\nfile nvvm/libdevice/libdevice.10.bc\n"
}

func target(root, version string) string {
	return headers(root+"/targets/x86_64-linux/include", version) + libraries(root+"/targets/x86_64-linux/lib", version) + compiler(root)
}

// Installer is NVIDIA's own layout on Linux.
func Installer(root, version string) string {
	return target(root, version) + "link include -> targets/x86_64-linux/include\nlink lib64 -> targets/x86_64-linux/lib\n"
}

// Conda is a conda-forge environment.
func Conda(prefix, version string) string {
	return target(prefix, version) + "dir conda-meta\ndir include\nbinary lib/libstdc++.so.6\n" +
		"dir targets/x86_64-linux/bin\nlink targets/x86_64-linux/nvvm -> ../../nvvm\n"
}

// OldConda is a conda environment that has everything in its own include and lib.
func OldConda(prefix, version string) string {
	return headers(prefix+"/include", version) + libraries(prefix+"/lib", version) + compiler(prefix) + "dir conda-meta\n"
}

// Plain is a root with real include and lib64 directories, and no compiler.
func Plain(root, version string) string {
	return headers(root+"/include", version) + libraries(root+"/lib64", version)
}

// Debian is the package nvidia-cuda-toolkit.
func Debian(version string) string {
	return headers("/usr/include", version) + libraries("/usr/lib/x86_64-linux-gnu", version) + `in /usr
script bin/nvcc
| exec /usr/lib/nvidia-cuda-toolkit/bin/nvcc "$@"
binary bin/ptxas
binary lib/nvidia-cuda-toolkit/bin/nvcc
binary lib/nvidia-cuda-toolkit/bin/cicc
file lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc
dir lib/cuda/bin
link lib/cuda/include/cuda.h -> /usr/include/cuda.h
link lib/cuda/nvvm/libdevice -> ../../nvidia-cuda-toolkit/libdevice
`
}

// Site is where Wheels puts the wheels, below the virtual environment.
const Site = "/lib/python3.12/site-packages/nvidia"

// Wheels is a virtual environment with NVIDIA's wheels. For CUDA 12, each wheel has its own directory, such as
// nvidia/cuda_runtime and nvidia/cuda_nvrtc. For CUDA 13, they all share nvidia/cu13.
func Wheels(venv, version string) string {
	major := version[:2]
	runtime, nvrtc, tools := "cuda_runtime", "cuda_nvrtc", "binary cuda_nvcc/bin/ptxas\nfile cuda_nvcc/nvvm/libdevice/libdevice.10.bc\n"
	if major != "12" {
		runtime, nvrtc, tools = "cu"+major, "cu"+major, compiler(venv+Site+"/cu"+major)
	}
	return in(venv) + "file pyvenv.cfg\ndir bin\n" + headers(venv+Site+"/"+runtime+"/include", version) + in(venv+Site) +
		fmt.Sprintf("binary %s/lib/libcudart.so.%s\nbinary %[3]s/lib/libnvrtc.so.%[2]s\nbinary %[3]s/lib/libnvrtc-builtins.so.%s\n", runtime, major, nvrtc, version) + tools
}

// Windows is NVIDIA's own layout on Windows.
func Windows(root, version string) string {
	major, dlls := version[:2], "bin"
	if major != "12" {
		dlls = "bin/x64"
	}
	return headers(root+`\include`, version) + in(root) +
		"binary bin/nvcc.exe\nbinary bin/ptxas.exe\nbinary nvvm/bin/cicc.exe\nfile lib/x64/cudart.lib\nfile lib/x64/cuda.lib\n" +
		fmt.Sprintf("binary %s/cudart64_%s.dll\n", dlls, major)
}

// WithMSVCLimit takes the snapshot lines of a toolkit, and adds a version check to its crt/host_config.h. The toolkit's
// nvcc then appears to refuse a Visual Studio compiler whose _MSC_VER is limit or higher.
func WithMSVCLimit(toolkit string, limit int) string {
	const header = "file crt/host_config.h\n"
	return strings.Replace(toolkit, header, fmt.Sprintf("%s| #if _MSC_VER < 1910 || _MSC_VER >= %d\n", header, limit), 1)
}

// Toolset is one of Visual Studio's compilers, in a directory that ends in its version.
func Toolset(dir string) string { return in(dir) + "binary bin/HostX64/x64/cl.exe\n" }
