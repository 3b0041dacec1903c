package discover_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
)

const home = "env HOME=/home/user"

// wheelsAt puts wheels into a directory that is in no environment.
func wheelsAt(dir, version string) string {
	text := strings.Replace(sketch.Wheels("/x", version), "file pyvenv.cfg\ndir bin\n", "", 1)
	return strings.ReplaceAll(text, "/x/lib/python3.12/site-packages", dir)
}

func TestPlaces(t *testing.T) {
	t.Parallel()
	const (
		pyenv  = "/home/user/.pyenv"
		stored = "/home/user/.local/share/cuda-env/toolkits/"
	)
	shims := []string{
		"env PATH=" + pyenv + "/shims", "script " + pyenv + "/shims/python3", "file " + pyenv + "/version\n| 3.11.9",
		wheelsAt(pyenv+"/versions/3.11.9/lib/python3.11/site-packages", "12.4"),
		wheelsAt(pyenv+"/versions/3.12.9/lib/python3.12/site-packages", "12.8"),
		wheelsAt(pyenv+"/versions/3.12.10/lib/python3.12/site-packages", "12.9"),
	}
	inactive := []string{home, sketch.Conda("/envs/gpu", "13.0"), "file /home/user/.conda/environments.txt\n| /envs/deleted\n| /envs/gpu"}
	store := []string{home, sketch.Installer(stored+"12.4.1-nvidia-linux-amd64", "12.4"), "file cuda-env.json", sketch.Installer(stored+"13.0.2-nvidia-linux-amd64", "13.0")}
	partial := strings.Replace(sketch.Wheels("/venv", "12.8"), "file crt/host_config.h\n", "", 1) + "env VIRTUAL_ENV=/venv"
	for name, c := range map[string]struct {
		want  string
		parts []string
	}{
		"pip --target":                         {"12.9 PYTHONPATH", []string{wheelsAt("/opt/python", "12.9"), "env PYTHONPATH=src:/opt/python"}},
		"two whole sets on PYTHONPATH":         {"13.1 PYTHONPATH", []string{wheelsAt("/a", "13.0"), wheelsAt("/b", "13.1"), "env PYTHONPATH=/a:/b"}},
		"pyenv's global version":               {"12.4 pyenv", shims},
		"pyenv's variable, with a prefix":      {"12.9 pyenv", append([]string{"env PYENV_VERSION=3.12"}, shims...)},
		"pyenv's file above the directory":     {"12.8 pyenv", append([]string{"cwd /p/src", "dir /p/src", "file /p/.python-version\n| 3.12.9"}, shims...)},
		"inactive conda":                       {"13.0 environments.txt", inactive},
		"inactive conda after a usual place":   {"12.9 usual place", append([]string{cuda12}, inactive...)},
		"inactive conda after partial wheels":  {"12.8 VIRTUAL_ENV", append([]string{partial}, inactive...)},
		"inactive conda after a lone library":  {"12 LD_LIBRARY_PATH", append([]string{"binary /app/libcudart.so.12", "env LD_LIBRARY_PATH=/app"}, inactive...)},
		"store, where only one has a receipt":  {"12.4 store", store},
		"store before partial wheels":          {"12.4 store", append([]string{partial}, store...)},
		"store before another's environment":   {"12.4 store", append(inactive[1:len(inactive):len(inactive)], store...)},
		"store after a usual place":            {"12.9 usual place", append([]string{cuda12}, store...)},
		"view, by a variable":                  {"13.0 CUDA_HOME", []string{cuda12, view(), "env CUDA_HOME=/views/a"}},
		"view, by its nvcc":                    {"13.0 PATH", []string{cuda12, view(), "env PATH=/views/a/bin"}},
		"view, by the loader's variable":       {"13.0 LD_LIBRARY_PATH", []string{cuda12, view(), "env LD_LIBRARY_PATH=/views/a/lib"}},
		"a shared directory that is named":     {"12.4 CUDA_HOME", []string{cuda12, shared("rwt"), "env CUDA_HOME=/scratch"}},
		"an image made writable for everybody": {"12.4 PATH", []string{cuda12, shared("rwx"), "env PATH=/scratch/bin"}},
	} {
		in, err := find(t, "linux", "", c.parts...)
		if assert.NoError(t, err, name) {
			assert.Equal(t, c.want, in.Version.String()+" "+in.Source, name)
			assert.NotContains(t, in.Root, "/views", name)
			assert.Equal(t, in.Complete(), len(in.Warnings) == 0, "%s: %v", name, in.Warnings)
		}
	}
}

func view() string {
	const origin = "/venv" + sketch.Site + "/cu13"
	return sketch.Wheels("/venv", "13.0") + fmt.Sprintf("in /views/a\nlink cuda-env-origin -> %[1]s\nlink bin/nvcc -> %[1]s/bin/nvcc\n"+
		"link include -> %[1]s/include\nlink lib/libcudart.so -> %[1]s/lib/libcudart.so.13\n", origin)
}

func shared(mode string) string {
	return "dir(mode=" + mode + ") /scratch\ndir /scratch/me/cuda\nfile /scratch/notes\n" + sketch.Installer("/scratch", "12.4")
}

func TestTheSearchNeverClimbsIntoASharedDirectory(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ mode, setting string }{
		{"rwt", "CUDA_HOME=/scratch/me/cuda"}, {"rwx", "CUDA_HOME=/scratch/me/cuda"}, {"rwt", "CUDA_HOME=/scratch/notes"},
		{"rwt", "CUDA_HOME=/scratch/bin"}, {"rwt", "PATH=/scratch/bin"},
	} {
		in, err := find(t, "linux", "", cuda12, shared(c.mode), "env "+c.setting)
		require.NoError(t, err)
		assert.Equal(t, "/usr/local/cuda", in.Root, c)
		if strings.HasPrefix(c.setting, "CUDA_HOME") {
			assert.Contains(t, in.Warnings[0].Text, "does not climb into /scratch")
		}
	}
}

func TestOneDirectoryForEachWheel(t *testing.T) {
	t.Parallel()
	for _, dirs := range [][3]string{{"cuda_nvrtc", "cuda_runtime", "cuda_cccl"}, {"cu13", "cu13", "cu13"}} {
		major := 12
		if dirs[0] == "cu13" {
			major = 13
		}
		parts := []string{
			"env PYTHONPATH=/a/site-packages:/src:/b/site-packages:/c/site-packages",
			fmt.Sprintf("in /a/site-packages/nvidia/%s\nbinary lib/libnvrtc.so.%d\nbinary lib/libnvrtc-builtins.so.%[2]d.0", dirs[0], major),
			fmt.Sprintf("in /b/site-packages/nvidia/%s\nbinary lib/libcudart.so.%d\nfile include/cuda.h\n| #define CUDA_VERSION %[2]d000\nfile include/cuda_runtime_api.h", dirs[1], major),
			fmt.Sprintf("in /c/site-packages/nvidia/%s\nfile include/cub/version.cuh\nfile include/crt/host_config.h", dirs[2]),
		}
		result, err := discover.FindAll(discover.Query{Machine: sketch.Machine(t, "linux", parts...)})
		require.NoError(t, err)
		require.Len(t, result.Candidates, 1)
		assert.True(t, result.Chosen.Complete())
		assert.Equal(t, "/b/site-packages/nvidia/"+dirs[1], result.Chosen.Root)
		assert.True(t, sketch.Find(t, result.Chosen.Machine, result.Chosen.Machine.Environ(), result.Chosen.Root).Complete(), "its root finds it again")
	}
}

func TestAWindowsToolkitSeenFromWSL(t *testing.T) {
	t.Parallel()
	for _, files := range []string{"binary bin/nvcc.exe", "file bin/cudart64_12.dll", "file lib/x64/cudart.lib"} {
		in, err := find(t, "linux", "", cuda12, "env CUDA_HOME=/mnt/c/CUDA", "in /mnt/c/CUDA",
			"file include/cuda.h\n| #define CUDA_VERSION 12080\nfile include/cuda_runtime_api.h", files)
		require.NoError(t, err)
		assert.Equal(t, "/usr/local/cuda", in.Root)
		assert.Contains(t, in.Warnings[0].Text, "it is a toolkit for Windows")
	}
}

func TestAStrayQuoteInPATH(t *testing.T) {
	t.Parallel()
	for path, stray := range map[string]string{
		`C:\Tool\bin";D:\sdk\bin`:             `C:\Tool\bin"`,
		`"C:\a;D:\sdk\bin;"C:\b"`:             `"C:\a`,
		`C:\a";D:\sdk\bin;C:\b"`:              `C:\a"`,
		`"C:\a b";"C:\c;d";D:\sdk\bin;"C:\e"`: "",
	} {
		in, err := find(t, "windows", "", sketch.Windows(`D:\sdk`, "12.8"), "env Path="+strconv.Quote(path))
		require.NoError(t, err)
		if stray == "" {
			assert.Empty(t, in.Warnings, path)
		} else if assert.Len(t, in.Warnings, 1, path) {
			assert.Contains(t, in.Warnings[0].Text, "stray quote in "+stray+",")
		}
	}
	_, err := find(t, "linux", "", sketch.Installer("/sdk", "12.8"), `env PATH=/usr/bin:"/sdk/bin"`)
	assert.ErrorContains(t, err, `stray quote in "/sdk/bin"`)
}

func TestApptainersDriver(t *testing.T) {
	t.Parallel()
	file, err := discover.Driver(sketch.Machine(t, "linux", cuda12, "binary /.singularity.d/libs/libcuda.so.1"))
	require.NoError(t, err)
	assert.Equal(t, "/.singularity.d/libs/libcuda.so.1", file)
}

func TestOnlyDoctorsViewFollowsTheWorkingDirectory(t *testing.T) {
	t.Parallel()
	for _, entry := range []string{"", ".", "../work", "$ORIGIN", "${ORIGIN}/../work"} {
		machine := sketch.Machine(t, "linux", "cwd /work", "binary(stub) /work/libcuda.so.1", "binary /usr/lib64/libcuda.so.1", "env LD_LIBRARY_PATH=/none:"+entry)
		first := discover.DriverFiles(machine)[0]
		assert.Equal(t, []any{"/work/libcuda.so.1", entry, true, disk.ErrStub}, []any{first.Path, first.Entry, first.Conditional, first.Fault})
		file, _ := discover.NewSurvey(machine).LoaderTakes("libcuda.so.1")
		assert.Equal(t, "/usr/lib64/libcuda.so.1", file)
	}
}

func TestTheNotFoundMessageIsShortAndStartsWithTheFix(t *testing.T) {
	t.Parallel()
	parts := []string{"env CUDA_HOME=/gone"}
	for minor := range 9 {
		parts = append(parts, sketch.Installer(fmt.Sprint("/opt/cuda-12.", minor), fmt.Sprint("12.", minor)))
	}
	_, err := discover.Find(discover.Query{Machine: sketch.Machine(t, "linux", parts...), Version: "13.0", Origin: "/p/.cuda-version"})
	lines := strings.Split(err.Error(), "\n")
	assert.Equal(t, []string{"no CUDA installation of version 13.0 was found (asked for by /p/.cuda-version)", "To fix this, run: cuda-env install 13.0"}, lines[:2])
	assert.Contains(t, lines, "Ignored CUDA_HOME: /gone: does not exist")
	assert.Contains(t, lines[len(lines)-1], "LD_LIBRARY_PATH")
	assert.LessOrEqual(t, len(lines), 10)
}
