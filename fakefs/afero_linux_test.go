package fakefs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/fakefs"
	"github.com/cudaenv/cudaenv/internal/testing/stage"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
	"github.com/cudaenv/cudaenv/toolkit"
)

func symlink(t *testing.T, target, link string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(link), 0o755))
	require.NoError(t, os.Symlink(target, link))
}

func TestLinksStayInsideAnImage(t *testing.T) {
	system, outside := fakefs.System{OS: "linux", Arch: "amd64"}, t.TempDir()
	writeToolkit(t, afero.NewOsFs(), outside, "lib64/libcudart.so.12", []byte("x"))
	for target, want := range map[string]string{
		"/etc/alternatives/cuda":                  "/sdk",
		"../../../../../../../../../../sdk":       "/sdk",
		"/etc/alternatives/cuda/../sdk":           "/sdk",
		outside:                                   "",
		"../../../../../../../../../.." + outside: "",
		"/usr/local/cuda":                         "",
		"/pipes":                                  "",
	} {
		dir := t.TempDir()
		image := afero.NewBasePathFs(afero.NewOsFs(), dir)
		writeToolkit(t, image, "/sdk", "lib64/libcudart.so.12", []byte("x"))
		symlink(t, "/sdk", dir+"/etc/alternatives/cuda")
		symlink(t, target, dir+"/usr/local/cuda")
		require.NoError(t, os.MkdirAll(dir+"/pipes/include", 0o755))
		for _, pipe := range []string{"/pipes/include/cuda.h", "/etc/ld.so.cache"} {
			require.NoError(t, syscall.Mkfifo(dir+pipe, 0o644))
		}

		found, err := finderOn(t, image, system).Find()
		if want == "" {
			require.ErrorIs(t, err, toolkit.ErrNotFound, target)
			assert.NotContains(t, err.Error(), dir)
		} else if assert.NoError(t, err, target) {
			assert.Equal(t, want, found.Root)
		}
	}
}

func TestLinksMadeThroughBasePathFs(t *testing.T) {
	system := fakefs.System{OS: "linux", Arch: "amd64", Environ: []string{"CUDA_HOME=/current"}}
	image := afero.NewBasePathFs(afero.NewOsFs(), t.TempDir())
	writeToolkit(t, image, "/sdk", "lib64/libcudart.so.12", []byte("x"))
	require.NoError(t, image.(afero.Linker).SymlinkIfPossible("/sdk", "/current"))
	found, err := finderOn(t, image, system).Find()
	require.NoError(t, err)
	assert.Equal(t, "/sdk", found.Root)
}

// Only the image's own ld.so.cache leads to this toolkit.
func TestImageOfARealToolkit(t *testing.T) {
	dir := t.TempDir()
	stage.Installer(t, dir+"/vendor/sdk", "12.9")
	require.NoError(t, os.Mkdir(dir+"/etc", 0o755))
	ldconfig := exec.Command(testenv.File(t, "/sbin/ldconfig", "libc-bin"), "-X", "-r", dir, "/vendor/sdk/lib64")
	output, err := ldconfig.CombinedOutput()
	require.NoError(t, err, "%s", output)

	found, err := finderOn(t, afero.NewBasePathFs(afero.NewOsFs(), dir), fakefs.System{OS: "linux", Arch: runtime.GOARCH}).Find()
	require.NoError(t, err)
	assert.Equal(t, "12.9", found.Version.String())
	assert.Equal(t, "/vendor/sdk/bin/nvcc", found.NVCC)
	assert.Empty(t, found.Warnings)
}
