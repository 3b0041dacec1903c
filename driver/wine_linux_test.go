package driver_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestWindowsBuildUnderWine(t *testing.T) {
	t.Parallel()
	dll := cudadouble.Options{Kernels: echoEmulation}.DLL(t)
	program := filepath.Join(t.TempDir(), "driver.test.exe")
	testenv.BuildTests(t, program, []string{"GOOS=windows", "GOARCH=amd64"}, "./driver")
	cmd := testenv.Wine(t, program, "-test.v", "-test.run=OnDouble|Direct3D|OpenFinds")
	cmd.Env = append(cmd.Env, dllVariable+"="+testenv.WinePath(dll))
	output := testenv.Run(t, cmd)
	for _, test := range []string{"TestOnDouble", "TestFaultOnDouble", "TestDirect3D", "TestOpenFindsTheDLL"} {
		assert.Contains(t, output, "--- PASS: "+test+" ")
	}
}
