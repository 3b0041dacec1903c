package install

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/store"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// fakeConda answers in conda's formats. It writes one file for each package, and fails halfway if $FAIL is set.
const fakeConda = `#!/bin/sh
case "$*" in *"--override-channels --channel conda-forge") ;; *) exit 9 ;; esac
case "$*" in
search*) echo '{"cuda-cudart": [{"version": "12.4.127"}, {"version": "12.10.1"}, {"version": "12.4.99"}]}' ;;
*--dry-run*) echo '{"actions": {"LINK": [{"name": "a"}], "FETCH": [{"name": "a", "size": 7, "url": "with a token"}]}}' ;;
*) for word; do case $word in cuda-*|lib*) : >"$4/$word" ;; esac; done
   [ -z "$FAIL" ] || { echo '{"message": "no space left"}'; exit 1; } ;;
esac
`

func TestConda(t *testing.T) {
	f, bin := newFixture(t), t.TempDir()
	f.Site = nil // There is no fallback to the other source.
	t.Setenv("PATH", bin)
	install := func(version string, components ...string) (Plan, error) {
		r := request(version, components...)
		r.Source = store.CondaForge
		return f.Install(t.Context(), r)
	}
	_, err := install("12")
	require.ErrorContains(t, err, "micromamba, mamba or conda must be on PATH")
	testenv.WriteFile(t, filepath.Join(bin, "conda"), fakeConda, 0o755)
	_, err = install("11.8")
	require.ErrorContains(t, err, "start at CUDA 12.0")

	fails := func(components ...string) {
		before := f.visible()
		t.Setenv("FAIL", "1")
		_, err = install("12", components...)
		t.Setenv("FAIL", "")
		require.ErrorContains(t, err, "no space left")
		assert.Equal(t, before, f.visible())
		f.requireNoLeftovers()
	}
	fails()
	plan, err := install("12")
	require.NoError(t, err)
	assert.Equal(t, []Download{{Name: "a", Size: 7}}, plan.Downloads)
	assert.Contains(t, f.visible(), "cuda-version=12.10")
	assert.Contains(t, f.visible(), "cuda-nvcc-impl")
	testenv.WriteFile(t, plan.Toolkit.Dir+"/mine", "mine", 0o755)
	fails("cublas")
	_, err = install("12", "cublas")
	require.NoError(t, err)

	require.NoError(t, os.Remove(plan.Toolkit.Dir+"/libcublas"))
	_, err = install("12")
	require.NoError(t, err)
	assert.Contains(t, f.visible(), "libcublas", "a lost file is restored")

	t.Setenv("PATH", "")
	assert.Empty(t, f.install("12", "cublas").Downloads, "with no source named, an installed toolkit of either counts")
	f.Site = fixtureAt(t, f.address).Site
	_, err = f.Plan(t.Context(), request("12.10.1"))
	require.ErrorIs(t, err, ErrUnavailable, "but not for an exact release")
	_, kept, err := f.Uninstall(t.Context(), "12", store.CondaForge)
	require.NoError(t, err)
	assert.Equal(t, []string{"mine"}, kept)
}
