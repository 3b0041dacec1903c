package discover

import (
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/discover/manager"
	"github.com/cudaenv/cudaenv/internal/host"
)

// SystemInstaller returns the operating system's package manager. It has no Manager on a system that we do not know.
func SystemInstaller(machine host.Machine) advice.Installer {
	return manager.System(layout.NewDisk(machine))
}

// CondaInstaller returns the program that installs into a conda prefix.
func CondaInstaller(machine host.Machine, prefix string) advice.Installer {
	return manager.Conda(layout.NewDisk(machine), prefix)
}

// PipInstaller returns the program that installs into a site-packages directory. It has no Manager if none can.
func PipInstaller(machine host.Machine, site string) advice.Installer {
	return manager.Pip(layout.NewDisk(machine), site)
}
