package cli

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/cudaenv/cudaenv/pathsearch"
)

// become runs the command and takes its exit status, since Windows cannot replace a process.
func become(args, environ []string) error {
	// exec.LookPath reads this process's own PATH, so set that. NoDefaultCurrentDirectoryInExePath stops it from
	// searching the working directory first.
	path, _ := pathsearch.Windows.LookupEnv(environ, "PATH")
	if err := errors.Join(os.Setenv("PATH", path), os.Setenv("NoDefaultCurrentDirectoryInExePath", "1")); err != nil {
		return err
	}
	file, err := exec.LookPath(args[0])
	switch {
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		return noCommand(args[0])
	case err != nil && !errors.Is(err, exec.ErrDot):
		return cannotRun(args[0], err)
	}
	extension := strings.ToLower(filepath.Ext(file))
	if (extension == ".bat" || extension == ".cmd") && strings.ContainsAny(strings.Join(args[1:], ""), "\"%!^&|<>\r\n") {
		return cannotRun(file, errors.New("cmd would interpret a batch file's arguments: quote them yourself, after `cmd /c`"))
	}
	// The console sends Ctrl-C to the command too, which decides whether to end.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	cmd := exec.Cmd{Path: file, Args: append([]string{file}, args[1:]...), Env: environ, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	var exit *exec.ExitError
	switch err := cmd.Run(); {
	case errors.As(err, &exit):
		return exitError{status: exit.ExitCode()}
	case err != nil:
		return cannotRun(file, err)
	}
	return nil
}
