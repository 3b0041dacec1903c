package advice

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDriver(t *testing.T) {
	system := func(manager Manager, id string) System { return System{Installer: Installer{Manager: manager}, ID: id} }
	jetson := system(Apt, "ubuntu")
	jetson.Jetson = true
	for s, want := range map[System][2]string{
		system(Apt, "ubuntu"):           {"sudo ubuntu-drivers install", "sudo ubuntu-drivers install"},
		system(Apt, "debian"):           {"sudo apt install nvidia-driver libcuda1", driverPage},
		system(Apt, "pop"):              {driverPage, driverPage},
		system(DNF, "rocky"):            {"sudo dnf install nvidia-driver-cuda", driverPage},
		system(Pacman, "arch"):          {"sudo pacman -S nvidia-open", "https://wiki.archlinux.org/title/NVIDIA"},
		system(Zypper, "opensuse-leap"): {"https://en.opensuse.org/SDB:NVIDIA_drivers", "https://en.opensuse.org/SDB:NVIDIA_drivers"},
		system(Nix, "nixos"):            {"https://wiki.nixos.org/wiki/NVIDIA", "https://wiki.nixos.org/wiki/NVIDIA"},
		system("", "gentoo"):            {driverPage, driverPage},
		jetson:                          {"sudo apt install --reinstall nvidia-l4t-cuda", jetPackPage},
	} {
		assert.Equal(t, want, [2]string{s.Driver().String(), s.NewerDriver().String()}, s)
	}
}

func TestGCC(t *testing.T) {
	for manager, want := range map[Manager][3]string{
		Apt:        {"sudo apt install g++", "sudo apt install g++-13", "g++-13"},
		DNF:        {"sudo dnf install gcc-c++", "sudo dnf install gcc13-c++", "g++-13"},
		Zypper:     {"sudo zypper install gcc-c++", "sudo zypper install gcc13-c++", "g++-13"},
		Pacman:     {"sudo pacman -S gcc", "", ""},
		Nix:        {"nix-shell -p gcc", "nix-shell -p gcc13", "g++"},
		Micromamba: {"micromamba install -c conda-forge gxx", "micromamba install -c conda-forge gxx=13", "g++"},
		Pip:        {},
	} {
		usual, _, _ := Installer{Manager: manager}.GCC(0)
		numbered, program, ok := Installer{Manager: manager}.GCC(13)
		assert.Equal(t, want, [3]string{usual.String(), numbered.String(), program}, manager)
		assert.Equal(t, program != "", ok, manager)
	}
}
