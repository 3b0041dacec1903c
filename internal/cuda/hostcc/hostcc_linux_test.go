package hostcc_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/hostcc"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func nvccOn(machine host.Machine, minor int, environ ...string) hostcc.NVCC {
	return hostcc.NVCC{Machine: host.WithEnviron(machine, environ), Version: version.Version{Major: 12, Minor: minor}, Dir: "/cuda/bin", NewestGCC: 13}
}

func TestCurrent(t *testing.T) {
	machine := sketch.Machine(t, "linux", "binary /usr/bin/gcc\nbinary /usr/bin/g++-12\nbinary /opt/gcc/gcc")
	for _, c := range []struct {
		minor   int
		setting string
		want    hostcc.Compiler
	}{
		{4, "CC=clang", hostcc.Compiler{File: "/usr/bin/gcc"}},
		{4, "NVCC_CCBIN=g++-12", hostcc.Compiler{File: "/usr/bin/gcc"}},
		{9, "NVCC_CCBIN=g++-12", hostcc.Compiler{File: "/usr/bin/g++-12", NamedBy: "NVCC_CCBIN"}},
		{4, "NVCC_PREPEND_FLAGS=-ccbin a --compiler-bindir=/opt/gcc", hostcc.Compiler{File: "/opt/gcc/gcc", NamedBy: "NVCC_PREPEND_FLAGS"}},
		{4, "NVCC_APPEND_FLAGS=-ccbin gone", hostcc.Compiler{File: "gone", NamedBy: "NVCC_APPEND_FLAGS"}},
	} {
		assert.Equal(t, c.want, nvccOn(machine, c.minor, "PATH=/usr/bin", c.setting).Current(), c.setting)
	}
}

func TestVersionsFromFiles(t *testing.T) {
	const ubuntu = "binary /usr/bin/x86_64-linux-gnu-gcc-14\nlink /usr/bin/gcc -> x86_64-linux-gnu-gcc-14\n"
	for _, c := range []struct {
		name, machine, fitting string
		tooNew                 int
	}{
		{"Ubuntu", ubuntu + "binary /usr/bin/g++-9\nbinary /usr/bin/g++-12\nbinary /usr/bin/gcc-13\nbinary /usr/bin/g++-14", "/usr/bin/g++-12", 14},
		{"ccache", ubuntu + "binary /usr/bin/ccache\nlink /first/gcc -> /usr/bin/ccache", "", 14},
		{"a gcc beside nvcc", ubuntu + "binary /usr/bin/gcc-12\nlink /cuda/bin/gcc -> /usr/bin/gcc-12", "", 0},
		{"Red Hat", "binary /usr/bin/gcc\ndir /usr/lib/gcc/x86_64-redhat-linux/14\nin /opt/rh/gcc-toolset-13/root/usr\nbinary bin/g++\ndir lib/gcc/x86_64-redhat-linux/13",
			"/opt/rh/gcc-toolset-13/root/usr/bin/g++", 14},
		{"Nix", "binary /nix/store/h-gcc-wrapper-14.2.1/bin/gcc\nlink /first/gcc -> /nix/store/h-gcc-wrapper-14.2.1/bin/gcc", "", 14},
		{"conda", "in /c\nbinary bin/x86_64-conda-linux-gnu-g++\ndir lib/gcc/x86_64-conda-linux-gnu/13.3.0\n" + ubuntu, "/c/bin/x86_64-conda-linux-gnu-g++", 14},
		{"no compiler", "dir /usr/bin", "", 0},
	} {
		nvcc := nvccOn(sketch.Machine(t, "linux", c.machine), 4, "PATH=/first:/c/bin:/usr/bin")
		assert.Equal(t, c.tooNew, nvcc.TooNew(nvcc.Current()), c.name)
		assert.Equal(t, c.fitting, nvcc.Fitting(), c.name)
	}
	nvcc := nvccOn(sketch.Machine(t, "linux", ubuntu), 4, "PATH=/usr/bin", "NVCC_APPEND_FLAGS=-allow-unsupported-compiler")
	assert.Zero(t, nvcc.TooNew(nvcc.Current()))
}

func TestACompilerIsRunOnlyIfTheFilesDoNotTell(t *testing.T) {
	prefix := t.TempDir()
	gcc := filepath.Join(prefix, "bin/gcc")
	require.NoError(t, os.Mkdir(filepath.Dir(gcc), 0o755))
	require.NoError(t, os.MkdirAll(filepath.Join(prefix, "lib/gcc/x86_64-linux-gnu/11"), 0o755))
	require.NoError(t, os.MkdirAll(filepath.Join(prefix, "lib/gcc/x86_64-linux-gnu/13"), 0o755))
	starts := 0
	nvcc := nvccOn(host.Real(), 4, "PATH="+filepath.Dir(gcc))
	nvcc.Machine = countingStarts{nvcc.Machine, &starts}

	program, err := os.ReadFile("/bin/true")
	require.NoError(t, err)
	testenv.WriteFile(t, gcc, string(program), 0o755)
	assert.Zero(t, nvcc.TooNew(nvcc.Current()))
	assert.Zero(t, starts)

	testenv.WriteFile(t, gcc, "#!/bin/sh\necho 15.1.0\n", 0o755)
	assert.Equal(t, 15, nvcc.TooNew(nvcc.Current()))
	assert.Equal(t, 1, starts)
}

// countingStarts relies on only a child process needing the whole environment.
type countingStarts struct {
	hostcc.Machine
	starts *int
}

func (m countingStarts) Environ() []string {
	*m.starts++
	return m.Machine.Environ()
}

func TestACompilerWithASpaceInItsPathGetsItsBareName(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my tools")
	require.NoError(t, os.Mkdir(dir, 0o755))
	compiler := filepath.Join(dir, "g++-13")
	require.NoError(t, os.WriteFile(compiler, nil, 0o755))

	value, needsPath := nvccOn(host.Real(), 4, "PATH="+dir).Spelling(compiler)
	assert.False(t, needsPath)
	assert.Equal(t, compiler, nvccOn(host.Real(), 4, "PATH="+dir, "NVCC_APPEND_FLAGS=-ccbin "+value).Current().File)

	_, needsPath = nvccOn(host.Real(), 4, "PATH=/usr/bin").Spelling(compiler)
	assert.True(t, needsPath)
}

func TestTheLimitsAgreeWithTheRealHeaders(t *testing.T) {
	for _, release := range []string{"12.4", "12.9", "13.0"} {
		header, err := os.ReadFile(testenv.Conda(t, release) + "/targets/x86_64-linux/include/crt/host_config.h")
		require.NoError(t, err)
		var limits []int
		for line := range strings.Lines(string(header)) {
			for _, parse := range []func(string) (int, bool){hostcc.ParseLimit, hostcc.ParseMSVCLimit} {
				if limit, ok := parse(line); ok {
					limits = append(limits, limit)
				}
			}
		}
		cuda, _ := version.Parse(release)
		assert.Equal(t, []int{hostcc.NewestGCC(cuda), 1950}, limits, release)
	}
}
