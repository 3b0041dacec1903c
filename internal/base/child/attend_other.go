//go:build !linux

package child

import (
	"os"
	"os/exec"
)

// attended is a command that [Attend] has started.
type attended struct {
	process *os.Process
	// group is nil unless the command has a time limit. On Windows, releasing the group when the command has ended also
	// kills every process that the command left running.
	group *processGroup
}

func startAttended(cmd *exec.Cmd, mayKill bool) (attended, error) {
	if !mayKill {
		err := cmd.Start()
		return attended{process: cmd.Process}, err
	}
	group, err := startGroup(cmd)
	return attended{cmd.Process, &group}, err
}

func (a attended) forward(received os.Signal) {
	if received != os.Interrupt { // The console has sent its Ctrl-C to the command too.
		a.kill()
	}
}

func (a attended) kill() {
	if a.group != nil {
		a.group.kill()
	}
	_ = a.process.Kill()
}

func (a attended) release() {
	if a.group != nil {
		a.group.release()
	}
}
