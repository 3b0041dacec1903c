package doctor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/child"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/trace"
)

// Command is a command of the user's for doctor to run and watch.
type Command struct {
	Argv           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Limit          time.Duration // 0 means none.
}

// commandRun is the run of a Command.
type commandRun struct {
	run
	startErr error
	ending   child.Ending
	traceErr error // Why the trace could not be written or read.
}

// runCommand runs the user's command once, in the user's environment, with the loader's trace turned on.
func (e *exam) runCommand() *commandRun {
	argv := e.Command.Argv
	r := &commandRun{run: run{exam: e, subject: argv[0], argv: argv, output: newTranscript()}}
	environ := e.machine.Environ()
	traces := ""
	if e.machine.OS() == "linux" {
		traces, r.traceErr = child.TempDir()
	}
	if traces != "" {
		defer func() { _ = os.RemoveAll(traces) }()
		environ = slices.Concat(environ, []string{trace.Setting, trace.OutputVariable + "=" + filepath.Join(traces, "trace")})
	}

	r.file, r.startErr = e.findCommand(argv[0])
	if r.startErr != nil {
		return r
	}
	stdout, stderr := r.output.stream(), r.output.stream()
	start := func(file string, argv []string) (child.Ending, error) {
		cmd := &exec.Cmd{Path: file, Args: argv, Env: environ, Stdin: e.Command.Stdin}
		cmd.Stdout, cmd.Stderr = io.MultiWriter(stdout, e.Command.Stdout), io.MultiWriter(stderr, e.Command.Stderr)
		if e.Command.Stdout == e.Command.Stderr {
			// With the same writer for both streams, package exec uses one pipe, which keeps the lines in order.
			cmd.Stdout = cmd.Stderr
		}
		return child.Attend(cmd, e.Command.Limit)
	}
	r.ending, r.startErr = start(r.file, argv)
	info, _ := e.machine.Binary(r.file)
	if errors.Is(r.startErr, syscall.ENOEXEC) && info.Format == binfile.Other {
		// It is a script with no "#!" line. The kernel refuses those, and a shell then runs them with sh.
		r.ending, r.startErr = start("/bin/sh", slices.Concat([]string{"sh", "--", r.file}, argv[1:]))
	}
	stdout.flush()
	stderr.flush()
	switch state := r.ending.State; {
	case r.ending.TimedOut:
		r.failure = fmt.Sprint("it did not end in ", e.Command.Limit)
	case state != nil && !state.Success():
		r.failure, r.exitCode = state.String(), state.ExitCode()
	}
	if traces != "" {
		r.traceErr = trace.ReadDir(traces, r.record)
	}
	return r
}

// findCommand returns the file that a shell would run for a name.
func (e *exam) findCommand(name string) (string, error) {
	if !strings.ContainsAny(name, `/\`) {
		if match, err := e.onPath().First(name); err == nil {
			return match.File, nil
		}
	}
	// Unlike onPath, LookPath also searches the relative entries of PATH, and its error says why a file cannot be run.
	file, err := exec.LookPath(name)
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return "", errors.Unwrap(err)
	}
	return ldso.Absolute(file), nil
}

// checkProgram judges the user's command, which Examine ran before all the checks. The verdict is computed after the
// other checks have finished, because it may reuse the fix of one of them.
func (e *exam) checkProgram() Finding {
	if e.command == nil {
		return skipped("no command is given")
	}
	return Finding{wait: e.command.judge}
}

func (r *commandRun) judge() Finding {
	if r.startErr != nil {
		return r.explainStart()
	}
	var f Finding
	switch {
	case r.ending.TimedOut || r.ending.Interrupted && r.failed():
		f = r.explainEarlyEnd()
	case r.failed():
		f = r.explainFailure()
	default:
		f = r.confirm()
	}
	if !r.traced {
		f = f.because("doctor could not watch the loader, and goes by the exit status and the output alone: " + r.whyUntraced())
	}
	return f
}

// explainEarlyEnd judges a command that reached the time limit, or that the user interrupted. The trace may still show
// why it was slow: without a library, it may have fallen back to the CPU.
func (r *commandRun) explainEarlyEnd() Finding {
	f := r.explainFailure()
	switch {
	case f.Fix != "":
		return f
	case r.ending.TimedOut:
		f.Summary = fmt.Sprintf("%s did not end in %v", r.subject, r.Command.Limit)
		return f.fixedBy(commented("cuda-env doctor -- "+r.words(r.argv), "with no time limit"))
	}
	f.Summary = fmt.Sprintf("%s was interrupted (%s)", r.subject, r.failure)
	return f
}

// confirm judges a command that succeeded.
func (r *commandRun) confirm() Finding {
	if f, hasDoubt := r.doubtSuccess(); hasDoubt {
		return f
	}
	var files []string
	for _, library := range r.loadedCUDA() {
		files = append(files, "it loaded "+library.Path)
	}
	switch {
	case !r.traced:
		return ok("%s succeeds", r.subject)
	case len(files) == 0:
		return ok("%s succeeds, and loaded no CUDA library", r.subject)
	}
	return ok("%s succeeds", r.subject).because(disk.Unique(files)...)
}

func (r *commandRun) whyUntraced() string {
	switch {
	case r.machine.OS() != "linux":
		return "only Linux's loader can write a trace"
	case r.traceErr != nil:
		return r.traceErr.Error()
	}
	return "the program is static or set-user-ID, or does not use glibc"
}

func (r *commandRun) explainStart() Finding {
	reason := disk.Reason(r.startErr)
	if r.file != "" && disk.IsAbsent(r.startErr) {
		reason = "its interpreter does not exist"
	}
	f := failure("%s cannot be started: %s", r.subject, reason)
	tool := component.OfTool(strings.TrimSuffix(r.argv[0], ".exe"))
	info, err := r.machine.Stat(r.argv[0])
	switch {
	case r.file == "" && tool != nil:
		return f.fixedBy(settingUp(tool.Name)(&r.run)...)
	case err == nil && info.Mode().IsRegular() && info.Mode()&0o111 == 0 && errors.Is(r.startErr, fs.ErrPermission):
		return f.fixedBy("chmod +x " + r.word(r.argv[0]))
	case r.file != "":
		return f.fixedBy("cuda-env inspect " + r.word(r.file))
	}
	return f
}
