package child

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// attended is a command that [Attend] has started.
type attended struct {
	target int // For kill(2): the command's process ID, or its negative if the command has a process group of its own.
}

// startAttended gives a command its own process group only if it may have to be killed, and if its input is not a
// terminal. A process outside the terminal's foreground group is stopped when it reads from the terminal.
func startAttended(cmd *exec.Cmd, mayKill bool) (attended, error) {
	ownGroup := mayKill && !isInForeground()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: ownGroup, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return attended{}, err
	}
	if ownGroup {
		return attended{-cmd.Process.Pid}, nil
	}
	return attended{cmd.Process.Pid}, nil
}

// isInForeground reports whether the standard input is a terminal that this process's group controls.
func isInForeground() bool {
	group, err := unix.IoctlGetUint32(unix.Stdin, unix.TIOCGPGRP)
	return err == nil && int(group) == syscall.Getpgrp()
}

func (a attended) forward(received os.Signal) {
	if received == os.Interrupt && a.target > 0 && isInForeground() {
		return // The terminal has sent its Ctrl-C to the command too.
	}
	if number, ok := received.(syscall.Signal); ok {
		_ = syscall.Kill(a.target, number)
	}
}

func (a attended) kill() {
	if a.target > 0 {
		killDescendants(a.target)
	}
	_ = syscall.Kill(a.target, syscall.SIGKILL)
}

// killDescendants kills the processes below one, by the lists that proc(5) describes under /proc/pid/task/tid/children.
func killDescendants(pid int) {
	_ = syscall.Kill(pid, syscall.SIGSTOP) // So that it starts no more.
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		content, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(content)) {
			if child, err := strconv.Atoi(field); err == nil {
				attended{child}.kill()
			}
		}
	}
}

func (attended) release() {}
