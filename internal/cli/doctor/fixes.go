package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/shell"
	"github.com/cudaenv/cudaenv/internal/host"
)

// The commands here are for a POSIX shell, or for PowerShell on Windows.

func (e *exam) word(text string) string {
	if e.paths.Windows {
		return shell.PowerShellWord(text)
	}
	return shell.Word(text)
}

// exports returns the command that applies the exports of cuda-env with some flags.
func (e *exam) exports(flags string) string {
	if e.paths.Windows {
		return "(cuda-env " + flags + ") | Invoke-Expression"
	}
	return `eval "$(cuda-env ` + flags + `)"`
}

func (e *exam) setUp(in *discover.Installation) string { return e.exports("--root " + e.word(in.Root)) }

// then joins two commands so that the second runs only if the first succeeds. Windows PowerShell 5 has no &&.
func (e *exam) then(first, second string) string {
	if e.paths.Windows {
		return first + "; if ($?) { " + second + " }"
	}
	return first + " && " + second
}

func (e *exam) switchTo(f Finding, other *discover.Installation, merit string) Finding {
	return f.because(fmt.Sprintf("%s is installed, and %s", other, merit)).fixedBy(e.setUp(other))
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

// dropFromLoaderPath returns a command that takes the directories of files off the loader's variable.
func (e *exam) dropFromLoaderPath(files ...string) string {
	name, lists := host.LoaderVariable(e.machine), host.Lists(e.machine)
	list := e.machine.Getenv(name)
	if !e.paths.Windows {
		list = strings.ReplaceAll(list, ";", ":") // The loader splits at both.
	}
	entries := lists.Split(list)
	rest := slices.DeleteFunc(slices.Clone(entries), func(entry string) bool {
		return slices.ContainsFunc(files, func(file string) bool { return host.SamePath(e.machine, e.paths.Clean(entry), e.paths.Dir(file)) })
	})
	if value, err := lists.Join(rest); err == nil && value != "" && len(rest) < len(entries) {
		return e.set(name, value)
	}
	return e.unset(name)
}

// avoidDriver returns a command that takes the driver's file out of the loader's way, with each bad one
// that the same variable would offer next. A toolkit's own directory stays on the path, since programs need it.
func (e *exam) avoidDriver() string {
	file, dir := e.driver.Path, e.paths.Dir(e.driver.Path)
	servesToolkit := slices.ContainsFunc(e.found.Candidates, func(c discover.Candidate) bool {
		return slices.ContainsFunc(c.LibraryPaths, func(own string) bool { return host.SamePath(e.machine, own, dir) })
	})
	if e.driver.Source == host.LoaderVariable(e.machine) && (e.paths.Windows || e.driver.Fault == nil || !servesToolkit) {
		files := []string{file}
		for _, other := range e.drivers {
			if other.Source == e.driver.Source && other.Fault != nil && !errors.Is(other.Fault, binfile.ErrForeign) {
				files = append(files, other.Path)
			}
		}
		return e.dropFromLoaderPath(files...)
	}
	if e.paths.Windows {
		return e.installDriver()
	}
	if name := e.paths.Base(dir); name == "compat" || name == "stubs" { // ldconfig would put a removed link back.
		return `sudo sed -i '\,/` + name + `/*$,d' /etc/ld.so.conf.d/*.conf && sudo ldconfig`
	}
	return "sudo rm " + e.word(file) + " && sudo ldconfig"
}

// inContainer means a Linux one: no advice for those suits Windows.
func (e *exam) inContainer() bool {
	if e.paths.Windows {
		return false
	}
	return host.Exists(e.machine, "/.dockerenv") || host.Exists(e.machine, "/run/.containerenv") || e.machine.Getenv("KUBERNETES_SERVICE_HOST") != ""
}

func (e *exam) isMac() bool { return e.machine.OS() == "darwin" }

func (e *exam) inWSL() bool { return !e.paths.Windows && host.Exists(e.machine, "/dev/dxg") }

const (
	startWithGPUs    = "docker run --gpus all IMAGE  # on the host, with the NVIDIA Container Toolkit"
	listGPUProcesses = "nvidia-smi --query-compute-apps=pid,name --format=csv  # another process may hold the GPU"
	driverPage       = "https://www.nvidia.com/drivers"
)

// distribution returns the ID in os-release, such as "ubuntu".
func (e *exam) distribution() string {
	line := e.firstLine("/etc/os-release", func(line string) bool { return strings.HasPrefix(line, "ID=") })
	return strings.Trim(strings.TrimPrefix(line, "ID="), `"'`)
}

func (e *exam) usesDNF() bool { return discover.SystemInstaller(e.machine).Manager == advice.DNF }

func (e *exam) browse(page string) string {
	switch {
	case e.paths.Windows:
		return "Start-Process " + page
	case e.inWSL():
		return "explorer.exe " + page
	}
	return "xdg-open " + page
}

// onHost marks a command for the kernel's side of the driver, which a container cannot reach.
func (e *exam) onHost(command string) string {
	if e.inContainer() {
		return command + "  # on the host"
	}
	return command
}

func (e *exam) restart() string {
	if e.paths.Windows {
		return "Restart-Computer"
	}
	return e.onHost("sudo reboot")
}

func (e *exam) installDriver() string {
	switch {
	case e.paths.Windows:
		return e.browse(driverPage)
	case e.inWSL():
		return e.browse(driverPage) + "  # WSL takes its driver from Windows"
	case e.inContainer(): // The host's distribution is unknown.
		return e.browse(driverPage) + "  # a container takes its driver from the host"
	case e.distribution() == "ubuntu":
		return "sudo ubuntu-drivers install && sudo reboot"
	case e.distribution() == "arch":
		return "sudo pacman -S nvidia-open && sudo reboot"
	case e.usesDNF():
		return "sudo dnf install nvidia-driver-cuda && sudo reboot"
	}
	return "sudo apt install nvidia-driver libcuda1 && sudo reboot"
}

func (e *exam) packageManager() string {
	if e.usesDNF() {
		return "dnf"
	}
	return "apt"
}

// installRelease returns a command that gets another release, in the way that the chosen one came.
func (e *exam) installRelease(v version.Version) string {
	in := *e.found.Chosen
	in.Version = v
	if in.Layout == discover.Wheels && v.Major == 11 { // Earlier ones are not all there, and its cubins suit every driver for 11.
		in.Version.Minor = 8
	}
	switch {
	case v.Major < 11:
	case in.Layout == discover.Wheels, in.Layout == discover.Conda && v.Major >= 12, in.Layout == discover.Installer && e.paths.Windows:
		return in.InstallCommand(component.CUDART, component.Headers, component.CRT, component.CCCL, component.NVRTC)
	case e.inContainer():
		return fmt.Sprintf("docker run --gpus all nvidia/cuda:%s.0-devel-ubuntu22.04", v)
	case in.Layout == discover.Installer && strings.HasPrefix(in.Root, "/usr/local/cuda"):
		return fmt.Sprintf("sudo %s install cuda-toolkit-%d-%d", e.packageManager(), v.Major, v.Minor)
	case v.Major >= 12: // conda-forge has no whole toolkit before that.
		return advice.Toolkit(discover.SystemInstaller(e.machine), v.String()).String()
	}
	return e.browse(advice.ArchivePage) + "  # for CUDA " + v.String()
}

const staticRuntime = component.Headers

func headerOwner(string) (component.Name, bool) { return component.Headers, true }

func (e *exam) reinstall(components ...component.Name) string {
	return e.found.Chosen.InstallCommand(components...)
}

func (e *exam) isWheels() bool { return e.found.Chosen.Layout == discover.Wheels }

func (e *exam) requiredHeaders() []string { return nil }

// installGCC names the system's usual compiler if that may fit: a distribution may have no package of the limit's number.
func (e *exam) installGCC(limit int, usualMayFit bool) string {
	numbered := fmt.Sprint("g++-", limit)
	switch {
	case e.found.Chosen.Layout == discover.Conda:
		return fmt.Sprintf("conda install -c conda-forge gxx=%d", limit)
	case e.usesDNF() && usualMayFit:
		return "sudo dnf install gcc-c++"
	case e.usesDNF():
		return fmt.Sprintf("sudo dnf install gcc%d-c++ && %s", limit, e.useCompiler(numbered))
	case usualMayFit:
		return "sudo apt install g++"
	}
	return fmt.Sprintf("sudo apt install %s && %s", numbered, e.useCompiler(numbered))
}
