package doctor

import (
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

func (e *exam) isMac() bool { return e.machine.OS() == "darwin" }

func (e *exam) inWSL() bool { return !e.paths.Windows && host.Exists(e.machine, "/dev/dxg") }

// tegraMemoryNode is the first device that a Jetson's driver opens.
const tegraMemoryNode = "/dev/nvmap"

func (e *exam) isJetson() bool {
	return resolve.IsJetson(e.machine)
}

// containerEngine is the program that started a Linux container. It is empty outside one.
type containerEngine string

const (
	docker     containerEngine = "docker"
	podman     containerEngine = "podman"
	kubernetes containerEngine = "kubernetes"
	apptainer  containerEngine = "apptainer"
)

func (e *exam) containerEngine() containerEngine {
	switch {
	case e.paths.Windows:
		return ""
	case e.machine.Getenv("KUBERNETES_SERVICE_HOST") != "":
		return kubernetes
	case host.Exists(e.machine, "/.singularity.d"):
		return apptainer
	case host.Exists(e.machine, "/run/.containerenv"):
		return podman
	case host.Exists(e.machine, "/.dockerenv"):
		return docker
	}
	return ""
}

func (e *exam) inContainer() bool { return e.containerEngine() != "" }

func (e *exam) system() advice.System {
	line := e.firstLine("/etc/os-release", func(line string) bool { return strings.HasPrefix(line, "ID=") })
	return advice.System{
		Installer: discover.SystemInstaller(e.machine),
		ID:        strings.Trim(strings.TrimPrefix(line, "ID="), `"'`),
		Jetson:    e.isJetson(),
	}
}
