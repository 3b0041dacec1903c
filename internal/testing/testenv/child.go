package testenv

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const childVariable = "CUDAENV_TEST_CHILD"

// InChild reports whether RunInChild started this process.
func InChild() bool { return os.Getenv(childVariable) != "" }

// RunInChild runs the calling test again in a process of its own, with more variables, and adopts its
// result. Use it for state that lasts as long as a process: the loader's path, a loaded library, a GPU's fault.
func RunInChild(tb testing.TB, env ...string) {
	tb.Helper()
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(tb.Name()), "/", "$/^") + "$"
	cmd := exec.Command(os.Args[0], "-test.v", "-test.timeout=5m", "-test.run="+pattern)
	cmd.Env = append(append(os.Environ(), childVariable+"=1"), env...)
	output, err := cmd.CombinedOutput()
	if err == nil && strings.Contains(string(output), "--- SKIP: "+tb.Name()+" ") {
		tb.Skipf("%s", output)
	}
	if err != nil || !strings.Contains(string(output), "--- PASS: "+tb.Name()+" ") {
		tb.Fatalf("the child process did not pass: %v\n%s", err, output)
	}
	tb.Logf("%s", output)
}
