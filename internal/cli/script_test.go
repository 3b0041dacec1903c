package cli_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/cudaenv/cudaenv/internal/cli"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"cuda-env": func() { os.Exit(cli.Main()) }})
}

// TestScripts runs testdata/script. There, `status N ARGS` runs cuda-env, which must end with that status.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("MACHINES", filepath.Join(testenv.ModuleRoot(), "testdata", "fakefs"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				err := ts.Exec("cuda-env", args[1:]...)
				if exit, ok := err.(interface{ ExitCode() int }); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
					ts.Fatalf("want exit status %s, got %v", args[0], err)
				}
			},
		},
	})
}
