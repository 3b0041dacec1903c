package cli_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestDevices(t *testing.T) {
	t.Parallel()
	pocl := "OCL_ICD_VENDORS=" + testenv.File(t, "/etc/OpenCL/vendors/pocl.icd", "pocl-opencl-icd")
	term := newTerminal(t).with("LD_LIBRARY_PATH="+filepath.Dir(cudadouble.Library(t)), "CUDA_HOME="+testenv.Conda(t, "12.9"), pocl)
	const (
		cudaRow = `(?m)^cuda +0 +NVIDIA CUDA +gpu +9\.0 +4 +512 +1024 MiB +Test Double 0$`
		poclRow = `(?m)^opencl +0 +Portable Computing Language +cpu +- +\d+ +- +\d+ MiB +\S`
	)
	openCLDriver := func(onLoad string) string {
		return "OCL_ICD_VENDORS=" + testenv.SharedLibrary(t, filepath.Join(t.TempDir(), "libdriver.so"),
			"#include <stdlib.h>\n#include <unistd.h>\n__attribute__((constructor)) void start(void) {"+onLoad+"}")
	}

	t.Run("the table has both back ends", func(t *testing.T) {
		got := term.with("CUDADOUBLE_DEVICES=2").run("cuda-env", "devices")
		assert.Equal(t, transcript{got.stdout, "", 0}, got)
		for _, row := range []string{`(?m)^cuda +NVIDIA CUDA +NVIDIA +CUDA 13\.0$`, cudaRow, `(?m)^cuda +1 .* Test Double 1$`, poclRow} {
			assert.Regexp(t, row, got.stdout)
		}
	})
	t.Run("an unknown architecture has unknown cores", func(t *testing.T) {
		future := term.with("CUDADOUBLE_CAPABILITY=19.0")
		assert.Regexp(t, `19\.0 +4 +\? `, future.sh("cuda-env devices"))
		assert.Contains(t, future.sh("cuda-env devices --json"), `"cores": null`)
	})
	t.Run("JSON stays whole beside a driver that prints and exits", func(t *testing.T) {
		assert.JSONEq(t, `{
			"platforms": [{"backend": "cuda", "name": "NVIDIA CUDA", "vendor": "NVIDIA", "version": "CUDA 13.0", "devices": [{
				"index": 0, "name": "Test Double 0", "vendor": "NVIDIA", "type": "gpu", "compute_capability": "9.0",
				"compute_units": 4, "cores": 512, "memory_bytes": 1073741824}]}],
			"problems": [{"backend": "opencl",
				"message": "its driver ended the process that asked it (no licence): reinstall or remove that driver"}]
		}`, term.with(openCLDriver(`write(1, "{", 1); write(2, "no licence\n", 11); exit(0);`)).sh("cuda-env devices --json"))
		assert.Contains(t, term.sh("cuda-env devices --json"), `"problems": []`)
	})
	t.Run("a broken back end hides only itself", func(t *testing.T) {
		for setting, want := range map[string]struct{ row, warning string }{
			"CUDADOUBLE_INIT=803":    {poclRow, `warning: cuda: .*SYSTEM_DRIVER_MISMATCH`},
			"CUDADOUBLE_INIT=crash":  {poclRow, `warning: cuda: its driver ended the process .*SIGSEGV`},
			openCLDriver("abort();"): {cudaRow, `warning: opencl: its driver ended the process .*SIGABRT`},
		} {
			got := term.with(setting).run("cuda-env", "devices")
			assert.Zero(t, got.status)
			assert.Regexp(t, want.row, got.stdout)
			assert.Regexp(t, want.warning, got.stderr)
		}
		assert.Empty(t, term.with("CUDADOUBLE_INIT=803").run("cuda-env", "devices", "--quiet").stderr)
	})
	t.Run("drivers that hang are given up", func(t *testing.T) {
		got := term.with("CUDADOUBLE_INIT=hang", openCLDriver("for (;;) pause();")).run("cuda-env", "devices", "--timeout", "500ms", "--json")
		assert.Equal(t, 1, got.status)
		assert.Regexp(t, `cuda: its driver gave no answer in 500ms.*\nopencl: its driver gave no answer`, got.stderr)
		assert.Contains(t, got.stdout, `"platforms": []`)
	})
	t.Run("with none, it says why for each back end", func(t *testing.T) {
		none := term.with("CUDADOUBLE_DEVICES=0", "OCL_ICD_VENDORS="+t.TempDir())
		got := none.run("cuda-env", "devices", "--quiet")
		assert.Equal(t, transcript{"", got.stderr, 1}, got)
		assert.Regexp(t, `(?s)found no device\ncuda: .*CUDA_ERROR_NO_DEVICE.*\nopencl: .*finds no platform: install`, got.stderr)
		assert.Contains(t, none.run("cuda-env", "devices", "--json").stdout, `"devices": []`)
	})
	t.Run("wrong calls", func(t *testing.T) {
		for _, argument := range []string{"extra", "--timeout=0", "--replay=machine.txt", "--cuda=12"} {
			require.Equal(t, 2, term.run("cuda-env", "devices", argument).status, argument)
		}
	})
}
