package fakefs_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/fakefs"
	"github.com/cudaenv/cudaenv/toolkit"
)

const start = "cudaenv snapshot 1\nos linux\narch amd64\n"

func read(tb testing.TB, text string) *fakefs.Machine {
	machine, err := fakefs.Read(strings.NewReader(text))
	require.NoError(tb, err)
	return machine
}

func written(tb testing.TB, machine *fakefs.Machine) string {
	var text strings.Builder
	_, err := machine.WriteTo(&text)
	require.NoError(tb, err)
	return text.String()
}

// Users keep snapshots, so these files must open, whole, in every release. Never edit them.
// format1.txt uses every part of format 1, and format2.txt all that format 2 added.
func TestEarlierFormats(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"1", "2"} {
		want, err := os.ReadFile("testdata/format" + format + ".txt")
		require.NoError(t, err)
		assert.Equal(t, strings.Replace(string(want), "snapshot "+format, "snapshot 3", 1), written(t, read(t, string(want))))
	}
}

func encodeUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestSavedOnWindowsOrPasted(t *testing.T) {
	t.Parallel()
	clean := start + "env PATH=/é\nin /é\nscript nvcc\n| exec /a b/nvcc\nlink x -> nvcc\nend\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"BOM and CRLF":    "\ufeff" + crlf,
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":          encodeUTF16("\ufeff"+crlf, binary.LittleEndian),
		"UTF-16 big":      encodeUTF16("\ufeff"+crlf, binary.BigEndian),
		"UTF-16 bare":     encodeUTF16(crlf, binary.LittleEndian),
		"trailing spaces": strings.ReplaceAll(clean, "\n", " \t\r\n"),
		"indented":        strings.ReplaceAll("\n"+clean, "\n", "\n\n    "),
		"with its prompt": "$ cuda-env snapshot\n" + clean + "$ ",
		"in a bug report": "It fails. My cudaenv snapshot is below.\n<details>\n<summary>cudaenv snapshot</summary>\n\n~~~\n" + clean + "~~~\n</details>\nfile a bug?",
		"in HTML":         "<details><pre>" + strings.TrimSpace(clean) + "</pre></details>",
		"quoted":          strings.ReplaceAll("\n"+clean, "\n", "\n> "),
		"fenced":          "```text\n" + clean + "```",
	} {
		assert.Equal(t, written(t, read(t, clean)), written(t, read(t, text)), name)
	}
}

func TestDamageNamesTheLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                                    "line 1: a snapshot starts with",
		"\n{}":                                "line 2: a snapshot starts with",
		"cudaenv snapshot 4\n":                "line 1: its format is 4",
		"cudaenv snapshot 1\nfile /a":         `line 2: "os" and "arch" must come first`,
		"cudaenv snapshot 1\nos plan10":       "line 2: \"plan10\" must be linux",
		start + "file /a\n":                   "line 4: the snapshot stops here",
		start + "end\nend":                    "line 5: there is text after",
		start + "end\n" + start:               "line 5: there is text after",
		start + "end now":                     `line 4: "end" takes no value`,
		start + "fil /a":                      `line 4: "fil" is not a keyword`,
		start + "file a":                      `line 4: "a" is not an absolute path`,
		start + "file \"/a":                   "line 4: a value that starts with",
		start + "link /a":                     "line 4: expected the form",
		start + "env PATH":                    "line 4: expected the form",
		start + "file(stub) /a":               `line 4: "stub" is not an attribute of a file`,
		start + "dir(mode=755) /a":            `line 4: "mode=755" is not an attribute`,
		start + "dir /a\n| x":                 `line 5: a "|" line must follow`,
		start + "file /a\nfile /a\nend":       "line 5: /a already exists",
		start + "file /a\nfile /a/b\nend":     "line 5: /a is not a directory",
		start + "link /a -> b\ndir /a/b\nend": "line 5: /a is a link",
	} {
		_, err := fakefs.Read(strings.NewReader(text))
		require.ErrorIs(t, err, fakefs.ErrFormat, text)
		assert.ErrorContains(t, err, want)
		assert.ErrorAs(t, err, new(*fakefs.FormatError))
	}
}

func TestEmptyMachineIsAnError(t *testing.T) {
	t.Parallel()
	for _, machine := range []*fakefs.Machine{nil, {}} {
		_, err := toolkit.Finder{Host: machine}.Find()
		assert.ErrorIs(t, err, toolkit.ErrInvalid)
		_, err = fakefs.Record(toolkit.Finder{Host: machine})
		assert.ErrorIs(t, err, toolkit.ErrInvalid)
		_, err = machine.WriteTo(new(bytes.Buffer))
		assert.Error(t, err)
	}
}

// FuzzRead also searches what it reads, so it tries all of discovery on machines that nobody thought of.
func FuzzRead(f *testing.F) {
	files, err := filepath.Glob("../testdata/fakefs/*")
	require.NoError(f, err)
	for _, file := range append(files, "testdata/format1.txt") {
		data, err := os.ReadFile(file)
		require.NoError(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		machine, err := fakefs.Read(bytes.NewReader(data))
		if err != nil {
			require.ErrorIs(t, err, fakefs.ErrFormat)
			return
		}
		text := written(t, machine)
		require.Equal(t, text, written(t, read(t, text)))
		if _, err := (toolkit.Finder{Host: machine}).All(); err != nil {
			require.ErrorIs(t, err, toolkit.ErrNotFound)
		}
	})
}

func ExampleRead() {
	machine, err := fakefs.Read(strings.NewReader(`cudaenv snapshot 1
		os windows
		arch amd64
		env CUDA_PATH=D:\sdk
		file D:\sdk\include\cuda.h
		| #define CUDA_VERSION 12090
		file D:\sdk\include\cuda_runtime_api.h
		end`))
	if err != nil {
		fmt.Println(err)
		return
	}
	found, err := toolkit.Finder{Host: machine}.Find()
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(found.Version, found.IncludePaths)
	// Output: 12.9 [D:\sdk\include]
}
