package resolve_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

const fullPin = "# The version that CI uses.\n12.4\n\nrequire: nvcc, cublas\ngpu: 8.0, 9.0\n"

func writePin(t testing.TB, dir, content string) string {
	file := filepath.Join(dir, resolve.PinName)
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

func readPin(t *testing.T, content string) (*resolve.Pin, error) {
	dir := t.TempDir()
	writePin(t, dir, content)
	return resolve.FindPin(host.Real(), dir)
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestPinReadsTheSameHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	crlf := strings.ReplaceAll(fullPin, "\n", "\r\n")
	for name, content := range map[string]string{
		"plain": fullPin, "BOM": "\ufeff" + fullPin, "CRLF": crlf, "no last newline": strings.TrimSpace(fullPin),
		"UTF-16LE": inUTF16(binary.LittleEndian, crlf), "UTF-16BE": inUTF16(binary.BigEndian, fullPin),
		"spaces":   " \t12.4  # why\n  Require : NVCC\u00a0cublas,\nGPU:sm_90;sm_80 \n",
		"repeats":  "gpu: 9.0\nrequire: nvcc\nrequire: cublas, nvcc\ngpu: 8.0\n\"cu124\"\n",
		"with a v": "v12.4\nrequire: nvcc cublas\ngpu: 80 90\n",
	} {
		pin, err := readPin(t, content)
		if assert.NoError(t, err, name) {
			assert.Equal(t, []string{"12.4", "require: nvcc, cublas", "gpu: 8.0, 9.0"}, pin.Lines(), name)
		}
	}
	for content, want := range map[string]string{"12.4.1": "12.4.1", "12\n": "12", ">= 12.2, < 13": ">=12.2,<13"} {
		pin, err := readPin(t, content)
		require.NoError(t, err)
		assert.Equal(t, []string{want}, pin.Lines())
	}
}

func TestABadPinNamesItsFileAndLine(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"# why\n\ntwelve\n":            `:3: "twelve" is not a CUDA version`,
		"12.4\n13.0\n":                 `:2: "13.0" follows the version 12.4`,
		"12.4\nrequire: nvcc, cublsa":  `:2: unknown component "cublsa"`,
		"12.4\r\n\r\ngpu: H100":        `:3: "H100" is not a GPU's compute capability`,
		"12.4\nroot: /tmp/cuda":        `:2: unknown key "root"`,
		"https://example.invalid/cuda": `:1: unknown key "https"`,
		"/usr/local/cuda":              `:1: "/usr/local/cuda" is not a CUDA version`,
		"12.4; make":                   `:1: "12.4; make" is not`,
		":12.4":                        `:1: ":12.4" is not`,
		"12,4":                         `:1: no version matches "12,4"`,
		"12.4 # why\rgpu: 9.0\r":       ":1: a line ends with a bare carriage return",
		`""`:                           ":1: the version is empty",
		"require: nvcc\n":              " names no CUDA version",
		"":                             " names no CUDA version",
		"12.4\n" + strings.Repeat("#", resolve.MaxPinSize): " has 16389 bytes",
	} {
		_, err := readPin(t, content)
		require.ErrorIs(t, err, discover.ErrInvalid)
		require.ErrorContains(t, err, resolve.PinName+want)
	}
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, resolve.PinName), 0o700))
	_, err := resolve.FindPin(host.Real(), dir)
	require.ErrorContains(t, err, "cannot read the pin file")
}

func TestWriteKeepsWhatItDoesNotChange(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		old  string
		pin  resolve.Pin
		want string
	}{
		{fullPin, resolve.Pin{Version: "13.0"}, strings.Replace(fullPin, "12.4", "13.0", 1)},
		{"twelve  # why\r\n", resolve.Pin{Version: "12", GPUs: []compat.GPU{{Capability: compat.Capability{Major: 9}}}}, "12  # why\r\ngpu: 9.0\r\n"},
		{"\ufeff\n\t12.4 \r\n# caf\xe9\n\n\n", resolve.Pin{Version: "13"}, "\ufeff\n\t13 \r\n# caf\xe9\n\n\n"},
		{"12.4", resolve.Pin{Version: "13"}, "13"},
		{"12.4", resolve.Pin{Version: "13", Require: []component.Name{"nvcc"}}, "13\nrequire: nvcc\n"},
		{inUTF16(binary.LittleEndian, "12.4 # é\r\n"), resolve.Pin{Version: "13"}, inUTF16(binary.LittleEndian, "13 # é\r\n")},
		{inUTF16(binary.BigEndian, fullPin), resolve.Pin{Version: "12.4"}, inUTF16(binary.BigEndian, fullPin)},
		{"require: nvcc # a\nrequire: cufft # b\n", resolve.Pin{Version: "12", Require: []component.Name{"nvrtc"}}, "require: nvrtc # a\n# b\n12\n"},
	} {
		c.pin.File = writePin(t, t.TempDir(), c.old)
		require.NoError(t, c.pin.Write())
		got, err := os.ReadFile(c.pin.File)
		require.NoError(t, err)
		assert.Equal(t, c.want, string(got))
	}
}

func contentOf(t *testing.T, file string) string {
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(content)
}

func TestWriteLeavesAFileThatItCouldNotReadAgain(t *testing.T) {
	t.Parallel()
	for old, want := range map[string]string{
		"12.4\n=======\n12.9\n": ":2: ",
		"12.4\rgpu: 9.0\r":      ":1: ",
		"12.4\ngpu: H100\n":     ":2: ",
		"12\n" + strings.Repeat("#", resolve.MaxPinSize-3): " would have 16386 bytes",
	} {
		pin := resolve.Pin{File: writePin(t, t.TempDir(), old), Version: "13.0"}
		require.ErrorContains(t, pin.Write(), resolve.PinName+want)
		assert.Equal(t, old, contentOf(t, pin.File))
	}
	unreadable := resolve.Pin{File: filepath.Join(t.TempDir(), resolve.PinName), Version: "twelve"}
	require.ErrorIs(t, unreadable.Write(), discover.ErrInvalid)
	assert.NoFileExists(t, unreadable.File)
}

func TestWriteKeepsALinkAndTheMode(t *testing.T) {
	t.Parallel()
	linkTo := func(target string) resolve.Pin {
		pin := resolve.Pin{File: filepath.Join(t.TempDir(), resolve.PinName), Version: "13.0"}
		if err := os.Symlink(target, pin.File); err != nil {
			testenv.Skip(t, "cannot make a link: %v", err)
		}
		return pin
	}
	shared := filepath.Join(t.TempDir(), "shared")
	testenv.WriteFile(t, shared, "12.4\n", 0o640)
	before, err := os.Stat(shared)
	require.NoError(t, err)
	pin := linkTo(shared)
	require.NoError(t, pin.Write())
	assert.Equal(t, "13.0\n", contentOf(t, shared))
	after, err := os.Stat(pin.File)
	require.NoError(t, err)
	assert.True(t, os.SameFile(before, after))
	assert.Equal(t, before.Mode(), after.Mode())

	// A cloned repository can link to any file.
	token := filepath.Join(t.TempDir(), "token")
	testenv.WriteFile(t, token, "secret\n", 0o600)
	for _, target := range []string{token, token + ".absent"} {
		pin = linkTo(target)
		err = pin.Write()
		require.ErrorContains(t, err, "is a link to "+target)
		assert.NotContains(t, err.Error(), "secret")
	}
	assert.Equal(t, "secret\n", contentOf(t, token))
	assert.NoFileExists(t, token+".absent")
}

func TestPinsAndLinks(t *testing.T) {
	t.Parallel()
	machine := sketch.Machine(t, "linux", "file /home/.cuda-version\n| 11.8", "file /home/src/.cuda-version\n| 12.4",
		"dir /home/src/sub", "link /home/u/shortcut -> /home/src/sub", "dir /home/scratch/build", "link /home/src/build -> /home/scratch/build",
		"file /shared\n| 13.0", "link /a/.cuda-version -> /shared", "file /token\n| secret", "link /b/.cuda-version -> /token", "link /c/.cuda-version -> /gone")
	for dir, want := range map[string]string{"/home/u/shortcut": "12.4", "/home/src/build": "12.4", "/home/scratch/build": "11.8", "/a": "13.0"} {
		pin, err := resolve.FindPin(machine, dir)
		require.NoError(t, err)
		assert.Equal(t, want, pin.Version, dir)
	}
	_, err := resolve.FindPin(machine, "/b")
	require.EqualError(t, err, "/b/.cuda-version is a link to /token, which is not a valid pin file")
	_, err = resolve.FindPin(machine, "/c")
	require.ErrorContains(t, err, "cannot read the pin file /c/.cuda-version")
}

// A file is refused with its name, or it gives a pin that can be searched for and that survives being written again.
func FuzzPin(f *testing.F) {
	for _, seed := range []string{fullPin, "\ufeff>=12,<13\r\n", inUTF16(binary.LittleEndian, fullPin), "gpu:\n:\n#"} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		file := writePin(t, dir, content)
		pin, err := resolve.FindPin(host.Real(), dir)
		if err != nil {
			require.ErrorIs(t, err, discover.ErrInvalid)
			require.ErrorContains(t, err, file)
			return
		}
		assert.NotContains(t, fmt.Sprint(pin.Lines()), "/")
		writePin(t, dir, strings.Join(pin.Lines(), "\n"))
		again, err := resolve.FindPin(host.Real(), dir)
		require.NoError(t, err)
		assert.Equal(t, pin.Lines(), again.Lines())
	})
}
