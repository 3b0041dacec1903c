package toolkit_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/fakefs"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
	"github.com/cudaenv/cudaenv/toolkit"
)

func TestProjectDir(t *testing.T) {
	t.Parallel()
	machine, err := fakefs.Read(strings.NewReader(sketch.Snapshot("linux", "cwd /src/app", "dir /src/app",
		"file /src/.cuda-version\n| 12.4", "file /strict/.cuda-version\n| 12.4\n| require: cufft", "file /broken/.cuda-version\n| 12.4\n| url: x",
		sketch.Installer("/usr/local/cuda-12.4", "12.4"), sketch.Installer("/usr/local/cuda-13.0", "13.0"))))
	require.NoError(t, err)
	for _, c := range []struct {
		finder toolkit.Finder
		want   string
	}{
		{toolkit.Finder{}, "13.0"},
		{toolkit.Finder{ProjectDir: "."}, "12.4"},
		{toolkit.Finder{ProjectDir: "/src/app"}, "12.4"},
		{toolkit.Finder{ProjectDir: "/usr"}, "13.0"},
		{toolkit.Finder{ProjectDir: ".", Version: "cu130"}, "13.0"},
		{toolkit.Finder{ProjectDir: "/broken", Root: "/usr/local/cuda-13.0"}, "13.0"},
		{toolkit.Finder{ProjectDir: "/strict", Require: []toolkit.Component{"nvcc"}}, "12.4"},
	} {
		c.finder.Host = machine
		found, err := c.finder.Find()
		require.NoError(t, err)
		assert.Equal(t, c.want, found.Version.String(), "%+v", c.finder)
	}

	_, err = toolkit.Finder{Host: machine, ProjectDir: "/strict"}.Find()
	require.ErrorIs(t, err, toolkit.ErrNotFound)
	require.ErrorContains(t, err, "/strict/.cuda-version")
	_, err = toolkit.Finder{Host: machine, ProjectDir: "/broken"}.All()
	require.ErrorIs(t, err, toolkit.ErrInvalid)
	require.ErrorContains(t, err, "/broken/.cuda-version:2: ")
}
