package redist

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/install/fetch"
)

var (
	sum    = strings.Repeat("ab", 32)
	sample = fmt.Sprintf(`{
		"release_date": "2025-01-01", "future": [1],
		"cuda_nvcc": {"version": "12.4.131", "linux-x86_64": {"relative_path": "n/a.tar.xz", "sha256": %[1]q, "size": "10"}},
		"helper": {"linux-all": {"relative_path": "h.tar.xz", "sha256": %[1]q, "size": 11}},
		"cudnn": {"cuda_variant": ["12"], "linux-x86_64": {"cuda12": {"relative_path": "d.tar.xz", "sha256": %[1]q, "size": "12"}}}
	}`, sum)
)

func TestManifest(t *testing.T) {
	m, err := ParseManifest(CUDA, "12.4.1", []byte("\ufeff"+sample))
	require.NoError(t, err)
	assert.Equal(t, []string{"cuda_nvcc", "cudnn", "helper"}, m.Names("linux-x86_64"))
	assert.Empty(t, m.Names("windows-x86_64"))
	archive, _, err := m.Archive("cuda_nvcc", "linux-x86_64", 12)
	require.NoError(t, err)
	assert.Equal(t, Archive{Name: "cuda_nvcc", Version: "12.4.131", Product: CUDA, File: fetch.File{Path: "cuda/redist/n/a.tar.xz", Size: 10, SHA256: sum}}, archive)
	for major, want := range map[int]bool{12: true, 13: false} {
		_, found, err := m.Archive("cudnn", "linux-x86_64", major)
		require.NoError(t, err)
		assert.Equal(t, want, found)
	}
}

func TestBadManifests(t *testing.T) {
	for _, change := range [][3]string{
		{"n/a.tar.xz", "../a.tar.xz", "relative_path"},
		{"n/a.tar.xz", "/a.tar.xz", "relative_path"},
		{"n/a.tar.xz", "http://localhost/a.tar.xz", "relative_path"},
		{"n/a.tar.xz", "%2e%2e/a.tar.xz", "relative_path"},
		{"n/a.tar.xz", "a.run", "neither"},
		{sum, "", "sha256"},
		{`"10"`, `"-1"`, "size"},
		{`"10"`, `"99999999999"`, "too large"},
		{"{", "<html>", "not a JSON object"},
	} {
		m, err := ParseManifest(CUDA, "12.4.1", []byte(strings.Replace(sample, change[0], change[1], 1)))
		if err == nil {
			_, _, err = m.Archive("cuda_nvcc", "linux-x86_64", 12)
		}
		require.ErrorIs(t, err, ErrBadManifest, change)
		assert.ErrorContains(t, err, change[2])
		assert.ErrorContains(t, err, "redistrib_12.4.1.json")
	}
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := ParseManifest(CUDA, "12.4.1", data)
		if err != nil {
			return
		}
		for _, name := range m.Names("linux-x86_64") {
			if archive, found, _ := m.Archive(name, "linux-x86_64", 12); found {
				require.Regexp(t, `^cuda/redist/[\w+~./-]+$`, archive.Path)
				require.Regexp(t, `^[\w+~./-]+$`, archive.Name+archive.Version)
				require.True(t, fs.ValidPath(archive.Path) && fs.ValidPath(archive.Place("LICENSE", 12)))
				require.True(t, archive.Size > 0 && archive.Size <= maxArchiveSize && len(archive.SHA256) == 64)
			}
		}
	})
}

func TestPlace(t *testing.T) {
	for _, c := range []struct{ product, archive, name, want string }{
		{CUDA, "cuda_nvcc", "nvvm/lib64/libnvvm.so", "nvvm/lib64/libnvvm.so"},
		{CUDA, "cuda_nvcc", "LICENSE", "licenses/cuda_nvcc/LICENSE"},
		{CUDA, "cuda_nvcc", "cuda-env.json", "share/cuda_nvcc/cuda-env.json"},
		{CUDA, "cuda_cudart", "pkg-config/cudart-12.4.pc", "lib/pkgconfig/cudart-12.4.pc"},
		{CUDA, "cuda_cudart", "lib64", ""},
		{CUDA, "cuda_cudart", "lib64/stubs/libcuda.so", "lib/stubs/libcuda.so"},
		{CUDA, "cuda_cudart", "lib/x64/cudart.lib", "lib/x64/cudart.lib"},
		{CUDA, "libcufile", "targets/x86_64-linux/include/cufile.h", "include/cufile.h"},
		{CUDA, "libcufile", "targets/x86_64-linux/lib", ""},
		{CUDA, "cccl", "include/cccl/cub/cub.cuh", "include/cccl/cub/cub.cuh"},
		{CUDA, "nvidia_driver", "lib/libcuda.so.1", "extras/nvidia_driver/lib/libcuda.so.1"},
		{CUDA, "nsight_compute", "ncu", "nsight-compute/ncu"},
		{CUDA, "nsight_systems", "nsight-systems/2023.4.4/bin/nsys", "nsight-systems/2023.4.4/bin/nsys"},
		{CUDA, "nsight_systems", "bin/nsys", ""},
		{CUDA, "visual_studio_integration", "visual_studio_integration/MSBuildExtensions/a.props", "extras/visual_studio_integration/MSBuildExtensions/a.props"},
		{"cutensor", "libcutensor", "lib/12/libcutensor.so", "lib/libcutensor.so"},
		{"cutensor", "libcutensor", "lib/11.0/libcutensor.so", ""},
		{"cutensor", "libcutensor", "lib/12/cutensor.dll", "bin/cutensor.dll"},
	} {
		assert.Equal(t, c.want, Archive{Product: c.product, Name: c.archive}.Place(c.name, 12), c.name)
	}
	assert.Equal(t, "nsight-systems/bin/nsys", Archive{Name: "nsight_systems", Version: "2025.5.2.266"}.Place("bin/nsys", 13))
}

func TestRelocatePkgConfig(t *testing.T) {
	assert.Equal(t, "cudaroot=${pcfiledir}/../..\nlibdir=${cudaroot}/lib\n",
		RelocatePkgConfig("cudaroot=/usr/local/cuda-12.4\nlibdir=${cudaroot}/targets/x86_64-linux/lib\n"))
}
