// Package cli is the cuda-env command, with one file for each subcommand. It parses flags and prints.
// Package resolve decides which toolkit to use or to install.
package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/probe"
)

// Exit statuses.
const (
	statusFailed = 1
	statusUsage  = 2
)

// app is what the subcommands share.
type app struct {
	args   []string
	stdout *bufio.Writer // A bufio.Writer remembers a failed write, so commands ignore write errors and run reports them.
	stderr io.Writer
	searchOptions
	quiet       bool
	warnVia     func(string) // Replaces the printing of warnings. The ci command sets it, so that the service shows them.
	gpuProber   *probe.Prober
	driverLimit time.Duration
}

// Main runs the command line of this process, and returns its exit status.
func Main() int {
	probe.Serve()
	devicesTask.Serve()
	// Without a handler, a write to a closed pipe would end the process with no message. With one, it is an error.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	cobra.EnableCommandSorting = false
	cobra.MousetrapHelpText = "" // On Windows, cobra would refuse to run when Explorer is the parent process.
	return run(os.Args[1:], os.Stdout, os.Stderr)
}

func run(args []string, stdout, stderr io.Writer) int {
	a := &app{args: args, stdout: bufio.NewWriter(stdout), stderr: stderr, driverLimit: probe.DefaultLimit}
	err := a.execute()
	if flushErr := a.stdout.Flush(); flushErr != nil {
		err = errors.Join(err, fmt.Errorf("cannot write the output: %w", flushErr))
	}
	if err == nil {
		return 0
	}
	if err.Error() != "" {
		fmt.Fprintln(stderr, "cuda-env:", err)
	}
	var exit exitError
	switch {
	case errors.As(err, &exit):
		return exit.status
	case errors.Is(err, discover.ErrInvalid):
		return statusUsage
	}
	return statusFailed
}

// exitError sets the exit status. Without a cause, nothing is printed.
type exitError struct {
	status int
	cause  error
}

func (e exitError) Unwrap() error { return e.cause }

func (e exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

// usageError returns an error for a wrong command line, which exits with status 2.
func usageError(format string, args ...any) error {
	return exitError{statusUsage, fmt.Errorf(format, args...)}
}

func (a *app) warn(text string) {
	switch {
	case a.quiet:
	case a.warnVia != nil:
		a.warnVia(text)
	default:
		fmt.Fprintln(a.stderr, "cuda-env: warning:", text)
	}
}

func (a *app) printLines(lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(a.stdout, line)
	}
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// list replaces a nil slice with an empty one, so that JSON has [] and not null.
func list[T any](values []T) []T {
	if values == nil {
		return []T{}
	}
	return values
}
