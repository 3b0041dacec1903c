package lockfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/store"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

var (
	linux   = store.Platform{OS: "linux", Arch: "amd64"}
	windows = store.Platform{OS: "windows", Arch: "amd64"}
	sum     = strings.Repeat("ab", 32)
)

// sample is format 1. It must be readable in every later release.
var sample = strings.ReplaceAll(`# Written by "cuda-env lock". Commit this file, and do not edit it.
format 1
source nvidia
release 12.4.1
require cudnn=9 gxx nvcc

[linux-amd64]
cuda_cccl 12.4.127 10 SUM cuda/redist/cccl.tar.xz
cuda_cudart 12.4.127 20 SUM cuda/redist/cudart.tar.xz
cuda_nvcc 12.4.131 30 SUM cuda/redist/nvcc.tar.xz
cuda_nvrtc 12.4.127 40 SUM cuda/redist/nvrtc.tar.xz
cudnn 9.14.0.64 50 SUM cudnn/redist/cudnn_cuda12.tar.xz
libcublas 12.4.5.8 60 SUM cuda/redist/cublas.tar.xz

[linux-amd64 gxx13]
_openmp_mutex 4.5 70 SUM 2_gnu

[windows-amd64]
cuda_nvcc 12.4.131 80 SUM cuda/redist/nvcc.zip

end fef2ce2d
`, "SUM", sum)

func read(t *testing.T, text string) (*Lock, error) {
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, Name), text, 0o644)
	return Read(host.Real(), dir)
}

func TestRead(t *testing.T) {
	t.Parallel()
	lock, err := Read(host.Real(), t.TempDir())
	require.NoError(t, err)
	assert.Nil(t, lock)

	utf16 := "\xff\xfe" + strings.Join(strings.Split(sample, ""), "\x00") + "\x00"
	for _, text := range []string{
		sample, "\ufeff" + sample, strings.ReplaceAll(sample, "\n", "\r\n"), utf16, strings.TrimSpace(sample),
		strings.ReplaceAll(sample, " ", " \t"), strings.ReplaceAll(sample, "\n", " \n\n"), strings.ReplaceAll(sample, sum, strings.ToUpper(sum)),
	} {
		lock, err := read(t, text)
		require.NoError(t, err)
		assert.Equal(t, []store.Part{{Name: "cuda_nvcc", Version: "12.4.131", Size: 80, SHA256: sum, Path: "cuda/redist/nvcc.zip"}}, lock.Parts(windows))
		compiler, _ := lock.Compiler(linux)
		assert.Equal(t, Section{linux, "gxx13", []store.Part{{Name: "_openmp_mutex", Version: "4.5", Size: 70, SHA256: sum, Build: "2_gnu"}}}, compiler)
		slices.Reverse(lock.Sections[0].Parts)
		slices.Reverse(lock.Sections)
		assert.Equal(t, sample, lock.Text())
	}
}

func TestDamageGivesItsLineAndTheFix(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ old, new, want string }{
		{sample, "", ":1: the file stops"},
		{"end fef2ce2d\n", "", ":19: the file stops"},
		{"end fef2ce2d\n", "end fef2ce2d\nmore\n", ":22: there is text after"},
		{"\n", "\r", ":1: a line ends with a bare carriage return"},
		{"format 1", "format one", ":2: a lock file starts"},
		{"nvidia", "https://host", ":3: expected"},
		{"12.4.1\n", "../12.4.1\n", ":4: expected"},
		{"12.4.1\n", "12.9.1\n", ":9: cuda_cudart 12.4.127 does not belong"},
		{"[linux-amd64]\n", "", ":7: expected a line like"},
		{"gxx13", "../gxx", ":15: expected a line like"},
		{"[windows-amd64]", "[linux-amd64]", ":18: this platform is in the file twice"},
		{"libcublas", "#", ":21: the checksum here does not match"},
		{"12.4.1\n", "12.4.0\n", ":21: the checksum here does not match"},
		{"12.4.5.8", "12.9.1.4", ":21: the checksum here does not match"},
		{"cublas.tar", "cufft.tar", ":21: the checksum here does not match"},
		{"windows-amd64", "windows-arm64", ":21: the checksum here does not match"},
		{"libcublas", "cudnn", ":13: cudnn is locked twice"},
		{" 10 ", " ", ":8: expected 5 fields"},
		{" 10 ", " -1 ", ":8: the size"},
		{" 10 ab", " 10 ", ":8: the checksum"},
		{"_openmp_mutex", "--prefix", ":16: the name"},
		{"_openmp_mutex", "channel::name", ":16: the name"},
		{"2_gnu", "2[channel=x]", ":16: the build"},
		{"cuda/redist/cccl", "cuda/redist/../../x", ":8: the path"},
		{"cuda/redist/cccl", "/redist/x", ":8: the path"},
		{"cuda/redist/cccl", "http://host/redist/x", ":8: the path"},
	} {
		_, err := read(t, strings.ReplaceAll(sample, c.old, c.new))
		require.ErrorIs(t, err, ErrDamaged, c.new)
		assert.ErrorContains(t, err, Name+c.want)
		assert.Contains(t, Problem(err), Name+c.want)
		assert.NotContains(t, Problem(err), "cuda-env lock")
		assert.ErrorContains(t, err, "run: cuda-env lock")
	}
	_, err := read(t, sample+strings.Repeat("#", maxSize))
	require.ErrorIs(t, err, ErrDamaged)
	_, err = read(t, "format 2\nanything\n")
	require.ErrorIs(t, err, ErrNewer)
}

func TestAMergeConflictLeavesItsFirstSideAsAHint(t *testing.T) {
	t.Parallel()
	conflict := "<<<<<<< HEAD\nrelease 12.4.1\n||||||| base\nrelease 12.2.0\n=======\nrelease 12.9.1\n>>>>>>> other\n"
	lock, err := read(t, strings.Replace(sample, "release 12.4.1\n", conflict, 1))
	require.ErrorContains(t, err, Name+":4: it has a merge conflict")
	assert.Equal(t, sample, lock.Text())
}

func TestCheck(t *testing.T) {
	t.Parallel()
	lock, err := read(t, sample)
	require.NoError(t, err)
	for _, c := range []struct{ versions, require, gpu, want string }{
		{"12", "", "", ""},
		{"12.4.1", "nvcc cudnn-dev=9.14 gxx", "8.0", ""},
		{"12.4", "nvcc", "7.0", ""},
		{"12.4", "", "3.5", ""}, // No lock could do better.
		{"12.4.0", "", "", "it has CUDA 12.4.1 instead of 12.4.0"},
		{">=12.5", "", "", "instead of >=12.5"},
		{">=11", "", "3.5", "it has CUDA 12.4, and"},
		{"12", "cufft", "", "it has no cufft"},
		{"12", "nccl", "", "it has no nccl"},
		{"12", "cudnn=9.10", "", "9.14.0.64"},
		{"12", "cudnn", "7.0", "7.0"},
	} {
		var names []component.Name
		for _, name := range strings.Fields(c.require) {
			names = append(names, component.Name(name))
		}
		gpus, _ := compat.ParseGPUs(c.gpu)
		err := lock.Check(linux, c.versions, names, gpus)
		if c.want == "" {
			assert.NoError(t, err, c)
			continue
		}
		require.ErrorIs(t, err, ErrStale, c)
		assert.ErrorContains(t, err, c.want)
		assert.ErrorContains(t, err, "run: cuda-env lock")
	}
	assert.ErrorContains(t, lock.Check(store.Platform{OS: "linux", Arch: "arm64"}, "12", nil, nil), "nothing for linux-arm64")
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	f.Add("format 1\nsource conda-forge\nrelease 12.4\nrequire nvcc\n[linux-amd64]\ncuda-version 12.4 1 " + sum + " h1_3\nend bb2a618e")
	f.Add("<<<<<<<\nformat 1\n=======\n[\n")
	f.Fuzz(func(t *testing.T, text string) {
		lock, err := parseText(Name, text)
		if err != nil {
			return
		}
		again, err := parseText(Name, lock.Text())
		require.NoError(t, err)
		require.Equal(t, lock.Text(), again.Text())
		require.True(t, filepath.IsLocal(lock.Release))
		for _, section := range lock.Sections {
			_ = lock.Check(section.Platform, "", nil, nil)
			for _, part := range section.Parts {
				require.Regexp(t, `^\w[\w.+-]*$`, part.Name)
				require.True(t, filepath.IsLocal(part.Path+part.Build) && !strings.Contains(part.Path+part.Build, ":"))
			}
		}
	})
}

func TestWriteKeepsTheFilesForm(t *testing.T) {
	t.Parallel()
	windowsText := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	lock, err := read(t, windowsText(sample))
	require.NoError(t, err)
	changed, err := lock.Write()
	require.NoError(t, err)
	assert.False(t, changed)

	lock.Release = "12.4.0"
	changed, err = lock.Write()
	require.NoError(t, err)
	assert.True(t, changed)
	text, _ := os.ReadFile(lock.File)
	assert.Equal(t, windowsText(lock.Text()), string(text))
}

func TestALinkToAnotherFileIsNeitherShownNorReplaced(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.WriteFile(t, dir+"/key", "secret\n", 0o600)
	if os.Symlink("key", filepath.Join(dir, Name)) != nil {
		testenv.Skip(t, "needs symbolic links")
	}
	lock, err := Read(host.Real(), dir)
	require.ErrorIs(t, err, ErrDamaged)
	assert.NotContains(t, err.Error(), "secret")
	_, err = lock.Write()
	require.ErrorContains(t, err, "remove the link")
	text, _ := os.ReadFile(dir + "/key")
	assert.Equal(t, "secret\n", string(text))
}
