package advice

import (
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// System is an operating system, as far as installing a driver or a compiler depends on it.
type System struct {
	Installer
	ID     string // From os-release, such as "ubuntu".
	Jetson bool
}

// jetPackPage has Jetson's system images. A Jetson's driver is a part of one, and the desktop driver breaks it.
const jetPackPage = "https://developer.nvidia.com/embedded/jetpack"

// Toolkit returns the advice to get another toolkit on this system. A Jetson gets its toolkits from JetPack's apt
// repository. Any other system gets "cuda-env install", Nix's packages, or a page to download from.
func (s System) Toolkit(versions string, components ...component.Name) Advice {
	if !s.Jetson {
		return Toolkit(s.Installer, versions, components...)
	}
	v, _ := version.Parse(version.Normalize(versions))
	if advice, ok := s.Add(v, append([]component.Name{component.NVCC, component.NVRTC}, components...)...); ok {
		return advice
	}
	if versions == "" && s.Manager == Apt {
		return s.Install("nvidia-jetpack")
	}
	return Advice{Page: jetPackPage}
}

// Driver returns the advice to install the NVIDIA driver. It names a package only for the distributions that have one
// name for it in all their releases, and otherwise gives a page.
//
// The names are those of each distribution's own repository: JetPack, Debian's non-free and Arch's extra. For dnf,
// NVIDIA's repository and negativo17's both have nvidia-driver-cuda. Unconfirmed: no test runs these commands.
func (s System) Driver() Advice {
	switch {
	case s.Jetson && s.Manager == Apt:
		advice := s.Install("nvidia-l4t-cuda")
		advice.Reinstall = true
		return advice
	case s.Jetson:
	case s.Manager == Apt && s.ID == "debian":
		return s.Install("nvidia-driver", "libcuda1")
	case s.Manager == DNF:
		return s.Install("nvidia-driver-cuda")
	case s.Manager == Pacman && s.ID == "arch":
		return s.Install("nvidia-open")
	}
	return s.NewerDriver()
}

// NewerDriver returns the advice to replace the driver with one that supports a later CUDA.
// A package that is already installed would change nothing, so this is usually a page.
func (s System) NewerDriver() Advice {
	switch {
	case s.Jetson:
		return Advice{Page: jetPackPage}
	case s.Manager == Apt && (s.ID == "ubuntu" || s.ID == "linuxmint"):
		return Installer{Manager: UbuntuDrivers}.Install()
	case s.Manager == Zypper:
		return Advice{Page: "https://en.opensuse.org/SDB:NVIDIA_drivers"}
	case s.Manager == Pacman:
		return Advice{Page: "https://wiki.archlinux.org/title/NVIDIA"}
	case s.Manager == Nix:
		return Advice{Page: "https://wiki.nixos.org/wiki/NVIDIA"}
	}
	return Advice{Page: driverPage}
}
