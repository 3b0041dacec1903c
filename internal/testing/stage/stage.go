// Package stage lays the files of real toolkits out as NVIDIA's installer and pip do, for tests.
// Files are hard links into the toolkits where that is possible, so a test must not write to them.
package stage

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// Installer lays a toolkit out at root as NVIDIA's Linux installer does, and returns root.
func Installer(tb testing.TB, root, version string) string {
	tb.Helper()
	conda := testenv.Conda(tb, version)
	target := targetOf(tb, conda)
	compiler(tb, conda, root, "/$(_TARGET_DIR_)")
	for link, dir := range map[string]string{"include": "include", "lib64": "lib"} {
		place(tb, filepath.Join(root, target), filepath.Join(conda, target, dir))
		require.NoError(tb, os.Symlink(filepath.Join(target, dir), filepath.Join(root, link)))
	}
	return root
}

// Wheels makes venv a Python virtual environment with NVIDIA's wheels in it, and returns their root:
// nvidia/cuda_runtime, beside the other parts, for CUDA 12, and nvidia/cu13 for CUDA 13.
func Wheels(tb testing.TB, venv, version string) string {
	tb.Helper()
	conda := testenv.Conda(tb, version)
	target := filepath.Join(conda, targetOf(tb, conda))
	split := strings.HasPrefix(version, "12")
	wheel := func(part string, below ...string) string {
		if !split {
			part = "cu13"
		}
		return filepath.Join(venv, "lib/python3.12/site-packages/nvidia", part, filepath.Join(below...))
	}
	require.NoError(tb, os.MkdirAll(filepath.Join(venv, "bin"), 0o755))
	require.NoError(tb, os.WriteFile(filepath.Join(venv, "pyvenv.cfg"), []byte("home = /usr/bin\n"), 0o644))

	for _, header := range glob(tb, target, "include/*") {
		place(tb, wheel(wheelOfHeader(filepath.Base(header)), "include"), header)
	}
	// A wheel holds each library under its soname alone.
	major, _, _ := strings.Cut(version, ".")
	for soname, part := range map[string]string{
		"libcudart.so." + major: "cuda_runtime", "libnvrtc.so." + major: "cuda_nvrtc", "libnvrtc-builtins.so." + version: "cuda_nvrtc",
	} {
		file, err := filepath.EvalSymlinks(filepath.Join(target, "lib", soname))
		require.NoError(tb, err)
		require.NoError(tb, linkOrCopy(file, wheel(part, "lib", soname)))
	}
	place(tb, wheel("cuda_runtime", "lib"), glob(tb, target, "lib/libcuda*.a")...)
	if split {
		place(tb, wheel("cuda_nvcc", "bin"), filepath.Join(conda, "bin/ptxas"))
		place(tb, wheel("cuda_nvcc", "nvvm"), filepath.Join(conda, "nvvm/libdevice"))
	} else {
		compiler(tb, conda, wheel(""), "")
	}
	return wheel("cuda_runtime")
}

func wheelOfHeader(name string) string {
	switch {
	case name == "crt":
		return "cuda_nvcc"
	case name == "nvrtc.h":
		return "cuda_nvrtc"
	case slices.Contains([]string{"cub", "cuda", "nv", "thrust", "cccl"}, name):
		return "cuda_cccl"
	}
	return "cuda_runtime"
}

// compiler places bin and nvvm from the conda environment in root, and rewrites bin/nvcc.profile for the new layout.
// Conda's profile sets TOP to the directory of the target, such as targets/x86_64-linux. The new profile sets TOP to root,
// and looks for headers and libraries in $(TOP) followed by the parameter below.
func compiler(tb testing.TB, conda, root, below string) {
	tb.Helper()
	place(tb, root, filepath.Join(conda, "bin"), filepath.Join(conda, "nvvm"))
	file := filepath.Join(root, "bin/nvcc.profile")
	profile, err := os.ReadFile(file)
	require.NoError(tb, err)
	rerooted := strings.NewReplacer(
		"$(_HERE_)/../$(_TARGET_DIR_)", "$(_HERE_)/..",
		"$(TOP)/include", "$(TOP)"+below+"/include",
		"-L$(TOP)", "-L$(TOP)"+below,
	).Replace(string(profile))
	require.NoError(tb, os.Remove(file))
	require.NoError(tb, os.WriteFile(file, []byte(rerooted), 0o644))
}

func targetOf(tb testing.TB, conda string) string {
	tb.Helper()
	return filepath.Join("targets", filepath.Base(glob(tb, conda, "targets/*-linux")[0]))
}

func glob(tb testing.TB, dir, pattern string) []string {
	tb.Helper()
	matches, err := fs.Glob(os.DirFS(dir), pattern)
	require.NoError(tb, err)
	require.NotEmpty(tb, matches, "%s in %s", pattern, dir)
	for i, match := range matches {
		matches[i] = filepath.Join(dir, match)
	}
	return matches
}

// place puts files and whole trees into dir.
func place(tb testing.TB, dir string, sources ...string) {
	tb.Helper()
	for _, source := range sources {
		require.NoError(tb, filepath.WalkDir(source, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return linkOrCopy(file, dir+strings.TrimPrefix(file, filepath.Dir(source)))
		}))
	}
}

func linkOrCopy(source, destination string) error {
	if err := os.MkdirAll(filepath.Dir(destination), 0o755); err != nil {
		return err
	}
	if target, err := os.Readlink(source); err == nil {
		return os.Symlink(target, destination)
	}
	if os.Link(source, destination) == nil {
		return nil
	}
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	return os.WriteFile(destination, content, 0o755)
}
