package cli_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// The program prints where its cudart and its cuFFT came from.
func TestAProgramStartsAfterTheExportsForItsFile(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	library := func(dir, soname, function, origin string) string {
		source := `const char *` + function + `(void) { return "` + origin + `"; }`
		return testenv.SharedLibrary(t, term.dir+"/"+dir+"/"+soname, source, "-nostdlib", "-Wl,-soname,"+soname)
	}
	const site = "venv/lib/python3.12/site-packages/nvidia"
	cudart := library("cuda/lib64", "libcudart.so.12", "cudart", "toolkit")
	cufft := library("cuda/lib64", "libcufft.so.11", "cufft", "toolkit")
	library(site+"/cuda_runtime/lib", "libcudart.so.12", "cudart", "wheel")
	library("dist/lib", "libcudart.so.12", "cudart", "carried")
	term.write("venv/pyvenv.cfg", "", 0o644)
	compile := exec.Command(testenv.Program(t, "gcc"), "-o", term.dir+"/app", "-x", "c", "-", "-x", "none", cudart, cufft,
		"-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib")
	compile.Stdin = strings.NewReader(`int printf(const char *, ...); const char *cudart(void), *cufft(void);
		int main(void) { printf("%s %s\n", cudart(), cufft()); }`)
	testenv.Run(t, compile)
	term = term.with("CUDA_HOME="+term.dir+"/cuda", "VIRTUAL_ENV="+term.dir+"/venv")

	run := func(program string) string {
		return term.sh(`exec 2>&1; before=$(env | sort); f=` + program + `
			cuda-env exec -q --for-file $f -- $f
			eval "$(cuda-env -q --for-file $f)"; once=$(env | sort); $f
			eval "$(cuda-env -q --for-file $f)"; test "$once" = "$(env | sort)" || echo the second run differs
			eval "$(cuda-env --unset)"; test "$before" = "$(env | sort)" || echo it is not undone`)
	}
	assert.Equal(t, strings.Repeat("wheel toolkit\n", 2), run("./app"), "Python keeps its own cudart")
	term.sh("cp app dist")
	assert.Equal(t, strings.Repeat("carried toolkit\n", 2), run("dist/app"))

	// Now the directory carries everything, but the program finds cuFFT only through LD_LIBRARY_PATH.
	term.sh("mkdir dist/other && mv " + cufft + " dist/other && rm -r cuda venv")
	assert.Equal(t, "carried toolkit\n", term.sh(`eval "$(cuda-env -q --cuda 12.99 --for-file dist)" && dist/app`))
	inCI := term.sh(`GITHUB_ENV=env GITHUB_PATH=path cuda-env ci --provider github --install --cuda 12.99 --for-file dist &&
		env $(cat env) dist/app`)
	assert.Equal(t, "No toolkit is needed for the later steps.\ncarried toolkit\n", inCI)
}
