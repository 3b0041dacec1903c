package trace

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sample = `     7:	file=libc.so.6 [0];  needed by ./app [0]
     7:	find library=libc.so.6 [0]; searching
     7:	 search cache=/etc/ld.so.cache
     7:	  trying file=/lib/libc.so.6
     7:	file=libc.so.6 [0];  generating link map
     7:	calling init: /lib/libc.so.6
     7:	file=/lib/libc.so.6 [0];  needed by /lib/libm.so.6 [0] (relocation dependency)
     7:	file=liba.so [0];  dynamically loaded by ./app [0]
     8:	file=libb.so [0];  dynamically loaded by ./app [0]
     7:	 search path=/my [1] dir		(RUNPATH from file ./app)
     8:	 search path=/b		(LD_LIBRARY_PATH)
     7:	  trying file=/my [1] dir/liba.so
     8:	  trying file=/b/libb.so
     7:	file=liba.so [0];  generating link map
     8:	file=libb.so [0];  generating link map
     7:	/my [1] dir/liba.so: error: symbol lookup error: undefined symbol: gone, version V_2 (fatal)
     8:	calling init: /b/libb.so
     7:	file=/my [1] dir/liba.so [0];  destroying link map
`

func readAll(tb testing.TB, trace io.Reader) (processes []Process) {
	require.NoError(tb, Read(trace, func(p Process) { processes = append(processes, p) }))
	return processes
}

func TestForkedCopiesThatWriteInTurns(t *testing.T) {
	want := Process{
		Program: "./app",
		Libraries: []Library{
			{Name: "libc.so.6", AskedBy: "./app", Path: "/lib/libc.so.6", Source: "ld.so.cache", Outcome: Loaded},
			{Name: "libb.so", AskedBy: "./app", Opened: true, Path: "/b/libb.so", Source: "LD_LIBRARY_PATH", Outcome: Loaded},
			{Name: "liba.so", AskedBy: "./app", Opened: true, Path: "/my [1] dir/liba.so", Source: "RUNPATH", Outcome: Mapped},
		},
		Errors: []Unresolved{{NeededBy: "/my [1] dir/liba.so", Symbol: "gone", Version: "V_2"}},

		SearchPath: SearchPath{Complete: true},
	}
	assert.Equal(t, []Process{want, want}, readAll(t, strings.NewReader(sample+sample)))
}

func TestASearchPathThatWasSkippedIsNotComplete(t *testing.T) {
	tooLong := "7:\t search path=" + strings.Repeat("/a:", maxLine) + "\t\t(LD_LIBRARY_PATH)\n"
	trace := "7:\tfile=libc.so.6 [0];  needed by ./app [0]\n" + tooLong + "7:\t search cache=/etc/ld.so.cache\n"
	assert.False(t, readAll(t, strings.NewReader(trace))[0].SearchPath.Complete)
}

func TestParseError(t *testing.T) {
	for line, want := range map[string]Unresolved{
		"ImportError: /my venv/libtorch_cuda.so: undefined symbol: ncclMemFree":     {NeededBy: "/my venv/libtorch_cuda.so", Symbol: "ncclMemFree"},
		"./app: symbol lookup error: ./app: undefined symbol: f, version lib.so.12": {NeededBy: "./app", Symbol: "f", Version: "lib.so.12"},
		"./app: /lib/libc.so.6: version `GLIBC_2.99' not found (required by ./a (1))": {
			NeededBy: "./a (1)", Version: "GLIBC_2.99", Provider: "/lib/libc.so.6",
		},
		"OSError: /a.so: symbol f version libb.so.11 not defined in file libb.so.11 with link time reference": {
			NeededBy: "/a.so", Symbol: "f", Version: "libb.so.11", Provider: "libb.so.11",
		},
		"main.c:(.text+0x5): undefined reference to symbol 'f'": {},
	} {
		got, found := ParseError(line)
		assert.Equal(t, want, got, line)
		assert.Equal(t, want != Unresolved{}, found, line)
	}
}

// generated is a trace that is made as it is read. Before it ends, it measures what the reader holds.
type generated struct {
	line    func(n int) string
	lines   int
	pending string
	heap    uint64
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func (g *generated) Read(buffer []byte) (int, error) {
	if g.pending == "" && g.lines == 0 {
		g.heap = max(g.heap, liveHeap())
		return 0, io.EOF
	} else if g.pending == "" {
		g.lines--
		g.pending = g.line(g.lines)
	}
	n := copy(buffer, g.pending)
	g.pending = g.pending[n:]
	return n, nil
}

func TestMemoryIsBounded(t *testing.T) {
	const lines, limit = 20_000, 8 << 20
	long := strings.Repeat("x", 2000) // So each trace has 40 MB.
	for name, line := range map[string]func(int) string{
		"one line": func(int) string { return long },
		"names":    func(n int) string { return fmt.Sprintf("1:\tfile=%d%s [0];  dynamically loaded by a [0]\n", n, long) },
		"forks": func(n int) string {
			return fmt.Sprintf("%d:\tfile=%s [0];  dynamically loaded by %[1]d [0]\n", n, long)
		},
		"search paths": func(n int) string {
			return fmt.Sprintf("1:\tfile=a [0];  dynamically loaded by a [0]\n1:\t search path=%d%s\t\t(RPATH from file a)\n", n, long)
		},
		"one load": func(n int) string {
			return fmt.Sprintf("1:\tfile=%d [0];  needed by %s [0]\n1:\tfile=%[1]d [0];  generating link map\n", n, long)
		},
	} {
		trace, before := &generated{line: line, lines: lines}, liveHeap()
		require.NoError(t, Read(trace, func(Process) {}))
		assert.Less(t, trace.heap, before+limit, name)
	}
}

func TestARepeatedRequestDoesNotUseUpTheLimit(t *testing.T) {
	const retry = "7:\tfile=libgone.so [0];  dynamically loaded by ./app [0]\n7:\t  trying file=/lib/libgone.so\n"
	trace := strings.Repeat(retry, 30_000) + "7:\tfile=liblast.so [0];  dynamically loaded by ./app [0]\n"
	libraries := readAll(t, strings.NewReader(trace))[0].Libraries
	require.Len(t, libraries, 2)
	assert.Equal(t, "liblast.so", libraries[1].Name)
}

// Run it with -fuzzminimizetime 1x: by default the fuzzer spends its first minute shortening one variant of the long sample.
func FuzzRead(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, trace string) {
		for _, process := range readAll(t, strings.NewReader(trace)) {
			assert.NotEmpty(t, process.Libraries)
			assert.LessOrEqual(t, len(process.Errors), maxErrors)
			for _, library := range process.Libraries {
				assert.NotEmpty(t, library.Name)
				for _, text := range []string{library.Name, library.AskedBy, library.Path} {
					assert.Contains(t, trace, text)
				}
			}
		}
	})
}
