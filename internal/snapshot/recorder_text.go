package snapshot

import (
	"maps"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/lockfile"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
)

func (r *recorder) Lines(path string, limit int, keep func(string) bool) ([]host.Line, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lines, err := r.Machine.Lines(path, limit, keep)
	e := r.touchToRead(path, err)
	if e == nil {
		return lines, err
	}
	name := r.paths.Base(path)
	e.checksummed = e.checksummed || name == lockfile.Name || name == store.ReceiptFile
	text := r.textOf(e)
	text.keepsNumbers = text.keepsNumbers || name == lockfile.Name || name == resolve.PinName
	for _, line := range lines {
		switch {
		case name == resolve.PinName: // Drop comments, which may be private.
			line.Text, _, _ = strings.Cut(line.Text, "#")
		case name == lockfile.Name && strings.ContainsAny(line.Text[:1], "<|>#"):
			// Keep only the marker of a comment or a merge conflict. The text after it, such as a branch's name, may
			// be private.
			line.Text = strings.Fields(line.Text)[0]
		}
		text.lines[line.Number] = line.Text
	}
	return lines, err
}

// recordedText is what has been read of a text file.
type recordedText struct {
	lines map[int]string // By line number.
	// keepsNumbers means that error messages give this file's line numbers. Empty lines then stand in for those left out.
	keepsNumbers bool
	// isWrapper means that it is a script that runs nvcc. compilers are then recorded in place of lines.
	isWrapper bool
	compilers []string
}

func (r *recorder) textOf(e *entry) *recordedText {
	if r.texts[e] == nil {
		r.texts[e] = &recordedText{lines: map[int]string{}}
	}
	return r.texts[e]
}

// content returns the lines to write into the snapshot.
func (t *recordedText) content() (lines []string) {
	if t.isWrapper {
		for _, compiler := range t.compilers {
			lines = append(lines, "exec "+cmdline.SingleQuote(compiler))
		}
		return lines
	}
	for _, number := range slices.Sorted(maps.Keys(t.lines)) {
		for t.keepsNumbers && len(lines) < number-1 {
			lines = append(lines, "")
		}
		lines = append(lines, t.lines[number])
	}
	return lines
}

func (r *recorder) WrapperReader() host.WrapperReader { return r }

// ReadWrapper records a script as one line for each compiler that it names. Its own lines may hold secrets.
func (r *recorder) ReadWrapper(script string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	targets := cudafile.ReadWrapper(r.Machine, script)
	if e := r.touch(script); e != nil {
		text := r.textOf(e)
		text.isWrapper, text.compilers = true, targets
	}
	return targets
}
