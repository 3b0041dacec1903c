package child

import (
	"os"
	"os/exec"
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

// processGroup is a job object that holds a child and all that it starts. Windows ends them when the
// job's last handle closes, so they cannot outlive this process, even if one hangs inside a DllMain.
type processGroup struct {
	job   windows.Handle
	child *os.Process
}

func startGroup(cmd *exec.Cmd) (processGroup, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return processGroup{}, err
	}
	group := processGroup{job: job}
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	var pinner runtime.Pinner // The wrapper takes the address as an integer, so limits must not move.
	pinner.Pin(limits)
	defer pinner.Unpin()
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits)))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		group.release()
		return processGroup{}, err
	}
	group.child = cmd.Process
	// A sandbox may forbid nested jobs. The child then still ends itself when its input closes.
	_ = cmd.Process.WithHandle(func(handle uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	return group, nil
}

func (g processGroup) kill() {
	_ = windows.TerminateJobObject(g.job, 1)
	_ = g.child.Kill()
}

func (g processGroup) release() { _ = windows.CloseHandle(g.job) }

func killOwnGroup() { _ = windows.TerminateProcess(windows.CurrentProcess(), 1) }
