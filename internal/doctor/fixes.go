package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/shell"
	"github.com/cudaenv/cudaenv/internal/version"
)

// The commands here are for a POSIX shell, or for PowerShell on Windows.

func (e *exam) word(text string) string {
	if e.paths.Windows {
		return "'" + strings.NewReplacer("'", "''", "\u2018", "\u2018\u2018", "\u2019", "\u2019\u2019").Replace(text) + "'"
	}
	return shell.Word(text)
}

func (e *exam) setUp(in *discover.Installation) string {
	if e.paths.Windows {
		return "cuda-env --root " + e.word(in.Root) + " | Invoke-Expression"
	}
	return `eval "$(cuda-env --root ` + e.word(in.Root) + `)"`
}

func (e *exam) set(name, value string) string {
	if e.paths.Windows {
		return "$env:" + name + " = " + e.word(value)
	}
	return "export " + name + "=" + e.word(value)
}

func (e *exam) unset(name string) string {
	if e.paths.Windows {
		return "Remove-Item Env:" + name
	}
	return "unset " + name
}

// keepLoaderFrom returns a command that takes a file out of the loader's way.
func (e *exam) keepLoaderFrom(file, source string) string {
	dir := e.paths.Dir(file)
	if source == "LD_LIBRARY_PATH" || source == "PATH" {
		lists := host.Lists(e.machine)
		entries := lists.Split(e.machine.Getenv(source))
		rest := slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return e.paths.Equal(e.paths.Clean(entry), dir) })
		if value, err := lists.Join(rest); err == nil && value != "" && len(rest) < len(entries) {
			return e.set(source, value)
		}
		return e.unset(source)
	}
	if e.paths.Windows {
		return e.installDriver()
	}
	if name := e.paths.Base(dir); name == "compat" || name == "stubs" { // ldconfig would put a removed link back.
		return `sudo sed -i '\,/` + name + `/*$,d' /etc/ld.so.conf.d/*.conf && sudo ldconfig`
	}
	return "sudo rm " + e.word(file) + " && sudo ldconfig"
}

func (e *exam) inContainer() bool {
	return e.exists("/.dockerenv") || e.exists("/run/.containerenv") || e.machine.Getenv("KUBERNETES_SERVICE_HOST") != ""
}

func (e *exam) inWSL() bool { return !e.paths.Windows && e.exists("/dev/dxg") }

const (
	startWithGPUs = "docker run --gpus all IMAGE  # on the host, with the NVIDIA Container Toolkit"
	driverPage    = "https://www.nvidia.com/drivers"
)

// distribution returns the ID in os-release, such as "ubuntu".
func (e *exam) distribution() string {
	line := e.firstLine("/etc/os-release", func(line string) bool { return strings.HasPrefix(line, "ID=") })
	return strings.Trim(strings.TrimPrefix(line, "ID="), `"'`)
}

func (e *exam) usesDNF() bool { return e.exists("/usr/bin/dnf") }

func (e *exam) installDriver() string {
	switch {
	case e.paths.Windows:
		return "Start-Process " + driverPage
	case e.inWSL():
		return "explorer.exe " + driverPage + "  # WSL takes its driver from Windows"
	case e.distribution() == "ubuntu":
		return "sudo ubuntu-drivers install && sudo reboot"
	case e.distribution() == "arch":
		return "sudo pacman -S nvidia-open && sudo reboot"
	case e.usesDNF():
		return "sudo dnf install nvidia-driver-cuda && sudo reboot"
	}
	return "sudo apt install nvidia-driver libcuda1 && sudo reboot"
}

// installRelease returns a command that gets another release, in the way that the chosen one came.
func (e *exam) installRelease(v version.Version) string {
	in := *e.found.Chosen
	in.Version = v
	switch {
	case in.Layout == discover.Conda || in.Layout == discover.Wheels:
		return in.InstallCommand(discover.CUDART, discover.Headers, discover.CRT, discover.CCCL, discover.NVRTC)
	case e.inContainer():
		return fmt.Sprintf("docker run --gpus all nvidia/cuda:%s.0-devel-ubuntu22.04", v)
	case in.Layout == discover.Installer && strings.HasPrefix(in.Root, "/usr/local/cuda"):
		return fmt.Sprintf("sudo apt install cuda-toolkit-%d-%d", v.Major, v.Minor)
	}
	return discover.InstallAnywhere + " cuda-version=" + v.String()
}
