package doctor

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
)

// avoidDriver returns a command that stops the loader from taking the bad library e.driver.
//
// If the loader found it through LD_LIBRARY_PATH, the command removes that entry, and the entries with other bad
// copies. The exception is a stub or damaged file in a toolkit's lib directory: programs need that directory for
// cudart, so the command deletes the file instead.
func (e *exam) avoidDriver() string {
	file, dir := e.driver.Path, e.paths.Dir(e.driver.Path)
	servesToolkit := !e.driver.Conditional && slices.ContainsFunc(e.found.Candidates, func(c discover.Candidate) bool {
		return slices.ContainsFunc(c.LibraryPaths, func(own string) bool { return host.SamePath(e.machine, own, dir) })
	})
	mustKeepEntry := servesToolkit && e.driver.Fault != nil && !e.paths.Windows
	if e.driver.Source == host.LoaderVariable(e.machine) && !mustKeepEntry {
		var unwanted []loaderEntry
		for _, other := range e.drivers {
			isBad := other.Source == e.driver.Source && other.Fault != nil && other.StopsLoader()
			if isBad || other.Path == file {
				unwanted = append(unwanted, loaderEntry{other.Path, other.Entry, other.Conditional})
			}
		}
		return e.dropFromLoaderPath(unwanted...)
	}
	if e.paths.Windows {
		return e.installDriver()
	}
	if name := e.paths.Base(dir); name == "compat" || name == "stubs" {
		// Take the directory out of ldconfig's configuration. If we only deleted the link libcuda.so.1, ldconfig would
		// create it again.
		return `sudo sed -i '\,/` + name + `/*$,d' /etc/ld.so.conf.d/*.conf && sudo ldconfig`
	}
	return "sudo rm " + e.word(file) + " && sudo ldconfig"
}

// useWSLDriver returns a command that makes the loader take WSL's driver in place of a Linux one.
func (e *exam) useWSLDriver() string {
	if e.system().Manager == advice.Apt {
		return `sudo apt remove "$(dpkg -S ` + e.word(host.RealPath(e.machine, e.driver.Path)) + ` | cut -d: -f1)"`
	}
	return e.prependToLoaderPath(ldso.WSLDriverDir)
}

// startWithGPUs returns the command that starts this container again, with GPUs and some more options.
func (e *exam) startWithGPUs(options string) string {
	const onHost = "on the host, with the NVIDIA Container Toolkit"
	switch engine := e.containerEngine(); {
	case engine == kubernetes:
		return commented("kubectl set resources deployment NAME --limits nvidia.com/gpu=1", "or add that limit to the pod's container")
	case engine == apptainer:
		return commented("apptainer shell --nv IMAGE", "on the host")
	case engine == podman:
		return commented("podman run --device nvidia.com/gpu=all"+options+" IMAGE", onHost)
	case e.isJetson(): // A Jetson's container runtime refuses --gpus.
		return commented("docker run --runtime nvidia"+options+" IMAGE", onHost)
	}
	return commented("docker run --gpus all"+options+" IMAGE", onHost)
}

// onHost adds the comment "on the host" to a command if we are in a container. It is for commands that act on the
// driver's kernel module, which a container cannot reach.
func (e *exam) onHost(command string) string {
	if e.inContainer() {
		return commented(command, "on the host")
	}
	return command
}

func (e *exam) restart() string {
	if e.paths.Windows {
		return "Restart-Computer"
	}
	return e.onHost("sudo reboot")
}

func (e *exam) installDriver() string { return e.driverCommand(advice.System.Driver) }

func (e *exam) updateDriver() string { return e.driverCommand(advice.System.NewerDriver) }

func (e *exam) driverCommand(advise func(advice.System) advice.Advice) string {
	elsewhere := advice.System{Jetson: e.isJetson()} // We know nothing of the host's package manager.
	switch {
	case e.inWSL():
		return commented(e.follow(advise(elsewhere)), "WSL takes its driver from Windows")
	case e.inContainer():
		return commented(e.follow(advise(elsewhere)), "a container takes its driver from the host")
	}
	a := advise(e.system())
	if a.Manager == "" {
		return e.follow(a)
	}
	return e.then(a.String(), e.restart())
}

// kernelLog returns a command that shows what the driver's kernel module has reported.
func (e *exam) kernelLog() string {
	const note = "shows the kernel module's errors"
	switch {
	case e.paths.Windows:
		return commented("Get-WinEvent -MaxEvents 20 -FilterHashtable @{LogName='System'; ProviderName='nvlddmkm'}", note)
	case e.inWSL():
		return commented("sudo dmesg | grep dxg", note)
	case e.isJetson():
		return commented("sudo dmesg | grep -iE 'nvgpu|nvmap|NVRM'", note)
	case e.inContainer():
		return commented("sudo dmesg | grep NVRM", "on the host, it "+note)
	}
	return commented("sudo dmesg | grep NVRM", note)
}

// askDriver returns the command, which runs one of the driver's tools such as nvidia-smi. On a Jetson it returns
// kernelLog instead, because those tools may be absent: nvidia-smi came only with JetPack 6.
func (e *exam) askDriver(command string) string {
	if e.isJetson() {
		return e.kernelLog()
	}
	return command
}

const listGPUProcesses = "nvidia-smi --query-compute-apps=pid,name --format=csv  # another process may be using the GPU"
