package resolve_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/lockfile"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
)

const lockedDir = "/store/toolkits/12.4.1-nvidia-linux-amd64"

func fileWith(name, text string) string {
	return "file " + name + "\n| " + strings.ReplaceAll(strings.TrimSpace(strings.ReplaceAll(text, "\n\n", "\n")), "\n", "\n| ") + "\n"
}

// lockedProject returns a project in /src that locks CUDA 12.4.1, and the lines that put its toolkit into the store.
// CUDA_HOME names another toolkit of the same release.
func lockedProject() (project, installed string) {
	var parts []store.Part
	var receipt string
	for i, name := range []string{"cuda_cccl", "cuda_cudart", "cuda_nvcc", "cuda_nvrtc"} {
		sum := fmt.Sprintf("%064d", i)
		parts = append(parts, store.Part{Name: name, Version: "12.4.127", Size: 1, SHA256: sum, Path: "cuda/redist/" + name + ".tar.xz"})
		receipt += `"` + sum + "\",\n"
	}
	lock := lockfile.Lock{
		Source: store.NVIDIA, Release: "12.4.1", Require: []string{"nvcc", "nvrtc-dev"},
		Sections: []lockfile.Section{{Platform: store.Platform{OS: "linux", Arch: "amd64"}, Parts: parts}},
	}
	project = "cwd /src\nenv CUDA_ENV_HOME=/store\nenv CUDA_HOME=/cuda\n" + sketch.Installer("/cuda", "12.4") + fileWith("/src/cuda-env.lock", lock.Text())
	return project, sketch.Installer(lockedDir, "12.4") + fileWith(lockedDir+"/"+store.ReceiptFile, receipt)
}

func TestALockChoosesOnlyItsToolkit(t *testing.T) {
	t.Parallel()
	project, installed := lockedProject()
	pin := fileWith("/src/.cuda-version", "12")
	otherBytes := sketch.Installer(lockedDir, "12.4") + fileWith(lockedDir+"/"+store.ReceiptFile, "{}")
	here := resolve.Options{PinDir: "."}
	for name, c := range map[string]struct {
		machine string
		options resolve.Options
		want    string // The root, or a part of the error.
	}{
		"installed":          {pin + installed, here, lockedDir},
		"not installed":      {pin, here, "(asked for by /src/cuda-env.lock, which locks CUDA 12.4.1)\nTo fix this, run: cuda-env install\n"},
		"other bytes":        {pin + otherBytes, here, "To fix this, run: cuda-env install\n"},
		"--cuda":             {pin + installed, resolve.Options{PinDir: ".", Version: "12"}, "/cuda"},
		"--root":             {pin + installed, resolve.Options{PinDir: ".", Root: "/cuda"}, "/cuda"},
		"--no-pin":           {pin + installed, resolve.Options{}, "/cuda"},
		"more than it has":   {pin + installed, resolve.Options{PinDir: ".", Require: []component.Name{"cufft"}}, "it has no cufft. Add that"},
		"a newer pin":        {fileWith("/src/.cuda-version", "13") + installed, here, "run: cuda-env lock"},
		"a larger pin":       {fileWith("/src/.cuda-version", "12\nrequire: cufft") + installed, here, "run: cuda-env lock"},
		"--cuda, and stale":  {fileWith("/src/.cuda-version", "13"), resolve.Options{PinDir: ".", Version: "12"}, "/cuda"},
		"another framework":  {pin + installed + "env VIRTUAL_ENV=/venv\n" + torch("'13.0'"), resolve.Options{PinDir: ".", ForPython: true}, "add --no-pin"},
		"the same framework": {pin + installed + "env VIRTUAL_ENV=/venv\n" + torch("'12.9'"), resolve.Options{PinDir: ".", ForPython: true}, lockedDir},
	} {
		c.options.Machine = sketch.Machine(t, "linux", project, c.machine)
		var in *discover.Installation
		request, err := resolve.Resolve(c.options)
		if err == nil {
			in, err = request.Find()
		}
		if !strings.HasPrefix(c.want, "/") {
			assert.ErrorContains(t, err, c.want, name)
		} else if assert.NoError(t, err, name) {
			assert.Equal(t, c.want, in.Root, name)
		}
	}
}

func TestALibrarysLockErrorsAdviseNoCommand(t *testing.T) {
	t.Parallel()
	project, _ := lockedProject()
	pin := fileWith("/src/.cuda-version", "12")
	for13 := &resolve.File{Path: "app", CUDA: needs.CUDA{
		Majors: needs.Majors{13}, OS: "linux", Arch: "amd64", Libraries: []needs.Library{{Name: "libcudart.so.13", Component: "cudart"}},
	}}
	for want, c := range map[string]struct {
		machine string
		file    *resolve.File
	}{
		"does not satisfy the pin": {machine: project + fileWith("/src/.cuda-version", "13")},
		"cuda-env.lock:2":          {machine: pin + fileWith("/src/cuda-env.lock", "format 1\n<<<<<<< HEAD")},
		"format 99":                {machine: pin + fileWith("/src/cuda-env.lock", "format 99")},
		"built for CUDA 13":        {machine: project + pin, file: for13},
	} {
		_, err := resolve.Resolve(resolve.Options{Machine: sketch.Machine(t, "linux", c.machine), PinDir: "/src", File: c.file, InLibrary: true})
		require.ErrorContains(t, err, want)
		assert.NotRegexp(t, `cuda-env( |$)|--[a-z]`, err.Error())
	}
}

func TestAFixKeepsTheLockIfItCan(t *testing.T) {
	t.Parallel()
	project, installed := lockedProject()
	fixFor := func(machine string, need resolve.Need) resolve.Fix {
		options := resolve.Options{PinDir: ".", Machine: sketch.Machine(t, "linux", project, fileWith("/src/.cuda-version", "12"), machine)}
		request, err := resolve.Resolve(options)
		require.NoError(t, err)
		need.Instead, _ = request.Find()
		return request.Fix(need)
	}
	fix := fixFor("", resolve.Need{})
	assert.Equal(t, `cuda-env install && eval "$(cuda-env)"`, fix.Command())
	assert.Empty(t, fix.Overrides)

	fix = fixFor(installed, resolve.Need{Hardware: hardware("13.0", blackwell)})
	assert.Equal(t, `cuda-env install 12.9 && eval "$(cuda-env --cuda 12.9)"`, fix.Command())
	assert.Equal(t, "/src/cuda-env.lock locks CUDA 12.4.1", fix.Overrides)
}
