// Package child runs a task in another process of this program, with a time limit.
// Whatever loads a driver runs there, so that one that hangs or crashes becomes a finding.
package child

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	// firstArgument makes a process serve a task.
	firstArgument = "__child"
	// marker sets an answer apart from what a driver prints.
	marker = "\ncuda-env answer:"
)

// The ways in which a child fails.
var (
	ErrHung    = errors.New("gave no answer")
	ErrCrashed = errors.New("ended the process that asked it")
)

// Task turns a request into an answer. It may call progress with
// partial answers, of which the last one survives a hang or a crash.
type Task[Request, Answer any] struct {
	Name string
	Work func(request Request, progress func(Answer)) Answer
}

type message[Answer any] struct {
	Final  bool
	Answer Answer
}

// Ask runs the task in a child with the given environment. With an error, the answer is the last partial one.
func (t Task[Request, Answer]) Ask(request Request, environ []string, limit time.Duration) (answer Answer, err error) {
	self, selfErr := os.Executable()
	encoded, encodeErr := json.Marshal(request)
	cmd := exec.Command(self, firstArgument, t.Name, limit.String(), string(encoded))
	var stdout, stderr lockedBuffer
	cmd.Env, cmd.Stdout, cmd.Stderr = environ, &stdout, &stderr
	cmd.WaitDelay = time.Second // A driver may start a daemon, which keeps the pipes open.
	if err = errors.Join(selfErr, encodeErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return answer, fmt.Errorf("could not be asked, for want of a child process: %w", err)
	}
	exit := make(chan error, 1)
	go func() { exit <- cmd.Wait() }()
	select {
	case <-exit:
		firstLine, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
		err = fmt.Errorf("%w (%.200s)", ErrCrashed, cmp.Or(firstLine, cmd.ProcessState.String()))
	case <-time.After(limit):
		_ = cmd.Process.Kill() // Not waited for: one that is stuck in the kernel's driver does not die.
		err = fmt.Errorf("%w in %v", ErrHung, limit)
	}
	for _, text := range strings.Split(stdout.String(), marker)[1:] {
		var m message[Answer]
		if json.NewDecoder(strings.NewReader(text)).Decode(&m) != nil {
			break
		}
		if answer = m.Answer; m.Final { // It counts however the child then ends.
			return answer, nil
		}
	}
	return answer, err
}

// Serve does the task and ends the process, if that is what Ask started this process for.
func (t Task[Request, Answer]) Serve() {
	if len(os.Args) != 5 || os.Args[1] != firstArgument || os.Args[2] != t.Name {
		return
	}
	var request Request
	limit, err := time.ParseDuration(os.Args[3])
	if err != nil || json.Unmarshal([]byte(os.Args[4]), &request) != nil {
		return
	}
	// If the parent is killed, nothing else would end a child that hangs.
	time.AfterFunc(max(limit, limit+time.Second), func() { os.Exit(1) })
	send := func(final bool, answer Answer) {
		if encoded, err := json.Marshal(message[Answer]{final, answer}); err == nil {
			_, _ = os.Stdout.WriteString(marker + string(encoded) + "\n") // Without it, the parent reports a crash.
		}
	}
	send(true, t.Work(request, func(partial Answer) { send(false, partial) }))
	os.Exit(0)
}

// maxOutput bounds what is kept of a driver that prints without end.
const maxOutput = 4 << 20

// lockedBuffer can be read while a child that would not die still writes to it.
type lockedBuffer struct {
	mutex sync.Mutex
	data  bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.data.Write(data[:min(len(data), maxOutput-b.data.Len())])
	return len(data), nil
}

func (b *lockedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.data.String()
}
