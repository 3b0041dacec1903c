package driver_test

import (
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// The race detector needs cgo, and without cgo purego starts threads in a way of its own: both builds must pass.
func TestBothBuildsServeManyGoroutines(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "gcc")
	args := []string{"test", "-v", "-vet=off", "-count=1", "-run=^TestOnDouble$", "./driver"}
	const passed = "--- PASS: TestOnDouble/servesManyGoroutines"
	if !raceDetector {
		assert.Contains(t, testenv.Go(t, []string{"CGO_ENABLED=1"}, append(args, "-race")...), passed)
	}
	if hasCgo() { // Otherwise this process is the build without cgo.
		assert.Contains(t, testenv.Go(t, nil, args...), passed)
	}
}

func hasCgo() bool {
	build, ok := debug.ReadBuildInfo()
	return !ok || !slices.Contains(build.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"})
}

func TestWindowsBuildUnderWine(t *testing.T) {
	t.Parallel()
	dll := cudadouble.Options{Kernels: echoEmulation}.DLL(t)
	program := filepath.Join(t.TempDir(), "driver.test.exe")
	testenv.Go(t, []string{"GOOS=windows", "GOARCH=amd64"}, "test", "-vet=off", "-c", "-o", program, "./driver")
	cmd := testenv.Wine(t, program, "-test.v", "-test.run=OnDouble|Direct3D|OpenFinds")
	cmd.Env = append(cmd.Env, dllVariable+"="+testenv.WinePath(dll))
	output := testenv.Run(t, cmd)
	for _, test := range []string{"TestOnDouble", "TestFaultOnDouble", "TestDirect3D", "TestOpenFindsTheDLL"} {
		assert.Contains(t, output, "--- PASS: "+test+" ")
	}
}
