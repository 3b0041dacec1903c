package ldso_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
)

// withPrivateFile is a machine on which this user may not read one file.
type withPrivateFile struct {
	host.Machine
	file string
}

func (m withPrivateFile) Binary(path string) (binfile.Info, error) {
	if path == m.file {
		return binfile.Info{}, os.ErrPermission
	}
	return m.Machine.Binary(path)
}

func TestTakesSkipsAFileThatItMayNotRead(t *testing.T) {
	t.Parallel()
	machine := sketch.Machine(t, "linux", "binary /a/libx.so.1", "binary /b/libx.so.1", "env LD_LIBRARY_PATH=/a:/b")
	files := layout.NewDisk(withPrivateFile{machine, "/a/libx.so.1"})
	assert.Equal(t, "/b/libx.so.1", ldso.Takes(files, "libx.so.1", ldso.Fixed).Path)
}

func TestTakesTriesSystem32BeforePATH(t *testing.T) {
	t.Parallel()
	machine := sketch.Machine(t, "windows", `binary C:\Windows\System32\x.dll`, `binary C:\bin\x.dll`, `env PATH=C:\bin`)
	assert.Equal(t, `C:\Windows\System32\x.dll`, ldso.Takes(layout.NewDisk(machine), "x.dll", ldso.Fixed).Path)
}

func TestPrependCommandRefusesWhatTheLoaderWouldMisread(t *testing.T) {
	t.Parallel()
	assert.Equal(t, `export LD_LIBRARY_PATH='/my lib:/b'"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"`, ldso.PrependCommand(false, "/my lib", "/b"))
	for _, dir := range []string{"/a:b", "/a;b", "/a/$LIB"} {
		assert.Empty(t, ldso.PrependCommand(false, "/good", dir), dir)
	}
}
