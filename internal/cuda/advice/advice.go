// Package advice works out how a user can install CUDA's components without changing their CUDA version.
// An Advice is data, and String writes it as a command.
package advice

import (
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// Manager is a program that installs packages.
type Manager string

// The managers. The zero value means that there is none.
const (
	Apt        Manager = "apt"
	DNF        Manager = "dnf"
	Zypper     Manager = "zypper"
	Pacman     Manager = "pacman"
	Nix        Manager = "nix"
	Conda      Manager = "conda"
	Mamba      Manager = "mamba"
	Micromamba Manager = "micromamba"
	Pixi       Manager = "pixi"
	Pip        Manager = "pip"
	UV         Manager = "uv"
	CUDAEnv    Manager = "cuda-env"

	UbuntuDrivers Manager = "ubuntu-drivers" // Ubuntu's tool that picks and installs the right driver package.
)

// IsConda reports whether the manager installs conda packages.
func (m Manager) IsConda() bool { return m == Conda || m == Mamba || m == Micromamba || m == Pixi }

// Repository says where a manager takes its packages from. For example, apt can get CUDA from NVIDIA's repository or
// from Debian's own, and the packages have different names.
type Repository uint8

// The repositories.
const (
	NVIDIA       Repository = iota // NVIDIA's repositories for Apt, DNF and Zypper, or its archives for CUDAEnv.
	Distribution                   // For Apt and DNF: Debian's and Ubuntu's own packages, or negativo17's for Fedora.
	CondaForge                     // For CUDAEnv: "cuda-env install --from conda-forge".
)

// Installer is a manager, and the place that it installs into.
type Installer struct {
	Manager    Manager
	Repository Repository
	// Environment is set for an environment that is not the active one: a conda prefix,
	// a pixi project, or the Python program that pip or uv installs for.
	Environment string
	// Windows selects the quoting of paths.
	Windows bool
	// Arch is the machine's GOARCH, which is in the names of some conda packages.
	Arch string
}

// ArchivePage has every release, including those that no package manager has.
const ArchivePage = "https://developer.nvidia.com/cuda-toolkit-archive"

// Advice is one way to install something.
type Advice struct {
	Installer
	// Packages are in the manager's own syntax, versions included. For CUDAEnv they are components.
	Packages []string
	// CUDA is the version or range to give CUDAEnv.
	CUDA string
	// Reinstall asks for packages again that the manager believes to be installed.
	Reinstall bool
	// Holders are the installed packages that really contain the files, if Packages are metapackages. For example,
	// the files of conda-forge's cudnn are in libcudnn. With Reinstall, the command names Holders too.
	Holders []string
	// Page is where to download by hand. It is set if, and only if, there is no Manager.
	Page string

	what string // If set, Sentence says to install this from Page, such as "NVIDIA's CUDA Toolkit 12.4".
}

// Install returns the advice to install packages that the caller names in the manager's syntax.
func (i Installer) Install(packages ...string) Advice {
	return Advice{Installer: i, Packages: packages}
}

// String returns a command that works in the usual shells, or the page's address.
func (a Advice) String() string {
	if a.Manager == "" {
		return a.Page
	}
	words := a.words()
	for i, word := range words {
		words[i] = a.quote(word)
	}
	return strings.Join(words, " ")
}

func (a Advice) words() []string {
	var words []string
	add := func(condition bool, more ...string) {
		if condition {
			words = append(words, more...)
		}
	}
	elsewhere := a.Environment != ""
	switch a.Manager {
	case Apt:
		add(true, "sudo", "apt", "install")
		add(a.Reinstall, "--reinstall")
	case DNF:
		add(!a.Reinstall, "sudo", "dnf", "install")
		add(a.Reinstall, "sudo", "dnf", "reinstall")
	case Zypper:
		add(true, "sudo", "zypper", "install")
		add(a.Reinstall, "--force")
	case Pacman:
		add(true, "sudo", "pacman", "-S")
	case UbuntuDrivers:
		add(true, "sudo", "ubuntu-drivers", "install")
	case Nix:
		add(true, "nix-shell", "-p")
	case Conda, Mamba, Micromamba:
		add(true, string(a.Manager), "install")
		add(elsewhere, "-p", a.Environment)
		add(true, "-c", "conda-forge")
		add(a.Reinstall, "--force-reinstall")
	case Pixi:
		add(!a.Reinstall, "pixi", "add")
		add(a.Reinstall, "pixi", "reinstall")
		add(elsewhere, "--manifest-path", a.Environment)
		// "pixi reinstall" does not accept versions, so name no package. It then restores all from its lock file.
		if a.Reinstall {
			return words
		}
	case Pip:
		add(elsewhere, a.Environment, "-m")
		add(true, "pip", "install")
		add(a.Reinstall, "--force-reinstall", "--no-deps")
	case UV:
		add(true, "uv", "pip", "install")
		add(elsewhere, "--python", a.Environment)
		add(a.Reinstall, "--reinstall", "--no-deps")
	case CUDAEnv:
		add(true, "cuda-env", "install")
		add(a.CUDA != "", a.CUDA)
		add(a.Repository == CondaForge, "--from", "conda-forge")
		add(len(a.Packages) > 0, "--require", strings.Join(a.Packages, ","))
		add(a.Reinstall, "--reinstall")
		return words
	}
	words = append(words, a.Packages...)
	add(a.Reinstall, a.Holders...)
	return words
}

func (a Advice) quote(word string) string { return cmdline.QuoteForAnyShell(word, a.Windows) }

// Sentence returns the advice as the end of a message.
func (a Advice) Sentence() string {
	switch {
	case a.Page == wslPage:
		return "NVIDIA makes that for Linux only. On Windows, use WSL: " + a.Page
	case a.what != "":
		return "Install " + a.what + " from " + a.Page
	case a.Manager == "":
		return "Download it from " + a.Page
	}
	return "To fix this, run: " + a.String()
}

// WithoutCUDAEnv returns advice for someone who does not have our command, such as a customer of a program
// that uses our library. It replaces "cuda-env install" with NVIDIA's download page, and keeps all other advice.
func (a Advice) WithoutCUDAEnv() Advice {
	if a.Manager != CUDAEnv {
		return a
	}
	// The archive lists every release. The download page has only the newest.
	toolkit := Advice{Page: toolkitPage, what: "NVIDIA's CUDA Toolkit"}
	if a.CUDA != "" {
		toolkit = Advice{Page: ArchivePage, what: toolkit.what + " " + a.CUDA}
	}
	var addOns []string
	for _, p := range a.Packages {
		name := component.Name(p)
		if row := name.Row(); row != nil && row.AddOn != nil {
			addOns = appendNew(addOns, strings.TrimSpace(row.AddOn.Title+" "+name.Version()))
		}
	}
	if len(addOns) == 0 {
		toolkit.what += ", which is separate from the GPU driver,"
		return toolkit
	}
	// Add-ons are not a part of the toolkit, and have a page of their own.
	what := strings.Join(addOns, " and ") + " from " + addOnsPage + ", and if it is missing, " + toolkit.what
	return Advice{Page: toolkit.Page, what: what}
}
