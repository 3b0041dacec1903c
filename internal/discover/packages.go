package discover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
)

// packageNames is what ships a component, without the release that some names end in.
type packageNames struct {
	c      component.Name
	nvidia string // In NVIDIA's apt and dnf repositories, and on conda-forge.
	wheel  string // Less "nvidia-". CUDA 11 and 12 add "-cu11" and "-cu12".
}

var packages = []packageNames{
	{component.CUDART, "cuda-cudart", "cuda-runtime"},
	{component.Headers, "cuda-cudart-dev", "cuda-runtime"},
	{component.CRT, "cuda-nvcc", "cuda-crt"},
	{component.CCCL, "cuda-cccl", "cuda-cccl"},
	{component.NVRTC, "cuda-nvrtc", "cuda-nvrtc"},
	{component.NVCC, "cuda-nvcc", "cuda-nvcc"},
	{component.Libdevice, "cuda-nvcc", "nvvm"},
	{component.CuBLAS, "libcublas", "cublas"},
	{component.CuFFT, "libcufft", "cufft"},
	{component.CuRAND, "libcurand", "curand"},
	{component.CuSOLVER, "libcusolver", "cusolver"},
	{component.CuSPARSE, "libcusparse", "cusparse"},
	{component.CUPTI, "cuda-cupti", "cuda-cupti"},
	{component.NVJitLink, "libnvjitlink", "nvjitlink"},
	{component.CuDNN, "cudnn", "cudnn"},
	{component.NCCL, "nccl", "nccl"},
}

// InstallAnywhere installs a toolkit on any Linux or Windows machine, without root.
const InstallAnywhere = "conda install -c conda-forge cuda-toolkit"

// ArchivePage has every release, also those that no package manager has whole.
const ArchivePage = "https://developer.nvidia.com/cuda-toolkit-archive"

// InstallWanted returns a command that installs what a query asks for, or "" if only ArchivePage has it.
func InstallWanted(versions version.Range, required []component.Name) string {
	switch {
	case versions.EndsBefore(12): // conda-forge has no whole toolkit before that.
		return ""
	case len(versions) > 0:
		return fmt.Sprintf(`%s "cuda-version%s"`, installAnother(required), versions.Conda())
	}
	return installAnother(required)
}

// UsesDNF reports whether a machine installs its packages with dnf, and not with apt.
func UsesDNF(machine host.Machine) bool { return host.Exists(machine, "/usr/bin/dnf") }

// InstallCommand returns a command that adds components to this installation, with the
// package manager that its layout suggests. Where none can, the command installs another.
func (in *Installation) InstallCommand(components ...component.Name) string {
	v := in.Version
	switch {
	case in.Layout == Wheels && (v.Major >= 13 || !slices.Contains(components, component.NVCC)): // No earlier wheel has nvcc.
		return "pip install " + packageList(components, func(p packageNames) string { return wheelRequirement(p, v) })
	case in.Layout == Conda && v.Major >= 12:
		return "conda install -c conda-forge cuda-version=" + v.String() + " " +
			packageList(components, func(p packageNames) string { return p.nvidia })
	case in.Layout == Distribution && in.debian:
		return "sudo apt install " + packageList(components, debianPackage)
	case len(separate(components)) > 0: // Their system packages install outside a toolkit's root.
		return installAnother(components)
	case in.Layout == Distribution:
		return "sudo dnf install cuda cuda-devel"
	case in.Layout == Nix:
		return "nix-shell -p cudaPackages.cudatoolkit"
	case in.Layout == Installer && v.Exact() && in.Machine.OS() == "windows":
		return "winget install Nvidia.CUDA --version " + v.String()
	case in.Layout == Installer && v.Exact() && strings.HasPrefix(in.Root, "/usr/local/cuda"):
		return in.installFromRepository(components)
	}
	return InstallAnywhere
}

// installFromRepository names NVIDIA's own packages, which are called alike for apt and dnf.
func (in *Installation) installFromRepository(components []component.Name) string {
	names := packageList(components, func(p packageNames) string {
		return fmt.Sprintf("%s-%d-%d", p.nvidia, in.Version.Major, in.Version.Minor)
	})
	if UsesDNF(in.Machine) {
		return "sudo dnf install " + strings.ReplaceAll(names, "-dev-", "-devel-")
	}
	return "sudo apt install " + names
}

// separate returns the components that are released apart from the toolkit.
func separate(components []component.Name) []component.Name {
	return slices.DeleteFunc(slices.Clone(components), func(c component.Name) bool { return c != component.CuDNN && c != component.NCCL })
}

// installAnother is InstallAnywhere, with those of the components that it would leave out.
func installAnother(components []component.Name) string {
	return strings.TrimSpace(InstallAnywhere + " " + packageList(separate(components), func(p packageNames) string { return p.nvidia }))
}

func packageList(components []component.Name, name func(packageNames) string) string {
	var names []string
	for _, p := range packages {
		if slices.Contains(components, p.c) && !slices.Contains(names, name(p)) {
			names = append(names, name(p))
		}
	}
	return strings.Join(names, " ")
}

// wheelRequirement pins what is numbered like the toolkit, so that pip does not mix releases.
func wheelRequirement(p packageNames, v version.Version) string {
	name := "nvidia-" + p.wheel
	if v.Major < 13 && (p.c == component.CRT || p.c == component.Libdevice) {
		name = "nvidia-cuda-nvcc"
	}
	if v.Major < 13 || p.c == component.CuDNN || p.c == component.NCCL {
		name += fmt.Sprintf("-cu%d", v.Major)
	}
	if strings.HasPrefix(p.nvidia, "cuda-") && v.Exact() {
		return `"` + name + "==" + v.String() + `.*"`
	}
	return name
}

func debianPackage(p packageNames) string {
	switch p.c {
	case component.CuDNN:
		return "nvidia-cudnn"
	case component.NCCL:
		return "libnccl2"
	}
	return "nvidia-cuda-toolkit"
}
