// Package child runs a task in another process of this program, with a time limit.
// Code that loads a driver runs there, so that a hang or a crash becomes an error that we can report.
// The child and every process that it starts end when the time is up, or when the parent is killed.
package child

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	// firstArgument marks a child's command line, which is "PROGRAM __child TASK". Task.Serve looks for it.
	firstArgument = "__child"
	// marker precedes each answer on the child's standard output, where a driver may print text of its own too.
	marker = "\ncuda-env answer:"
	// killWait bounds the wait for a killed child. One that is stuck in the kernel's driver never dies.
	killWait = 250 * time.Millisecond
)

// The ways in which a child fails: it exceeds its time limit, or it exits without a final answer. The caller puts a
// subject before the text, as in "its driver gave no answer".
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
	encoded, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	output, err := supervise(t.Name, encoded, environ, limit)
	for _, text := range strings.Split(output, marker)[1:] {
		var m message[Answer]
		if json.NewDecoder(strings.NewReader(text)).Decode(&m) != nil {
			break
		}
		answer = m.Answer
		if m.Final { // A final answer counts, however the child then ends.
			return answer, nil
		}
	}
	return answer, err
}

// supervise runs a child until it ends or its time is up. It returns the child's standard output, and
// the error to report if that holds no final answer.
func supervise(task string, request []byte, environ []string, limit time.Duration) (string, error) {
	self, selfErr := os.Executable()
	cmd := exec.Command(self, firstArgument, task)
	stdout, stderr := lockedBuffer{limit: maxAnswer}, lockedBuffer{limit: maxOutput}
	cmd.Env, cmd.Stdout, cmd.Stderr = environ, &stdout, &stderr
	cmd.WaitDelay = time.Second // A driver may start a daemon, which keeps the pipes open.
	stdin, pipeErr := cmd.StdinPipe()
	var group processGroup
	err := errors.Join(selfErr, pipeErr)
	if err == nil {
		group, err = startGroup(cmd)
	}
	if err != nil {
		return "", fmt.Errorf("could not be queried: cannot start a child process: %w", err)
	}
	defer group.release()
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	// Send the request only now that the child is in its group. It waits for the request, so no process that it starts can escape the group.
	go func() { _, _ = stdin.Write(append(request, '\n')) }()

	select {
	case <-exited:
		firstLine, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
		return stdout.String(), fmt.Errorf("%w (%.200s)", ErrCrashed, cmp.Or(firstLine, cmd.ProcessState.String()))
	case <-time.After(limit):
	}
	group.kill()
	select {
	case <-exited:
	case <-time.After(killWait):
	}
	return stdout.String(), fmt.Errorf("%w in %v", ErrHung, limit)
}

// Serve does the task and ends the process, if this process is a child that Ask started for it.
// It does the same for the children of [Run].
func (t Task[Request, Answer]) Serve() {
	t.serve()
	runTask.serve()
}

func (t Task[Request, Answer]) serve() {
	if len(os.Args) != 3 || os.Args[1] != firstArgument || os.Args[2] != t.Name {
		return
	}
	var request Request
	if json.NewDecoder(os.Stdin).Decode(&request) != nil {
		os.Exit(1)
	}
	go func() {
		// The parent keeps its end of the pipe open, so the input ends only when the parent is gone.
		_, _ = io.Copy(io.Discard, os.Stdin)
		removeWorkDir()
		killOwnGroup()
	}()
	send := func(final bool, answer Answer) {
		if encoded, err := json.Marshal(message[Answer]{final, answer}); err == nil {
			_, _ = os.Stdout.WriteString(marker + string(encoded) + "\n") // If this fails, the parent reports a crash.
		}
	}
	send(true, t.Work(request, func(partial Answer) { send(false, partial) }))
	os.Exit(0)
}

const (
	maxOutput = 4 << 20 // How much is kept of a program's output, and of the files that it wrote.
	// maxAnswer must hold both the output and the files. Quoting them as Text and then as JSON can turn one byte into
	// five.
	maxAnswer = 12 * maxOutput
)

// lockedBuffer can be read while a child that survived the kill still writes to it.
type lockedBuffer struct {
	mutex sync.Mutex
	data  bytes.Buffer
	limit int // It drops what goes beyond this size.
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.data.Write(data[:min(len(data), b.limit-b.data.Len())])
	return len(data), nil
}

func (b *lockedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.data.String()
}
