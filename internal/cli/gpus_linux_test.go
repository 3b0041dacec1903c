package cli_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestForGPUAndArch(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).with("LD_LIBRARY_PATH="+filepath.Dir(cudadouble.Library(t)),
		"CUDA_BIN_PATH="+testenv.Conda(t, "13.0"), "CUDA_HOME="+testenv.Conda(t, "12.4"), "CUDA_PATH="+testenv.Conda(t, "12.9"))
	for _, c := range []struct{ driver, gpu, asked, chosen, arch string }{
		{"13000", "9.0", "", "13.0", "compute_90,code=sm_90"},
		{"12040", "9.0", "", "12.4", "compute_90,code=sm_90"},
		{"13000", "6.1", "", "12.4", "compute_61,code=sm_61"},
		{"12080", "12.0", "", "12.9", "compute_120,code=sm_120"},
		{"13000", "8.8", "12.4", "12.4", "compute_87,code=compute_87"}, // A Jetson's cubin, sm_87, would not run there.
		{"12080", "12.0", "12.4", "12.4", "compute_90,code=compute_90"},
	} {
		machine := term.with("CUDADOUBLE_VERSION="+c.driver, "CUDADOUBLE_CAPABILITY="+c.gpu, "CUDADOUBLE_DEVICES=2")
		assert.Contains(t, machine.run("cuda-env", "info", "--for-gpu", "--cuda="+c.asked).stdout, "version     "+c.chosen, c)
		assert.Equal(t, "-gencode=arch="+c.arch+"\n", machine.run("cuda-env", "flags", "arch", "--for-gpu", "--cuda="+c.asked).stdout, c)
	}
	term.write("k.cu", "__global__ void k() {}\n", 0o644)
	term.sh(`"$CUDA_BIN_PATH/bin/nvcc" $(cuda-env flags arch) -cubin k.cu`)

	for setting, want := range map[string]string{
		"CUDADOUBLE_VERSION=11080": "the driver supports only CUDA 11.8",
		"CUDADOUBLE_INIT=crash":    "cuda-env doctor",
		"CUDA_VISIBLE_DEVICES=":    "CUDA_ERROR_NO_DEVICE",
	} {
		got := term.with(setting).run("cuda-env", "info", "--for-gpu", "--cuda", ">=12")
		assert.Equal(t, 1, got.status)
		assert.Contains(t, got.stderr, want)
	}
}

func TestABadDriverStopsNeitherDoctorNorUnset(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).with("LD_LIBRARY_PATH="+filepath.Dir(cudadouble.Library(t)), "CUDA_HOME="+testenv.Conda(t, "13.0"))
	term.with("CUDADOUBLE_INIT=hang").expect("cuda-env doctor --for-gpu --timeout 1s", 1, "the driver hangs: it gave no answer in 1s")
	term.with("CUDADOUBLE_VERSION=12040").expect("cuda-env doctor --for-gpu --cuda 13", 1, "failure  toolkit-driver")
	term.with("CUDADOUBLE_INIT=crash").expect("cuda-env env --unset --for-gpu", 0, "unset CUDA_ENV_UNDO;")
}

func TestDoctorColoursOnlyATerminal(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).with("TERM=xterm")
	onTerminal := []string{"-qc", "cuda-env doctor --no-gpu", "/dev/null"}
	assert.Contains(t, term.run("script", onTerminal...).stdout, "\x1b[")
	for _, got := range []transcript{term.with("NO_COLOR=1").run("script", onTerminal...), term.run("cuda-env", "doctor", "--no-gpu")} {
		assert.Contains(t, got.stdout, "skipped")
		assert.NotContains(t, got.stdout, "\x1b[")
	}
}

func TestAFailurePrintsNoShellCodeOnATerminal(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	typed := term.run("script", "-qc", "cuda-env frob", "/dev/null").stdout
	assert.Contains(t, typed, `unknown command "frob"`)
	assert.NotContains(t, typed, "false")
	assert.NotZero(t, term.run("sh", "-c", `eval "$(cuda-env frob)"`).status)
}
