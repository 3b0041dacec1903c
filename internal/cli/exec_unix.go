//go:build unix

package cli

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"syscall"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// become replaces this process with the command, which inherits its process id, streams and signals. It looks the
// command up on PATH as a shell does. It returns only if the command cannot be started.
func become(args, environ []string) error {
	name := args[0]
	if strings.Contains(name, "/") {
		if err := execute(name, args, environ); !errors.Is(err, syscall.ENOENT) {
			return cannotRun(name, err)
		}
		return noCommand(name)
	}
	path, ok := pathsearch.Unix.LookupEnv(environ, "PATH")
	if !ok {
		path = "/usr/local/bin:/usr/bin:/bin"
	}
	var denied error
	for dir := range strings.SplitSeq(path, ":") {
		file := cmp.Or(dir, ".") + "/" + name
		if info, err := os.Stat(file); err != nil || info.IsDir() {
			continue
		}
		switch err := execute(file, args, environ); {
		case errors.Is(err, syscall.EACCES):
			denied = cmp.Or(denied, cannotRun(file, err))
		case errors.Is(err, syscall.ENOENT):
			return exitError{statusNoCommand, errors.New(file + ": its interpreter was not found")}
		default:
			return cannotRun(file, err)
		}
	}
	return cmp.Or(denied, noCommand(name))
}

func execute(file string, args, environ []string) error {
	err := syscall.Exec(file, args, environ)
	if !errors.Is(err, syscall.ENOEXEC) {
		return err
	}
	if info, _ := binfile.Inspect(file); info.Format == binfile.ELF || info.Format == binfile.PE {
		return err
	}
	// It is a script without a "#!" line.
	return syscall.Exec("/bin/sh", append([]string{"sh", "--", file}, args[1:]...), environ)
}
