package compute_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/compute"
	"github.com/cudaenv/cudaenv/internal/jitcache"
)

func TestKernelCacheOnDisk(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		t.Setenv(jitcache.DirVariable, t.TempDir())
		entries := func() []string {
			files, err := filepath.Glob(filepath.Join(jitcache.Default().Dir, "*.kernel"))
			require.NoError(t, err)
			return files
		}
		directory, long := t.TempDir(), time.Now().Add(-48*time.Hour)
		program := inFiles(t, directory, "#include \"answer.h\"\n"+answerKernel)
		for _, answer := range []int32{1, 2} {
			header := write(t, directory, "answer.h", fmt.Sprintln("#define ANSWER", answer))
			require.NoError(t, os.Chtimes(header, long, long))
			assert.Equal(t, answer, open(t, d.config).answer(t, program))
			require.Len(t, entries(), int(answer))
		}

		// A hit touches the entry, where a miss would replace it.
		before := map[string]os.FileInfo{}
		for _, file := range entries() {
			require.NoError(t, os.Chtimes(file, long, long))
			before[file], _ = os.Stat(file)
		}
		again, hits := open(t, d.config), 0
		assert.EqualValues(t, 2, again.answer(t, program))
		for file, old := range before {
			if now, err := os.Stat(file); err == nil && os.SameFile(old, now) && now.ModTime().After(old.ModTime()) {
				hits++
			}
		}
		assert.Equal(t, 1, hits)
		_, err := again.kernel(t, program, "answer").Launch(items(1), int32(0))
		require.ErrorIs(t, err, compute.ErrArgument, "the parameters are still known")
		_, err = again.Kernel(program, "question")
		require.ErrorIs(t, err, compute.ErrNoKernel)

		for _, file := range entries() {
			require.NoError(t, os.Truncate(file, 100))
		}
		assert.EqualValues(t, 2, open(t, d.config).answer(t, program))

		require.NoError(t, jitcache.Default().Clear())
		program.NoCache = true
		assert.EqualValues(t, 2, d.answer(t, program))
		assert.Empty(t, entries())
	})
}
