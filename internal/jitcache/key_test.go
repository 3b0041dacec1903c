package jitcache

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// write gives every file the same time, so that only content can tell two apart.
func write(t *testing.T, name, text string) {
	t.Helper()
	testenv.WriteFile(t, name, text, 0o644)
	require.NoError(t, os.Chtimes(name, time.Unix(1e9, 0), time.Unix(1e9, 0)))
}

func inputOf(source string) *Input {
	return &Input{Sources: []Source{{Name: "src/k.cu", Text: source}}, IncludeDirs: []string{"first", "second"}}
}

func keyOf(t *testing.T, source string) Digest {
	t.Helper()
	found, err := inputOf(source).Fingerprint()
	require.NoError(t, err, source)
	return found.Key
}

func TestKeyCoversEveryReachableHeader(t *testing.T) {
	for source, header := range map[string]string{
		`#include <a.h>`:                          "first/a.h",
		`#include "a.h"`:                          "src/a.h",
		`#include"a.h"`:                           "second/a.h",
		"\ufeff \t# include <a.h>":                "first/a.h",
		"int x;\r#include <a.h>\r":                "first/a.h",
		"#inc\\\r\nlude \\\n<a.h>":                "first/a.h",
		"/* one\ntwo */ /**/ #include <a.h>":      "first/a.h",
		"#include <array>":                        "second/array.stdh",
		"%:include <a.h>":                         "first/a.h",
		"#include_next <a.h>":                     "second/a.h",
		"#if 1 && __has_include( <a.h>)":          "first/a.h",
		"#elif _CCCL_HAS_INCLUDE(\"a.h\")":        "src/a.h",
		"#define HAVE __has_include(<a.h>)":       "first/a.h",
		"#include <deep/cycle.h>":                 "first/deep/beside.h",
		"#include <thrust/fill.h>":                "second/thrust/system/omp/detail/fill.h",
		"// #include this\n#include <../up/a.h>":  "up/a.h",
		"#ifdef __has_include\n#include <b.h>":    "first/b.h",
		"#if defined(__has_include)\n#import <c>": "first/c",
	} {
		t.Chdir(t.TempDir())
		write(t, "first/deep/cycle.h", "#include \"../deep/cycle.h\"\n#include \"beside.h\"")
		write(t, "first/thrust/fill.h", "#define __THRUST_FILL <__THRUST_HOST_SYSTEM_ROOT/detail/fill.h>\n#include __THRUST_FILL")
		absent := keyOf(t, source)
		write(t, header, "1")
		one := keyOf(t, source)
		write(t, "first/unrelated.h", "")
		assert.Equal(t, one, keyOf(t, source), source)
		write(t, header, "2")
		assert.Len(t, map[Digest]bool{absent: true, one: true, keyOf(t, source): true}, 3, source)
	}
}

func TestUncertainSourceHasNoKey(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "first/computed.h", "#include NAME")
	write(t, "first/wide.h", "#\x00i\x00")
	for _, source := range []string{
		"#include NAME", "#include <computed.h>", "#include __THRUST_X", "#include /* */ <a.h>", "# /*\n*/ include <a.h>",
		"#include <wide.h>", "??=include <a.h>", "#if __has_include(NAME)", "#define HAS(x) __has_include(x)", "#define HAS __has_include",
		"char now[] = __TIME__;", "__DATE__", "__TIMESTAMP__", `asm(".incbin \"x\"");`, `#include "` + os.DevNull + `"`,
	} {
		_, err := inputOf(source).Fingerprint()
		assert.Error(t, err, source)
	}
}

func TestRememberedHeaderIsReadAgainAfterAChange(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.h")
	source := `#include "` + file + `"`
	write(t, file, "1")
	t.Parallel()
	time.Sleep(settleTime + 100*time.Millisecond)
	before := keyOf(t, source)
	require.Equal(t, before, keyOf(t, source))
	write(t, file, "2")
	assert.NotEqual(t, before, keyOf(t, source))
}
