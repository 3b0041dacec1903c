package ldso_test

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/object"
)

// power is a Debian machine with a POWER processor.
type power struct{ host.Machine }

func (power) Arch() string { return "ppc64le" }

func (m power) Stat(path string) (fs.FileInfo, error) {
	if path == "/usr/lib/powerpc64le-linux-gnu/libc.so.6" {
		return m.Machine.Stat("/")
	}
	return nil, fs.ErrNotExist
}

func TestSystemDirectoryOfPOWER(t *testing.T) {
	const cudart = "/usr/lib/powerpc64le-linux-gnu/libcudart.so.1234"
	loader := ldso.NewLoader(power{host.WithEnviron(host.Real(), nil)})
	loader.Mount(cudart, &object.File{Kind: object.Library, OS: "linux", Arch: "ppc64le"}, nil)
	program := &object.File{Kind: object.Program, OS: "linux", Arch: "ppc64le", Needed: []string{"libcudart.so.1234"}}
	assert.Equal(t, ldso.Copy{Path: cudart, Source: search.System, Entry: "/usr/lib/powerpc64le-linux-gnu"}, loader.Load("/app", program, nil)[1].Copy)
}
