package ospath

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWindows(t *testing.T) {
	windows := Syntax{Windows: true}
	for name, want := range map[string][3]string{ // Clean, Dir and Base.
		`c:/a//b/../c`:         {`c:\a\c`, `c:\a`, "c"},
		`C:\a`:                 {`C:\a`, `C:\`, "a"},
		`C:\`:                  {`C:\`, `C:\`, "/"},
		`\\?\C:\a\b`:           {`C:\a\b`, `C:\a`, "b"},
		`\\host\share\a`:       {`\\host\share\a`, `\\host\share\`, "a"},
		`\\?\UNC\host\share\a`: {`\\host\share\a`, `\\host\share\`, "a"},
	} {
		assert.True(t, windows.IsAbs(name), name)
		assert.Equal(t, want, [3]string{windows.Clean(name), windows.Dir(name), windows.Base(name)})
	}
	for _, name := range []string{"", "a", `C:a`, `\a`, "/a", `\\host`} {
		assert.False(t, windows.IsAbs(name), name)
	}
	rest, _ := windows.Within(`c:\A`, `C:\a\B\c`)
	assert.Equal(t, "b/c", rest)
}

func TestUnix(t *testing.T) {
	var unix Syntax
	assert.Equal(t, `/a\b/c`, unix.Join(`/a\b`, "c"))
	assert.False(t, unix.Equal("/a", "/A"))
	_, within := unix.Within("/usr/local/cuda", "/usr/local/cuda-12.9")
	assert.False(t, within)
	rest, _ := unix.Within("/", "/usr/lib")
	assert.Equal(t, "usr/lib", rest)
}
