// Package trace reads what glibc's loader reports with LD_DEBUG=libs,files: every library that a process asks
// for, who asked, and what came of it. The rest of package ldso predicts the loader, and this package observes it.
//
// The format is not documented. It is that of the _dl_debug_printf calls in glibc's elf/dl-load.c, dl-open.c,
// dl-close.c and dl-init.c, and the tests check it against the real loader.
package trace

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

// The variables that turn the trace on. The loader adds ".PID" to the path in OutputVariable, so each program
// that a command starts gets a file of its own.
const (
	Setting        = "LD_DEBUG=libs,files"
	OutputVariable = "LD_DEBUG_OUTPUT"
)

// Limits on what is kept, so that a trace of any size is read in a few megabytes.
const (
	maxLine   = 64 << 10 // A longer line is skipped.
	maxText   = 4 << 10  // For a name or a path: Linux's PATH_MAX.
	maxErrors = 32       // For one process.
	maxForks  = 256      // How many forks of one process may have a load open at once.
	maxBytes  = 2 << 20  // For the libraries of one process: about 6,000. Importing PyTorch loads a few hundred.
)

// Process is one run of a program, together with the copies of it that it forked. An exec starts a new one.
type Process struct {
	Program   string // Its argv[0].
	Libraries []Library
	Errors    []Unresolved // The unresolved symbols that made a load fail. A dlsym that finds nothing is not among them.

	SearchPath SearchPath
}

// Library is one request for a library. A request that is repeated with the same result is listed once.
type Library struct {
	Name    string // As it was asked for: a file name, or a path.
	AskedBy string // The Path of another library, or the process's Program.
	Opened  bool   // It was asked for with dlopen. Otherwise AskedBy is linked against it.
	// Path is the last file that the loader tried, and Source is the list that led to it.
	// With the outcome NotMapped, that file may not exist.
	Path    string
	Source  search.Source
	Outcome Outcome
}

// Outcome is how far the loader got with a library.
type Outcome uint8

// The outcomes.
const (
	// NotMapped usually means that the library is missing or damaged. The trace looks the same if the file was
	// already loaded under another name, or if dlopen only asked whether it is loaded (RTLD_NOLOAD).
	NotMapped Outcome = iota
	Mapped            // The file was found, but the load failed later, as for a missing dependency or symbol.
	Loaded            // The library was ready for use. It may have been closed since.
)

// ReadDir reads every trace in a directory, and calls visit for each process.
func ReadDir(dir string, visit func(Process)) error {
	listing, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer listing.Close()
	for {
		const batch = 256 // A build can leave a hundred thousand files.
		entries, err := listing.ReadDir(batch)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, entry := range entries {
			if !entry.Type().IsRegular() {
				continue
			}
			if err := readFile(filepath.Join(dir, entry.Name()), visit); err != nil {
				return err
			}
		}
	}
}

func readFile(name string, visit func(Process)) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return Read(file, visit)
}

// Read reads one trace, or several that were joined, and calls visit for each process. It skips lines that it does not know.
func Read(trace io.Reader, visit func(Process)) error {
	r := &reader{visit: visit}
	r.reset()
	defer r.endProcess()
	lines := bufio.NewReaderSize(trace, maxLine)
	for isRestOfLongLine := false; ; {
		line, isTooLong, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if isTooLong {
			r.searchPath.stopped = true // The line may have been a long LD_LIBRARY_PATH.
		} else if !isRestOfLongLine {
			r.readLine(string(line))
		}
		isRestOfLongLine = isTooLong
	}
}
