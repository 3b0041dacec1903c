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

func fingerprintOf(source string) *Fingerprint {
	input := Input{FileName: "src/k.cu", IncludeDirs: []string{"first", "second"}}
	return input.Fingerprints("// Another source.", source)[1]
}

func keyOf(t *testing.T, source string) Digest {
	t.Helper()
	found := fingerprintOf(source)
	require.NotNil(t, found, source)
	return found.Key
}

func TestKeyCoversEveryReachableHeader(t *testing.T) {
	for source, header := range map[string]string{
		`#include <a.h>`:                               "first/a.h",
		`#include "a.h"`:                               "src/a.h",
		`#include"a.h"`:                                "second/a.h",
		"\ufeff \t# include <a.h>":                     "first/a.h",
		"int x;\r\n#include <a.h>\r\n":                 "first/a.h",
		"#inc\\\r\nlude \\\n<a.h>":                     "first/a.h",
		"/* one\ntwo */ /**/ #include <a.h>":           "first/a.h",
		"#include <array>":                             "second/array.stdh",
		"%:include <a.h>":                              "first/a.h",
		"#include_next <a.h>":                          "second/a.h",
		"#if 1 && __has_include( <a.h>)":               "first/a.h",
		"#elif __has_include(\"a.h\")":                 "src/a.h",
		"#include <cub/wrapper.h>":                     "first/a.h",
		"#if /* one\ntwo */ __has_include(<a.h>)":      "first/a.h",
		"#if 0 /*\n*/ || __has_include /*\n*/ (<a.h>)": "first/a.h",
		"#include /* */ <a.h>":                         "first/a.h",
		"# /*\n*/ include <a.h>":                       "first/a.h",
		"char s[] = \"/*\";\n#include <a.h>\n// */":    "first/a.h",
		"#include <deep/cycle.h>":                      "first/deep/beside.h",
		"#include <thrust/fill.h>":                     "second/thrust/system/omp/detail/fill.h",
		"// #include this\n#include <../up/a.h>":       "up/a.h",
		"#ifdef __has_include\n#include <b.h>":         "first/b.h",
		"#if defined(__has_include)\n#import <c>":      "first/c",
	} {
		t.Chdir(t.TempDir())
		write(t, "first/deep/cycle.h", "#include \"../deep/cycle.h\"\n#include \"beside.h\"")
		write(t, "first/thrust/fill.h", "#define __THRUST_FILL <__THRUST_HOST_SYSTEM_ROOT/detail/fill.h>\n#include __THRUST_FILL")
		write(t, "first/cub/wrapper.h", "#define _CCCL_HAS_INCLUDE(_X) __has_include(_X)\n#if _CCCL_HAS_INCLUDE(<a.h>)")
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
		"#include NAME", "#include <computed.h>", "#include __THRUST_X", "int x;\r#include <a.h>", "#include THRUST_MR_STD_MR_HEADER",
		"#define HAVE __has_include(<a.h>)", `#define HAVE __has_include("a.h")`, "#define MY_HAS_INCLUDE __has_include(NAME)",
		"#define has_include(x) __has_include(<x.h>)", "#if MY_HAS_INCLUDE(<a.h>)", "#if _CCCL_HAS_INCLUDE(<DIR/a.h>)",
		"#if /*\n*/ __has_include(NAME)", "#if CALL(__has_include, <a.h>)", "#if CAT(__has_, include)(<a.h>)", "CAT(__TI, ME__)",
		"int x = __has_include(<a.h>);", "#define __THRUST_HOST_SYSTEM_ROOT mine", `#pragma GCC dependency "a.h"`,
		"#include <wide.h>", "??=include <a.h>", "#if __has_include(NAME)", "#define HAS(x) __has_include(x)", "#define HAS __has_include",
		"char now[] = __TIME__;", "__DATE__", "__TIMESTAMP__", `asm(".incbin \"x\"");`, `#include "` + os.DevNull + `"`,
	} {
		assert.Nil(t, fingerprintOf(source), source)
	}
}

// A scanner that is too unsure would turn the cache off for the toolkits' own headers, and no result would show it.
func TestHeadersOfRealToolkitsAreUnderstood(t *testing.T) {
	t.Parallel()
	source := scan(`#include <cub/cub.cuh>
		#include <thrust/complex.h>
		#include <thrust/sort.h>
		#include <cuda/atomic>
		#include <cuda/pipeline>
		#include <cuda/std/complex>
		#include <cooperative_groups/reduce.h>
		#include <cuda_fp8.h>
		#include <mma.h>`)
	for _, version := range []string{"12.4", "12.9", "13.0"} {
		include := filepath.Join(testenv.Conda(t, version), "targets/x86_64-linux/include")
		input := Input{IncludeDirs: []string{include, include + "/cccl"}}
		headers, err := input.readHeaders(source)
		require.NoError(t, err)
		assert.Greater(t, len(headers.Files), 500)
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
