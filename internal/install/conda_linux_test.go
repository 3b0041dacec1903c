package install

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// fakeConda answers in conda's formats. Each package has one header, which holds the prefix, and depends on libgcc.
// $BUILD is the newest build. If $FAIL is set, an installation fails halfway.
const fakeConda = `#!/bin/sh
case "$*" in *"--override-channels --channel conda-forge") ;; *) exit 9 ;; esac
[ "$1" = search ] && { echo '{"cuda-cudart": [{"version": "12.4.127"}, {"version": "12.10.1"}, {"version": "12.4.99"}]}'; exit; }
all="$*" prefix=$4 list=
case $all in *--dry-run*libgcc=*) ;; *--dry-run*) set -- "$@" libgcc ;; *) /bin/mkdir -p "$prefix/conda-meta" "$prefix/include" ;; esac
for word; do
  case $word in cuda-version=*=*) ;; cuda-version=*) word=$word=0 ;; cuda-*|lib*|cudnn*|gxx*|sysroot*) ;; *) continue ;; esac
  case $word in *=*=*) ;; *=*) word=${word%.\*}=${BUILD:-1} ;; *) word=$word=9=${BUILD:-1} ;; esac
  name=${word%%=*} build=${word##*=} version=${word#*=}; version=${version%=*}
  case $list in *"\"$name\""*) continue ;; esac
  record="\"name\": \"$name\", \"version\": \"$version\", \"size\": 7, \"sha256\": \"$(printf %064d "$build")\", \"depends\": [\"libgcc >=9\"]"
  list="$list${list:+,}{$record, \"build\": \"$build\"}"
  case $all in *--dry-run*) continue ;; esac
  echo "$prefix" >"$prefix/include/$name.h"
  echo "{$record, \"run\": $$, \"files\": [\"include/$name.h\"]}" >"$prefix/conda-meta/$name-$version-$build.json"
  [ -z "$FAIL" ] || { echo '{"message": "no space left for https://me:secret@host/t/secret/a?secret"}'; exit 1; }
done
echo "{\"actions\": {\"LINK\": [$list]}}"
`

// useFakeConda leaves no other program on PATH, so its test cannot run in parallel.
func useFakeConda(t *testing.T) {
	bin := t.TempDir()
	testenv.WriteFile(t, filepath.Join(bin, "conda"), fakeConda, 0o755)
	t.Setenv("PATH", bin)
}

func fromConda(version string, components ...string) resolve.Order {
	order := request(version, components...)
	order.Source = store.CondaForge
	return order
}

func (f *fixture) installFromConda(version string, components ...string) Plan {
	f.t.Helper()
	plan, err := f.Install(f.t.Context(), fromConda(version, components...))
	require.NoError(f.t, err)
	return plan
}

func TestConda(t *testing.T) {
	f := newFixture(t)
	site := f.site
	f.site = nil // There is no fallback to the other source.
	t.Setenv("PATH", "")
	_, err := f.Install(t.Context(), fromConda("12"))
	require.ErrorContains(t, err, "micromamba, mamba or conda must be on PATH")
	useFakeConda(t)
	_, err = f.Install(t.Context(), fromConda("11.8"))
	require.ErrorContains(t, err, "start at CUDA 12.0")

	fails := func(components ...string) {
		before := f.visible()
		t.Setenv("FAIL", "1")
		_, err = f.Install(t.Context(), fromConda("12", components...))
		t.Setenv("FAIL", "")
		require.ErrorContains(t, err, "no space left")
		assert.NotContains(t, err.Error(), "secret")
		assert.Equal(t, before, f.visible())
		f.requireNoLeftovers()
	}
	fails()
	plan := f.installFromConda("12")
	dir := plan.Toolkit.Dir
	assert.Contains(t, plan.Downloads, Download{Name: "libgcc", Version: "9", Size: 7, SHA256: fmt.Sprintf("%064d", 1)})
	assert.Contains(t, f.visible(), "conda-meta/cuda-version-12.10-0.json")
	assert.Contains(t, f.visible(), "include/cuda-nvrtc-dev.h")
	assert.Equal(t, dir+"\n", f.visible()["include/cuda-nvcc-impl.h"], "files name the toolkit, not the place where they were unpacked")
	testenv.WriteFile(t, dir+"/mine", "mine", 0o755)
	fails("cublas")
	t.Setenv("BUILD", "2")
	assert.Equal(t, []string{"libcublas"}, names(f.installFromConda("12", "cublas")), "installed packages are not upgraded")

	require.NoError(t, os.Remove(dir+"/include/libcublas.h"))
	assert.Equal(t, []string{"libcublas"}, names(f.install("12")), "a lost file comes from the toolkit's own source")
	assert.Contains(t, f.visible(), "include/libcublas.h")

	require.NoError(t, os.Truncate(dir+"/"+store.ReceiptFile, 0))
	plan = f.install("12")
	assert.Contains(t, names(plan), "libcublas")
	assert.Empty(t, plan.Changed)

	t.Setenv("PATH", "")
	assert.Empty(t, f.install("12", "cublas").Downloads, "with no source named, an installed toolkit of either counts")
	f.site = site
	_, err = f.Plan(t.Context(), request("12.10.1"))
	require.ErrorIs(t, err, ErrUnavailable, "but not for an exact release")
	assert.Equal(t, []string{"mine"}, f.uninstall("12").Kept)
}

func TestCondaPackagesOfTheUserStay(t *testing.T) {
	useFakeConda(t)
	f := newFixture(t)
	dir := f.installFromConda("12.4").Toolkit.Dir
	require.NoError(t, os.Remove(dir+"/conda-meta/libgcc-9-1.json"))
	theirs := map[string]string{
		"conda-meta/zlib-1.3-0.json": "{}", "include/zlib.h": "added", "conda-meta/history": "conda install zlib",
		"conda-meta/libgcc-10-0.json": "{}", "include/libgcc.h": "upgraded",
	}
	for name, content := range theirs {
		testenv.WriteFile(t, filepath.Join(dir, name), content, 0o644)
	}
	require.NoError(t, os.Remove(dir+"/include/cuda-cudart.h"))
	assert.Equal(t, []string{"cuda-cudart", "libcublas"}, names(f.installFromConda("12.4", "cublas")))
	f.Reinstall = true
	f.installFromConda("12.4")
	f.uninstall("12.4")
	assert.Equal(t, theirs, contents(t, dir))
}

func TestFindInFile(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	for at := int64(64<<10 - 5); at <= 64<<10; at++ { // Around the end of the first piece that is read.
		testenv.WriteFile(t, file, "text"+strings.Repeat(".", int(at)-4)+"texttext", 0o644)
		offsets, err := findInFile(file, []byte("text"))
		require.NoError(t, err)
		assert.Equal(t, []int64{0, at, at + 4}, offsets)
	}
}
