//go:build !nodlopen && (amd64 || arm64)

package dl_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/native/dl"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// planted leaves a file in the working directory when it is loaded.
const planted = `#include <stdio.h>
__attribute__((constructor)) static void start(void) { fclose(fopen("loaded", "w")); }`

func TestDiscoveryNeverLoadsFromRelativeEntries(t *testing.T) {
	files := map[string]string{"libplain.so": ".", "libtuned.so": "glibc-hwcaps/x86-64-v2", "libold.so": "tls"}
	if !testenv.InChild() {
		dir := t.TempDir()
		for name, below := range files {
			testenv.SharedLibrary(t, filepath.Join(dir, below, name), planted)
		}
		for _, path := range []string{"/absent:", ":/absent", "/absent::/missing", ".", "../" + filepath.Base(dir)} {
			testenv.RunInChild(t, "LD_LIBRARY_PATH="+path, "WORK="+dir)
		}
		return
	}
	t.Chdir(os.Getenv("WORK"))
	for name := range files {
		assert.Regexp(t, `^\..*/`+name, dl.Preview(name))
		_, err := dl.OpenUnseen(name)
		assert.ErrorContains(t, err, "relative and empty entries")
	}
	assert.NoFileExists(t, "loaded")
	_, err := dl.Open("libm.so.6")
	require.NoError(t, err)
	_, err = dl.Open("libplain.so") // A program that asks for it gets what the loader would give.
	require.NoError(t, err)
	require.NoError(t, os.Remove("loaded"))
}

// A caller that gets a file from Preview has no need to load it.
func TestPreviewSeesBuildsForProcessors(t *testing.T) {
	const tuned = "glibc-hwcaps/x86-64-v2/libtuned.so"
	if !testenv.InChild() {
		dir := t.TempDir()
		testenv.SharedLibrary(t, filepath.Join(dir, tuned), planted)
		testenv.RunInChild(t, "LD_LIBRARY_PATH="+dir)
		return
	}
	t.Chdir(t.TempDir())
	assert.Equal(t, filepath.Join(os.Getenv("LD_LIBRARY_PATH"), tuned), dl.Preview("libtuned.so"))
	assert.NoFileExists(t, "loaded")
}
