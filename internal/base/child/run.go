package child

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"time"
)

// Command is a program to run in a new temporary directory, which is removed afterwards.
type Command struct {
	Program   string // An absolute path.
	Args      []string
	Inputs    map[string]string // The files to put in the directory, by name.
	Variables []string          // Settings such as "A=1", for the program alone and not for the child that supervises it.
	// OutputFile, if set, is the start of the names of the files to read back. Their contents are joined.
	OutputFile string
	// OutputVariable, if set, names a variable that gives the program the absolute path of OutputFile.
	OutputVariable string
}

// Result is the outcome of a Command.
type Result struct {
	Output     Text // Standard output and standard error together.
	OutputFile Text
	Failure    string // Such as "exit status 1". It is empty if the program succeeded.
	NotStarted bool   // The system refused to start the program, and Failure says why.
	// Why TMPDIR (on Windows, TEMP) is unusable. Empty if it is usable.
	TempError string
	NoWorkDir bool // No directory could be made anywhere, so the program did not run.
}

// Run runs a program, such as a compiler, from a child process (see [Task.Ask]). If limit passes, the program and every
// process that it started are killed, and the error matches ErrHung. Any other error means that the child process failed.
// A failure of the program itself is in Result.Failure. The main function must call [Task.Serve] on at least one task,
// because Serve also runs the child's side of Run.
func Run(command Command, environ []string, limit time.Duration) (Result, error) {
	request := runRequest{Inputs: command.Inputs, Variables: command.Variables, OutputFile: command.OutputFile, OutputVariable: command.OutputVariable}
	request.Argv = []Text{Text(command.Program)}
	for _, arg := range command.Args {
		request.Argv = append(request.Argv, Text(arg))
	}
	answer, err := runTask.Ask(request, environ, limit)
	if answer.Dir != "" {
		_ = os.RemoveAll(string(answer.Dir)) // The child removes the directory itself, unless it was killed.
	}
	return answer.Result, err
}

type runRequest struct {
	Argv           []Text
	Inputs         map[string]string
	Variables      []string
	OutputFile     string
	OutputVariable string
}

type runAnswer struct {
	Dir    Text
	Result Result
}

var runTask = Task[runRequest, runAnswer]{Name: "run", Work: runInWorkDir}

// workDir is the directory in which this child runs its program.
var workDir atomic.Pointer[string]

func removeWorkDir() {
	// The program may still be adding files, so one attempt can fail.
	for range 3 {
		if dir := workDir.Load(); dir == nil || os.RemoveAll(*dir) == nil {
			return
		}
	}
}

func runInWorkDir(request runRequest, progress func(runAnswer)) runAnswer {
	var result Result
	output := lockedBuffer{limit: maxOutput}
	cmd := exec.Command(string(request.Argv[0]))
	for _, arg := range request.Argv[1:] {
		cmd.Args = append(cmd.Args, string(arg))
	}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second

	cmd.Env = append(os.Environ(), request.Variables...)
	dir, err := makeWorkDir(os.TempDir(), request.Inputs)
	switch value, isSet := os.LookupEnv("TMPDIR"); {
	case err == nil && isSet && value == "": // Go reads an empty TMPDIR as /tmp, but nvcc reads it as the root directory.
		result.TempError = "it is set but empty"
	case err == nil:
		// The program's own temporary files go there too, so that none is left after a kill.
		cmd.Env = append(cmd.Env, "TMPDIR="+dir, "TMP="+dir, "TEMP="+dir)
	default: // TMPDIR is unusable. Work in another directory but leave TMPDIR set, so that the program fails as it does for the user.
		result.TempError = cmp.Or(errors.Unwrap(err), err).Error()
		dir, err = makeWorkDir(spareTempDir(), request.Inputs)
		if err != nil {
			result.Failure, result.NoWorkDir = err.Error(), true
			return runAnswer{Result: result}
		}
	}
	cmd.Dir = dir
	if request.OutputVariable != "" {
		cmd.Env = append(cmd.Env, request.OutputVariable+"="+filepath.Join(dir, request.OutputFile))
	}
	workDir.Store(&dir)
	defer removeWorkDir()
	progress(runAnswer{Dir: Text(dir)})

	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) { // ccache and its like may leave a server running.
		result.Failure = err.Error()
		result.NotStarted = cmd.Process == nil
	}
	result.Output = Text(output.String())
	if request.OutputFile != "" {
		result.OutputFile = readAll(dir, request.OutputFile)
	}
	return runAnswer{Result: result}
}

// readAll joins the files of a directory whose names have a prefix, up to maxOutput.
func readAll(dir, prefix string) Text {
	content := lockedBuffer{limit: maxOutput}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if file, err := os.Open(filepath.Join(dir, entry.Name())); err == nil {
			_, _ = io.Copy(&content, io.LimitReader(file, maxOutput))
			_ = file.Close()
		}
	}
	return Text(content.String())
}

// TempDir makes a temporary directory, even where TMPDIR is unusable. The caller must remove it.
func TempDir() (string, error) {
	if dir, err := makeWorkDir(os.TempDir(), nil); err == nil {
		return dir, nil
	}
	return makeWorkDir(spareTempDir(), nil)
}

func makeWorkDir(parent string, files map[string]string) (string, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "cuda-env-")
	if err != nil {
		return "", err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			_ = os.RemoveAll(dir)
			return "", err
		}
	}
	return dir, nil
}

// spareTempDir is a directory for temporary files other than os.TempDir.
func spareTempDir() string {
	switch {
	case runtime.GOOS == "windows":
		return filepath.Join(os.Getenv("LOCALAPPDATA"), "Temp")
	case filepath.Clean(os.TempDir()) == "/tmp":
		return "/var/tmp"
	}
	return "/tmp"
}
