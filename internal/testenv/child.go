package testenv

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

const childVariable = "CUDAENV_TEST_CHILD"

// InChild reports whether this process is the one that Again started.
func InChild() bool { return os.Getenv(childVariable) != "" }

// Again runs the calling test in a process of its own, with more variables. The loader reads
// its variables only at start-up, and a library that is loaded stays loaded.
func Again(t *testing.T, env ...string) {
	t.Helper()
	name, _, _ := strings.Cut(t.Name(), "/")
	cmd := exec.Command(os.Args[0], "-test.run=^"+name+"$", "-test.v", "-test.timeout=1m")
	cmd.Env = append(append(os.Environ(), childVariable+"=1"), env...)
	if output := Run(t, cmd); !strings.Contains(output, "--- PASS: "+name) {
		t.Fatalf("the child ran no test:\n%s", output)
	}
}
