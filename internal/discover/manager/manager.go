// Package manager finds out which package manager a machine or an environment uses.
package manager

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// families has, for each manager, the values of ID and ID_LIKE in os-release(5) that mean it, and a file by which to
// recognize it if os-release names no family. The file alone proves little: Debian has packages of dnf and pacman.
var families = []struct {
	manager advice.Manager
	ids     string
	file    string
}{
	{advice.DNF, "fedora rhel centos amzn", "/usr/bin/dnf"},
	{advice.Zypper, "suse opensuse sles", "/usr/bin/zypper"},
	{advice.Pacman, "arch", "/usr/bin/pacman"},
	{advice.Nix, "nixos", "/etc/NIXOS"},
	{advice.Apt, "debian ubuntu", ""},
}

// System returns the operating system's package manager. It has no Manager on a system that we do not know.
func System(d *disk.Disk) advice.Installer {
	if d.Machine.OS() != "linux" {
		return advice.Installer{Windows: d.Windows}
	}
	var ids []string
	lines, _ := d.Machine.Lines("/etc/os-release", 2, disk.HasPrefix("ID=", "ID_LIKE="))
	for _, line := range lines {
		_, value, _ := strings.Cut(line.Text, "=")
		ids = append(ids, strings.Fields(disk.Unquote(value))...)
	}
	is := func(family string) bool {
		return slices.ContainsFunc(strings.Fields(family), func(id string) bool { return slices.Contains(ids, id) })
	}
	for _, family := range families {
		if is(family.ids) {
			return advice.Installer{Manager: family.manager}
		}
	}
	for _, family := range families {
		if family.file != "" && d.Exists(family.file) {
			return advice.Installer{Manager: family.manager}
		}
	}
	if len(ids) == 0 { // Older snapshots record neither os-release nor apt.
		return advice.Installer{Manager: advice.Apt}
	}
	return advice.Installer{}
}

// Conda returns the program that installs into a conda prefix.
func Conda(d *disk.Disk, prefix string) advice.Installer {
	installer := advice.Installer{Manager: condaProgram(d), Environment: prefix, Windows: d.Windows, Arch: d.Machine.Arch()}
	active := d.VariableDir("CONDA_PREFIX", "")
	// A pixi project's environments are PROJECT/.pixi/envs/NAME. Those in ~/.pixi are global tools, with no project.
	if pixi := d.Dir(d.Dir(prefix)); d.Named(pixi, ".pixi") && !d.Equal(pixi, d.Home(".pixi")) {
		installer.Manager, installer.Environment = advice.Pixi, d.Dir(pixi)
	}
	if active != "" && d.Equal(d.Real(active), d.Real(prefix)) {
		installer.Environment = ""
	}
	return installer
}

// condaProgram prefers the variables that the shell hooks set, because the programs are often shell functions only.
func condaProgram(d *disk.Disk) advice.Manager {
	if program := d.Machine.Getenv("MAMBA_EXE"); program != "" {
		if strings.Contains(d.Fold(d.Base(program)), "micromamba") {
			return advice.Micromamba
		}
		return advice.Mamba
	}
	if d.Machine.Getenv("CONDA_EXE") == "" {
		for _, program := range []advice.Manager{advice.Micromamba, advice.Mamba} {
			if _, err := d.OnPath().First(string(program)); err == nil {
				return program
			}
		}
	}
	return advice.Conda
}

// Pip returns the program that installs into a site-packages directory. It has no Manager for a directory of
// "pip install --target": a second install there skips or replaces the whole nvidia directory.
func Pip(d *disk.Disk, site string) advice.Installer {
	installer := advice.Installer{Manager: advice.Pip, Windows: d.Windows}
	prefix := pyenv.Prefix(d, site)
	if prefix == "" {
		if !slices.ContainsFunc(pyenv.UserSites(d), func(user string) bool { return d.Equal(d.Real(user), d.Real(site)) }) {
			installer.Manager = ""
		}
		return installer
	}
	isVirtual := d.Has(prefix, "pyvenv.cfg")
	if isVirtual {
		// An environment that uv made has no pip. Its pyvenv.cfg has a line like "uv = 0.5.1".
		lines, _ := d.Machine.Lines(d.Join(prefix, "pyvenv.cfg"), 1, disk.HasPrefix("uv =", "uv="))
		if len(lines) > 0 {
			installer.Manager = advice.UV
		}
	}
	if (isVirtual || d.Has(prefix, "conda-meta")) && !isDefaultTarget(d, prefix, installer.Manager) {
		switch {
		case !d.Windows:
			installer.Environment = d.Join(prefix, "bin/python")
		case isVirtual:
			installer.Environment = d.Join(prefix, "Scripts/python.exe")
		default:
			installer.Environment = d.Join(prefix, "python.exe")
		}
	}
	return installer
}

// isDefaultTarget reports whether a plain "pip" or "uv pip" installs into an environment.
func isDefaultTarget(d *disk.Disk, prefix string, manager advice.Manager) bool {
	target := pyenv.ActivePython(d.Machine).Prefix
	if manager == advice.UV { // uv is not a part of an environment, and finds the active one by these variables.
		target = cmp.Or(d.VariableDir("VIRTUAL_ENV", ""), d.VariableDir("CONDA_PREFIX", ""))
	}
	return target != "" && d.Equal(d.Real(target), d.Real(prefix))
}
