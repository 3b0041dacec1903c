package compute_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/compute"
)

const answerKernel = "KERNEL answer(GLOBAL int *out) { out[0] = ANSWER; }\n"

// answer runs the kernel of that name, and returns what it wrote.
func (d target) answer(t *testing.T, program compute.Program) int32 {
	t.Helper()
	out, kernel := upload(t, d, []int32{-1}, compute.Normal), d.kernel(t, program, "answer")
	launch(t, kernel, items(1), out)
	require.NoError(t, kernel.Close())
	return download(t, out)[0]
}

func write(t *testing.T, directory, name, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(directory, 0o755))
	file := filepath.Join(directory, name)
	require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
	return file
}

func inFiles(t *testing.T, directory, body string) compute.Program {
	const byteOrderMark = "\ufeff" // Editors on Windows write one.
	return compute.Program{
		CUDA:   compute.Source{File: write(t, directory, "k.cu", byteOrderMark+cudaDialect+body)},
		OpenCL: compute.Source{File: write(t, directory, "k.cl", byteOrderMark+openCLDialect+body)},
	}
}

func TestKernelOptions(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		assert.EqualValues(t, 1, d.answer(t, inBoth(answerKernel, "-DANSWER")))
		assert.EqualValues(t, 42, d.answer(t, inBoth(answerKernel, "-D ANSWER=42", "")))
		assert.EqualValues(t, 7, d.answer(t, inBoth(answerKernel, `-DANSWER=(int)sizeof "a b" + TWICE(1) + 1`, "-DTWICE(x)=(2 * x)")))

		program := inBoth(answerKernel, "-DANSWER=(10+OWN)")
		program.CUDA.Options = []string{"--use_fast_math", "-DOWN=1"}
		program.OpenCL.Options = []string{"-cl-fast-relaxed-math", "-DOWN=2"}
		assert.Equal(t, map[compute.Backend]int32{compute.CUDA: 11, compute.OpenCL: 12}[d.config.Backend], d.answer(t, program))
	})
}

func TestKernelFromFiles(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		directory, elsewhere := filepath.Join(t.TempDir(), "my kernels"), t.TempDir()
		write(t, directory, "near.h", "#define NEAR 100\n")
		write(t, elsewhere, "far.h", "#define FAR 20\n")
		for _, last := range []int{1, 2} { // The cache goes by content, not by name.
			program := inFiles(t, directory, fmt.Sprintf("#include \"near.h\"\n#include \"far.h\"\n#define ANSWER NEAR + FAR + %d\n%s", last, answerKernel))
			program.Options = []string{"-I" + elsewhere}
			assert.EqualValues(t, 120+last, d.answer(t, program))
		}
	})
}

func TestKernelFollowsItsHeaders(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		for _, include := range []string{`#include "answer.h"`, "#define NAME <answer.h>\n#include NAME"} {
			directory := t.TempDir()
			program := inFiles(t, directory, include+"\n"+answerKernel)
			write(t, directory, "answer.h", "#define ANSWER 1\n")
			old := d.kernel(t, program, "answer")

			write(t, directory, "answer.h", "#error broken\n")
			_, err := d.Kernel(program, "answer")
			require.ErrorContains(t, err, "broken")

			write(t, directory, "answer.h", "#define ANSWER 2\n")
			assert.EqualValues(t, 2, d.answer(t, program), include)
			out := upload(t, d, []int32{-1}, compute.Normal)
			launch(t, old, items(1), out)
			assert.Equal(t, []int32{1}, download(t, out), "an open kernel keeps its code")
		}
	})
}

func TestKernelIsBuiltOnce(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		program, handles := inBoth(answerKernel, "-DANSWER=5"), make([]compute.Handle, 32)
		together(t, len(handles), func(id int) error {
			kernel, err := d.Kernel(program, "answer")
			handles[id] = kernel.Handle()
			return errors.Join(err, kernel.Close())
		})
		require.NotZero(t, handles[0])
		for _, handle := range handles {
			assert.Equal(t, handles[0], handle)
		}
		assert.EqualValues(t, 5, d.answer(t, program), "closing a kernel leaves the cache alone")

		program.NoCache = true
		own := d.kernel(t, program, "answer")
		assert.NotEqual(t, handles[0], own.Handle())
		require.NoError(t, own.Close())
		require.ErrorIs(t, own.Close(), compute.ErrClosed)
		_, err := own.Launch(items(1))
		require.ErrorIs(t, err, compute.ErrClosed)
	})
}

func TestKernelErrors(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		directory := t.TempDir()
		broken := inFiles(t, directory, answerKernel)
		broken.Options = []string{"-DANSWER=no_such_variable"}
		_, err := d.Kernel(broken, "answer")
		var refused *compute.BuildError
		require.ErrorAs(t, err, &refused)
		assert.Contains(t, refused.Log, "no_such_variable")
		assert.Equal(t, directory, filepath.Dir(refused.File))
		require.ErrorContains(t, err, refused.Log)

		_, err = d.Kernel(inBoth(answerKernel, "-DANSWER=1", "--no-such-option"), "answer")
		require.ErrorAs(t, err, &refused)

		for _, name := range []string{"question", "", "a\x00b", "two words"} {
			_, err = d.Kernel(inBoth(answerKernel, "-DANSWER=1"), name)
			require.ErrorIs(t, err, compute.ErrNoKernel, "%q", name)
		}
		_, err = d.Kernel(compute.Program{}, "answer")
		require.ErrorIs(t, err, compute.ErrNoKernel)
		require.ErrorContains(t, err, "Config.Backend")

		absent := compute.Source{File: filepath.Join(directory, "absent")}
		_, err = d.Kernel(compute.Program{CUDA: absent, OpenCL: absent}, "answer")
		require.ErrorIs(t, err, fs.ErrNotExist)
	})
}
