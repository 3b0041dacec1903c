//go:build unix

package cli

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// standardOutput reports a closed pipe as an error. Package os would end the process without a word.
func standardOutput() io.Writer { return descriptor(syscall.Stdout) }

type descriptor int

func (d descriptor) Write(data []byte) (int, error) {
	written := 0
	for written < len(data) {
		n, err := syscall.Write(int(d), data[written:])
		switch {
		case err == nil:
			written += n
		case errors.Is(err, syscall.EAGAIN): // A caller left it non-blocking: package os can wait.
			n, err := os.Stdout.Write(data[written:])
			return written + n, err
		case !errors.Is(err, syscall.EINTR):
			return written, err
		}
	}
	return written, nil
}
