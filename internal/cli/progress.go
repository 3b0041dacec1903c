package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progressReporter shows an installation's steps, with a bar if it writes to a terminal.
type progressReporter struct {
	out   io.Writer
	noBar bool
}

func (r progressReporter) Status(line string) { fmt.Fprintln(r.out, line) }

func (r progressReporter) Progress(total int64) (advance func(int), finish func()) {
	file, isFile := r.out.(*os.File)
	canDraw := isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	if r.noBar || !canDraw {
		return func(int) {}, func() {}
	}
	bar := progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(r.out), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetWidth(24),
		progressbar.OptionShowBytes(true), progressbar.OptionShowCount(), progressbar.OptionClearOnFinish())
	// A bar that cannot be drawn is no reason to stop.
	return func(bytes int) { _ = bar.Add(bytes) }, func() { _ = bar.Finish() }
}
