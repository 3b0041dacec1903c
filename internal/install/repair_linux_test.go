package install

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/store"
	"github.com/cudaenv/cudaenv/internal/testing/mirror"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestChangedFilesAreKeptAndNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "12.4.1")
	f.mirror.Add("12.4.1", "cuda_nvcc", mirror.File("include/a.h", "a"), mirror.Entry{Name: "bin/nvcc", Text: "b", Mode: 0o555})
	dir := f.install("12.4").Toolkit.Dir
	whole := withoutReceipt(f.visible())
	require.NoError(t, os.Remove(dir+"/include/a.h"))
	testenv.WriteFile(t, dir+"/include/a.h", "A", 0o644)
	require.NoError(t, os.Chtimes(dir+"/include/a.h", time.Time{}, time.Now().Add(time.Second))) // Past the clock's resolution.
	require.NoError(t, os.Chtimes(dir+"/bin/nvcc", time.Time{}, time.Unix(1, 0)))
	plan := f.install("12.4")
	assert.Empty(t, plan.Downloads)
	assert.Equal(t, []string{"include/a.h"}, plan.Changed, "a new time alone is no change")

	require.NoError(t, os.Remove(dir+"/bin/nvcc"))
	assert.Equal(t, []string{"include/a.h"}, f.install("12.4").Changed)
	assert.Equal(t, []string{"include/a.h"}, f.uninstall("12.4").Kept)
	assert.Equal(t, []string{"include/a.h"}, f.install("12.4").Changed)
	assert.Equal(t, "A", f.visible()["include/a.h"])

	require.NoError(t, os.Chmod(dir+"/bin/nvcc", 0o644))
	f.Reinstall = true
	assert.Empty(t, f.install("12.4").Changed)
	assert.Equal(t, whole, withoutReceipt(f.visible()))
	assert.NotZero(t, modeOf(t, dir+"/bin/nvcc")&0o100)
}

func modeOf(t *testing.T, path string) fs.FileMode {
	info, err := os.Lstat(path)
	require.NoError(t, err)
	return info.Mode().Perm()
}

func TestLostLinksNeedNoDownload(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "12.4.1")
	dir := f.install("12.4").Toolkit.Dir
	whole := f.visible()
	require.NoError(t, errors.Join(os.Remove(dir+"/lib64"), os.RemoveAll(dir+"/targets")))
	f.site = nil
	assert.True(t, f.install("12.4").Repairs)
	assert.Equal(t, whole, f.visible())
}

func TestPowerLoss(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "12.4.1")
	addCuDNN := func(release string) {
		f.mirror.AddVariant("cudnn", release, "cudnn", "cuda12", mirror.File("lib/libcudnn.so."+release, "a"), mirror.Link("lib/libcudnn.so.9", "libcudnn.so."+release))
	}
	addCuDNN("9.10.2")
	dir := f.install("12.4", "cudnn", "cuda_opencl").Toolkit.Dir
	addCuDNN("9.14.0")
	testenv.WriteFile(t, dir+"/licenses/mine/LICENSE", "", 0o644)
	whole := withoutReceipt(f.visible())
	emptyAll := func() {
		for _, name := range tree.Remaining(f.Store.Dir, -1) {
			if path := filepath.Join(f.Store.Dir, name); modeOf(t, path) != 0o777 { // Not a link.
				require.NoError(t, os.Truncate(path, 0))
			}
		}
	}
	emptyAll()
	assert.Empty(t, f.install("12.4", "nvcc").Changed)
	assert.Equal(t, whole, withoutReceipt(f.visible()), "every part is back, in its own version")
	emptyAll()
	assert.Equal(t, []string{"licenses/mine/LICENSE"}, f.uninstall("12.4").Kept)

	f.install("12.4")
	emptyAll()
	f.address = "file:///no-mirror"
	require.Error(t, f.uninstall("12.4").Unlisted)
	assert.Nil(t, f.visible(), "it is uninstalled even without its source")
}

func TestAReceiptCannotNameFilesOutside(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "12.4.1")
	dir := f.install("12.4").Toolkit.Dir
	testenv.WriteFile(t, f.Store.Dir+"/mine", "", 0o644)
	testenv.WriteFile(t, dir+"/"+store.ReceiptFile, `{"parts": [{"name": "a", "files": ["../../mine"]}]}`, 0o644)
	f.uninstall("12.4")
	assert.FileExists(t, f.Store.Dir+"/mine")
	assert.NoDirExists(t, dir)
}

func TestACopyOfTheUsersIsUsedButNotRemoved(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "12.4.1")
	testenv.WriteFile(t, f.install("12.4").Toolkit.Dir+"/include/libcublas.h", "12.4.1", 0o644)
	f.install("12.4", "cublas")
	assert.Equal(t, []string{"include/libcublas.h"}, f.uninstall("12.4").Kept)
}

// /dev/shm is usually another file system, so files cannot be linked or renamed there.
func TestMovedAndLinkedBack(t *testing.T) {
	t.Parallel()
	elsewhere, err := os.MkdirTemp("/dev/shm", "cudaenv-test")
	if err != nil {
		testenv.Skip(t, "needs /dev/shm")
	}
	defer tree.Discard(elsewhere)
	for _, moved := range []string{"", "/include"} {
		f := newFixture(t, "12.4.1")
		link, target := f.install("12.4").Toolkit.Dir+moved, elsewhere+"/moved"+filepath.Base(moved)
		testenv.Run(t, exec.Command("mv", link, target))
		require.NoError(t, os.Symlink(target, link))
		assert.Equal(t, []string{"libcublas"}, names(f.install("12.4", "cublas")))
		assert.FileExists(t, strings.TrimSuffix(link, moved)+"/include/libcublas.h")
		f.uninstall("12.4")
		assert.Empty(t, contents(t, target))
		assert.DirExists(t, link+"/.", "the user's link stays")
	}
}

func TestUninstallDoesNotFollowALinkIntoAnotherToolkit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "12.4.1")
	include, other := f.install("12.4").Toolkit.Dir+"/include", t.TempDir()
	testenv.WriteFile(t, other+"/cuda_nvcc.h", "12.4.1", 0o644)
	require.NoError(t, errors.Join(os.Chtimes(other+"/cuda_nvcc.h", time.Time{}, time.Unix(1, 0)), os.RemoveAll(include), os.Symlink(other, include)))
	f.uninstall("12.4")
	assert.FileExists(t, other+"/cuda_nvcc.h")
}

func TestAddingKeepsDirectoriesAndAccess(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	f := newFixture(t, "12.4.1")
	dir := f.install("12.4").Toolkit.Dir
	require.NoError(t, errors.Join(os.Mkdir(dir+"/empty", 0o700), os.Chmod(dir+"/include", 0o751)))
	syscall.Umask(0o077)
	f.install("12.4", "cublas")
	for name, want := range map[string]fs.FileMode{
		".": 0o755, "empty": 0o700, "include": 0o751, "include/libcublas.h": 0o644, "licenses/libcublas": 0o755, store.ReceiptFile: 0o644,
	} {
		assert.Equal(t, want, modeOf(t, filepath.Join(dir, name)), name)
	}
}

// NFS refuses an exclusive lock otherwise.
func TestTheLockFileIsOpenForWriting(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	u, err := f.beginUpdate(t.Context())
	require.NoError(t, err)
	defer u.end()
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	at := slices.IndexFunc(descriptors, func(fd string) bool {
		target, _ := os.Readlink(fd)
		return target == host.RealPath(host.Real(), u.lock.Path())
	})
	require.GreaterOrEqual(t, at, 0)
	assert.NotZero(t, modeOf(t, descriptors[at])&0o200)
}
