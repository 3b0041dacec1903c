//go:build !nodlopen

package dl

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestArm64Assembly(t *testing.T) {
	t.Parallel()
	qemu, root := testenv.Program(t, "qemu-aarch64"), testenv.File(t, "/usr/aarch64-linux-gnu", "libc6-arm64-cross")
	program := filepath.Join(t.TempDir(), "dl.test")
	testenv.BuildTests(t, program, []string{"GOARCH=arm64"}, "./internal/native/dl")
	output := testenv.Run(t, exec.Command(qemu, "-L", root, program, "-test.v", "-test.timeout=2m", "-test.run=^TestObjects"))
	assert.Contains(t, output, "--- PASS: TestObjectsGiveFilesAndSonames")
	assert.Contains(t, output, "--- PASS: TestObjectsOutgrowAnyListing")
}
