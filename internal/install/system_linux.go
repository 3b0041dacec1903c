package install

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// exchange swaps two directories in one step, if the file system can.
func exchange(a, b string) bool {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE) == nil
}

// killWithParent keeps a package manager from writing to the store after we were killed and lost the lock.
func killWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
