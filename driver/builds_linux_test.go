package driver_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// The race detector needs cgo, and without cgo purego starts threads in a way of its own: both builds must pass.
func TestBothBuildsServeManyGoroutines(t *testing.T) {
	testenv.Program(t, "gcc")
	env, args := []string{"CGO_ENABLED=1"}, []string{"test", "-v", "-count=1", "-run=^TestOnDouble$", "./driver"}
	if !raceDetector {
		assert.Contains(t, testenv.Go(t, env, append(args, "-race")...), "--- PASS: TestOnDouble/servesManyGoroutines")
	}
	assert.Contains(t, testenv.Go(t, nil, args...), "--- PASS: TestOnDouble/servesManyGoroutines")
}

func TestWindowsBuildUnderWine(t *testing.T) {
	dll := cudadouble.Options{Kernels: echoEmulation}.DLL(t)
	program := filepath.Join(t.TempDir(), "driver.test.exe")
	testenv.Go(t, []string{"GOOS=windows", "GOARCH=amd64"}, "test", "-c", "-o", program, "./driver")
	cmd := testenv.Wine(t, program, "-test.v", "-test.run=OnDouble|Direct3D|OpenFinds")
	cmd.Env = append(cmd.Env, dllVariable+"="+testenv.WinePath(dll))
	output := testenv.Run(t, cmd)
	for _, test := range []string{"TestOnDouble", "TestFaultOnDouble", "TestDirect3D", "TestOpenFindsTheDLL"} {
		assert.Contains(t, output, "--- PASS: "+test+" ")
	}
}
