//go:build unix

package child

import (
	"os"
	"os/exec"
	"syscall"
)

// processGroup is a child and all that it starts. Its ID is the child's process ID.
type processGroup int

func startGroup(cmd *exec.Cmd) (processGroup, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	return processGroup(cmd.Process.Pid), nil
}

func (g processGroup) kill() { _ = syscall.Kill(-int(g), syscall.SIGKILL) }

func (processGroup) release() {}

func killOwnGroup() {
	processGroup(os.Getpid()).kill()
	os.Exit(1)
}
