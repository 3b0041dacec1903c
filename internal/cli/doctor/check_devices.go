package doctor

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/cli/gpufit"
	"github.com/cudaenv/cudaenv/internal/host"
)

const visibleDevices = "CUDA_VISIBLE_DEVICES"

func (e *exam) checkVisibleDevices() Finding {
	value, isSet := host.Lists(e.machine).LookupEnv(e.machine.Environ(), visibleDevices)
	switch code := e.probe().Code; {
	case !isSet:
		return ok("%s is not set", visibleDevices)
	case code != driver.ErrNoDevice && code != driver.ErrInvalidDevice:
		return ok("%s=%s", visibleDevices, value)
	case strings.TrimSpace(value) == "":
		return failure("%s is set and empty, which hides every GPU", visibleDevices).fixedBy(e.unset(visibleDevices))
	}
	// Only the driver knows which numbers and UUIDs are good, so ask it again without the variable.
	environ := slices.DeleteFunc(slices.Clone(e.machine.Environ()), func(setting string) bool {
		return strings.HasPrefix(e.paths.Fold(setting), e.paths.Fold(visibleDevices+"="))
	})
	if unhidden, _ := (&gpufit.Prober{Environ: environ, Limit: e.Limit}).Driver(e.driver.Path, nil); unhidden.Started {
		return failure("%s=%s hides every GPU", visibleDevices, value).
			because("without it, the driver sees " + describeGPUs(unhidden.GPUs)).fixedBy(e.unset(visibleDevices))
	}
	return ok("%s=%s, and the driver sees no GPU without it either", visibleDevices, value)
}

func (e *exam) checkDeviceNodes() Finding {
	switch report := e.probe(); {
	case report.Started:
		return ok("the driver could open them")
	case e.paths.Windows || e.inWSL() || host.Exists(e.machine, "/etc/nv_tegra_release"):
		return skipped("this system has no /dev/nvidia* nodes")
	case !slices.Contains([]driver.Code{driver.ErrNoDevice, driver.ErrOperatingSystem, driver.ErrUnknown, driver.ErrNotInitialized}, report.Code):
		return skipped("the driver's fault is of another kind")
	}
	gpus, _ := e.machine.List("/dev", func(name string) bool {
		_, err := strconv.ParseUint(strings.TrimPrefix(name, "nvidia"), 10, 16)
		return err == nil && strings.HasPrefix(name, "nvidia")
	})
	for _, name := range []string{"nvidiactl", append(gpus, "nvidia0")[0], "nvidia-uvm"} {
		node := "/dev/" + name
		if !host.Exists(e.machine, node) {
			return e.missingNode(node)
		}
		if errors.Is(e.access(node), fs.ErrPermission) {
			return e.closedNode(node)
		}
	}
	return ok("they exist, and are open to this user")
}

func (e *exam) missingNode(node string) Finding {
	if e.inContainer() {
		return failure("this container was started without GPUs: %s is missing", node).because(e.report.Problem).fixedBy(startWithGPUs)
	}
	return failure("%s is missing: the kernel's module is not loaded, or has no GPU", node).
		because(e.report.Problem).fixedBy("sudo nvidia-modprobe -c 0 && sudo nvidia-modprobe -u -c 0")
}

func (e *exam) closedNode(node string) Finding {
	info, err := e.machine.Stat(node)
	if err != nil {
		return e.missingNode(node)
	}
	id := strconv.FormatUint(uint64(groupOf(info)), 10)
	group, _, _ := strings.Cut(e.firstLine("/etc/group", func(line string) bool {
		fields := strings.Split(line, ":")
		return len(fields) > 2 && fields[2] == id
	}), ":")
	group = cmp.Or(group, id)
	f := failure("%s is closed to this user: it has mode %04o, and belongs to the group %s", node, info.Mode().Perm(), group)
	switch {
	case id == "0" || info.Mode()&0o060 != 0o060:
		return f.fixedBy("sudo chmod a+rw /dev/nvidia*")
	case e.inContainer():
		return f.fixedBy("docker run --gpus all --group-add " + id + " IMAGE")
	}
	return f.fixedBy("sudo usermod -aG " + e.word(group) + ` "$USER"  # then log in again`)
}
