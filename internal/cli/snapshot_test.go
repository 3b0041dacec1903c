package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// replayed returns a command's exit status and all that it prints on the machine in a file.
func replayed(file, command string) (status int, output string) {
	var text strings.Builder
	status = run(append(strings.Fields(command), "--replay", file), &text, &text)
	return status, text.String()
}

func writeMachine(t *testing.T, text string) string {
	file := filepath.Join(t.TempDir(), "machine.txt")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
	return file
}

// recordAgain treats a file's machine as the real one. It returns its snapshot, once that has given the same answers.
func recordAgain(t *testing.T, file string, commands ...string) string {
	status, snapshot := replayed(file, "snapshot")
	require.Zero(t, status, snapshot)
	again := writeMachine(t, snapshot)
	for _, command := range commands {
		wantStatus, want := replayed(file, command)
		status, got := replayed(again, command)
		assert.Equal(t, want, got, command)
		assert.Equal(t, wantStatus, status, command)
	}
	return snapshot
}

func TestSnapshotsGiveTheMachinesAnswers(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(filepath.Join(testenv.ModuleRoot(), "testdata", "fakefs", "*.txt"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	home := regexp.MustCompile(`(?m)^\s*env (HOME|USERPROFILE)=(.*)`)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		if match := home.FindSubmatch(text); match != nil && string(match[2]) != "/home/user" && string(match[2]) != `C:\Users\user` {
			continue // The snapshot would rename its paths.
		}
		if strings.Contains(string(text), "nvcc -") {
			continue // The snapshot would leave out the options in CUDACXX.
		}
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			recordAgain(t, file, "info --json", "list --json", "explain", "env", "env --cuda 12", "env --cuda 13 --ld-path always",
				"env --for-python", "doctor --json", "doctor --no-gpu --require cublas", "flags cgo cuda nvrtc", "flags cmake",
				"info --require nvcc,nccl", "which cudnn", "which libcuda")
		})
	}
}

// twoToolkits is a machine whose default is CUDA 12.9, with 12.4 beside it.
func twoToolkits(t *testing.T, more string) string {
	text := "cudaenv snapshot 1\nos linux\narch amd64\nlink /usr/local/cuda -> cuda-12.9\n"
	for version, number := range map[string]string{"12.4": "12040", "12.9": "12090"} {
		text += "in /usr/local/cuda-" + version + "\nfile include/cuda.h\n| #define CUDA_VERSION " + number + `
			file include/cuda_runtime_api.h
			file include/crt/host_config.h
			file include/cub/version.cuh
			binary lib64/libcudart.so.12
			binary lib64/libnvrtc.so.12
			binary lib64/libnvrtc-builtins.so.` + version + "\n"
	}
	return writeMachine(t, text+more+"\nend\n")
}

func TestSnapshotKeepsAGeneralLibraryDirectory(t *testing.T) {
	t.Parallel()
	file := twoToolkits(t, `env LD_LIBRARY_PATH=/app/lib
		binary /app/lib/libcudart.so.11.0
		binary /app/lib/libssl.so.3`)
	_, exports := replayed(file, "env --cuda 12.9")
	require.Contains(t, exports, ":/app/lib")
	recordAgain(t, file, "env --cuda 12.9")
}

func TestSnapshotRecordsThePinFile(t *testing.T) {
	t.Parallel()
	project := "cwd /src/app/cmd\ndir /src/app/cmd\n"
	pinned := twoToolkits(t, project+"file /src/app/.cuda-version\n| # secret\n| 12.4 # secret\n| require: nvrtc")
	_, info := replayed(pinned, "info")
	require.Contains(t, info, "cuda-12.4")
	assert.NotContains(t, recordAgain(t, pinned, "info", "explain", "env", "info --no-pin"), "secret")

	malformed := twoToolkits(t, project+"file /src/app/.cuda-version\n| # A comment.\n| 12.4\n| colour: red")
	_, problem := replayed(malformed, "info")
	require.Contains(t, problem, ".cuda-version:3")
	recordAgain(t, malformed, "info", "info --no-pin")

	assert.NotContains(t, recordAgain(t, twoToolkits(t, project), "info"), "/src", "without a pin, the working directory is left out")
}

func TestSnapshotRecordsThePythonFramework(t *testing.T) {
	t.Parallel()
	file := twoToolkits(t, `env VIRTUAL_ENV=/venv
		file /venv/pyvenv.cfg
		file /venv/lib/python3.12/site-packages/torch/version.py
		| __version__ = '2.6.0+cu124'
		| cuda: Optional[str] = '12.4'
		| git_version = 'secret'`)
	status, info := replayed(file, "info --for-python")
	require.Zero(t, status, info)
	assert.NotContains(t, recordAgain(t, file, "info --for-python", "env --for-python", "doctor"), "secret")
}

func TestSnapshotKeepsOnlyTheOptionsThatMatter(t *testing.T) {
	t.Parallel()
	file := twoToolkits(t, `env CUDACXX=/usr/local/cuda-12.4/bin/nvcc -DKEY=secret -ccbin g++-12
		env CXX=TOKEN=secret ccache g++ @secret.txt
		env CFLAGS=-DKEY='a secret' -I/usr/local/cuda-12.4/include -D secret
		env LDFLAGS=-lsecret -Wl,-rpath,/usr/local/cuda-12.4/lib64 -Wl,--defsym,secret=1
		env CGO_CFLAGS=-Dsecret
		env NVCC_PREPEND_FLAGS=-Xcompiler -Dsecret
		env CUDA_ENV_MIRROR=https://me:secret@mirror.example/secret?secret
		env KUBERNETES_SERVICE_HOST=secret.example
		env API_KEY=secret
		binary /usr/local/cuda-12.4/bin/nvcc`)
	snapshot := recordAgain(t, file, "list -q")
	assert.NotContains(t, snapshot, "secret")
	assert.Contains(t, snapshot, "env CFLAGS=-I/usr/local/cuda-12.4/include\n")
	assert.Contains(t, snapshot, "env LDFLAGS=-Wl,-rpath,/usr/local/cuda-12.4/lib64\n")
	assert.Contains(t, snapshot, "env CUDACXX=/usr/local/cuda-12.4/bin/nvcc -ccbin g++-12\n")
}

func TestSnapshotRecordsAnAddOnAndItsCUDAVersion(t *testing.T) {
	t.Parallel()
	file := twoToolkits(t, `env NCCL_HOME=/nccl
		binary /nccl/lib/libnccl.so.2
		| NCCL version 2.27.5+cuda13.0 secret
		binary /usr/lib/x86_64-linux-gnu/libcudnn.so.9
		binary /usr/lib/x86_64-linux-gnu/libcudnn_engines_precompiled.so.9
		| libcublasLt.so.12
		file /usr/include/cudnn.h`)
	status, _ := replayed(file, "info --require nccl")
	require.Equal(t, 1, status, "it is for CUDA 13")
	snapshot := recordAgain(t, file, "info --require nccl", "info --json --require cudnn-dev", "env --require cudnn", "which cudnn.h", "list")
	assert.Contains(t, snapshot, "| libcublasLt.so.12\n")
	assert.NotContains(t, snapshot, "secret")
}
