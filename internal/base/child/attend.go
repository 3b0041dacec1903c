package child

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

// Ending is how a command of [Attend] ended.
type Ending struct {
	State       *os.ProcessState // It is nil if the command timed out, and did not exit when it was killed.
	TimedOut    bool
	Interrupted bool // This process was asked to end, as by Ctrl-C, and passed that on.
}

// Attend runs a command of the user's in the foreground, as a shell would, and waits for it. A limit of 0 means none.
// When the time is up, it kills the command and the processes that it started.
// It returns an error only if the command could not be started or waited for, and not for a failing exit status.
func Attend(cmd *exec.Cmd, limit time.Duration) (Ending, error) {
	signals := make(chan os.Signal, 1)
	for _, kind := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(kind) { // Under nohup, the command must inherit the ignored signal.
			signal.Notify(signals, kind)
		}
	}
	defer signal.Stop(signals)
	// If nobody reads the command's output any more, the command should get SIGPIPE, and this process only a write error.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)
	// startAttended sets Pdeathsig, with which Linux kills the command when the thread that started it exits. Lock this
	// goroutine to its thread, so that the thread lives until the command has ended.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	cmd.WaitDelay = time.Second // The command may leave a daemon behind, which keeps the pipes open.
	running, err := startAttended(cmd, limit > 0)
	if err != nil {
		return Ending{}, err
	}
	defer running.release()
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	var timeout, giveUp <-chan time.Time
	if limit > 0 {
		timeout = time.After(limit)
	}
	var ending Ending
	for {
		select {
		case err := <-exited:
			ending.State = cmd.ProcessState
			if ending.State == nil {
				return ending, errors.Join(ErrCrashed, err)
			}
			return ending, nil
		case received := <-signals:
			if ending.Interrupted {
				// This is a second signal, so the command has ignored the first one.
				running.kill()
			}
			ending.Interrupted = true
			running.forward(received)
		case <-timeout:
			ending.TimedOut = true
			running.kill()
			giveUp = time.After(cmd.WaitDelay + killWait)
		case <-giveUp:
			return ending, nil
		}
	}
}
