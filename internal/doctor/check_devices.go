package doctor

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/driver"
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
	// Only the driver knows which numbers and UUIDs are valid, so ask it again without the variable.
	environ := slices.DeleteFunc(slices.Clone(e.machine.Environ()), func(setting string) bool {
		return strings.HasPrefix(e.paths.Fold(setting), e.paths.Fold(visibleDevices+"="))
	})
	unhidden, _ := e.newProber(environ).Driver(e.driver.Path, nil)
	if unhidden.Started {
		return failure("%s=%s hides every GPU", visibleDevices, value).
			because("without it, the driver sees " + describeGPUs(unhidden.GPUs)).fixedBy(e.unset(visibleDevices))
	}
	return ok("%s=%s, and the driver sees no GPU without it either", visibleDevices, value)
}

func (e *exam) checkDeviceNodes() Finding {
	report := e.probe()
	// A Jetson's driver gives many different codes for a node that it cannot open.
	codes := []driver.Code{driver.ErrNoDevice, driver.ErrOperatingSystem, driver.ErrUnknown, driver.ErrNotInitialized}
	switch {
	case report.Started:
		return ok("the driver can open the GPUs' device files")
	case e.paths.Windows || e.inWSL():
		return skipped("this system has no /dev/nvidia* files")
	case !e.isJetson() && !slices.Contains(codes, report.Code):
		return skipped("the driver's error is not about device files")
	}
	for _, node := range e.deviceNodes() {
		if !host.Exists(e.machine, node) {
			return e.missingNode(node)
		}
		if errors.Is(e.access(node), fs.ErrPermission) {
			return e.closedNode(node)
		}
	}
	return ok("the device files exist, and this user may open them")
}

// deviceNodes returns the files that the driver must be able to open.
func (e *exam) deviceNodes() []string {
	if e.isJetson() {
		return []string{tegraMemoryNode}
	}
	gpus, _ := e.machine.List("/dev", func(name string) bool {
		_, err := strconv.ParseUint(strings.TrimPrefix(name, "nvidia"), 10, 16)
		return err == nil && strings.HasPrefix(name, "nvidia")
	})
	firstGPU := "nvidia0"
	if len(gpus) > 0 {
		firstGPU = gpus[0]
	}
	return []string{"/dev/nvidiactl", "/dev/" + firstGPU, "/dev/nvidia-uvm"}
}

func (e *exam) missingNode(node string) Finding {
	if e.inContainer() {
		return failure("this container was started without GPUs: %s is missing", node).because(e.report.Problem).fixedBy(e.startWithGPUs(""))
	}
	return failure("%s is missing: the kernel module is not loaded, or found no GPU", node).
		because(e.report.Problem).fixedBy(e.askDriver("sudo nvidia-modprobe -c 0 && sudo nvidia-modprobe -u -c 0"))
}

func (e *exam) closedNode(node string) Finding {
	info, err := e.machine.Stat(node)
	if err != nil {
		return e.missingNode(node)
	}
	id := strconv.FormatUint(uint64(groupOf(info)), 10)
	groupLine := e.firstLine("/etc/group", func(line string) bool {
		fields := strings.Split(line, ":")
		return len(fields) > 2 && fields[2] == id
	})
	group, _, _ := strings.Cut(groupLine, ":")
	group = cmp.Or(group, id)
	f := failure("this user may not open %s: it has mode %04o, and belongs to the group %s", node, info.Mode().Perm(), group)
	openToAll := "/dev/nvidia*"
	if e.isJetson() {
		openToAll = node
	}
	joiningHelps := id != "0" && info.Mode()&0o060 == 0o060 // The group is not root's, and may read and write.
	switch {
	case !joiningHelps, e.containerEngine() == kubernetes:
		return f.fixedBy(e.onHost("sudo chmod a+rw " + openToAll))
	case e.containerEngine() == docker:
		return f.fixedBy(e.startWithGPUs(" --group-add " + id))
	case e.containerEngine() == podman:
		// Rootless podman maps the container's group IDs to other IDs on the host, so the number would not work.
		return f.fixedBy(e.startWithGPUs(" --group-add keep-groups"))
	}
	return f.fixedBy(commented("sudo usermod -aG "+e.word(group)+` "$USER"`, "then log in again"))
}
