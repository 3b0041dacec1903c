package install

import (
	"os/exec"
	"syscall"
)

// killWithParent keeps a package manager from writing to the store after we were killed and lost the lock.
func killWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
