package bundlefile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/version"
)

const sum = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

// format1 is what users have shipped. Never edit it.
const format1 = `cuda-env bundle 1
cuda 12.4
libraries cuda/lib
addon cudnn 9.14.0
file ` + sum + ` cuda/licenses/cudnn/a licence.txt
`

func TestFormat1(t *testing.T) {
	want := Record{
		CUDA: version.Version{Major: 12, Minor: 4}, Libraries: "cuda/lib", AddOns: map[string]string{"cudnn": "9.14.0"},
		Files: []File{{Path: "cuda/licenses/cudnn/a licence.txt", SHA256: sum}},
	}
	assert.Equal(t, format1, string(want.Text()))
	for _, text := range []string{format1, "\ufeff" + strings.ReplaceAll(format1, "\n", "\r\n"), format1 + "a-later-keyword 1\n"} {
		got, err := Parse(strings.Split(text, "\n"))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	for text, problem := range map[string]string{
		"":                                     "does not start with",
		"cuda-env bundle 2\nlibraries .":       "has format 2",
		"cuda-env bundle 1\ncuda 12.4":         "where the libraries are",
		format1 + "cuda twelve":                "cuda twelve",
		format1 + "libraries /usr/lib":         "/usr/lib",
		format1 + "file " + sum + " ../app":    "../app",
		format1 + "file " + sum + ` a\..\..\b`: "damaged",
		format1 + "file 12 cuda/a":             "file 12",
	} {
		_, err := Parse(strings.Split(text, "\n"))
		assert.ErrorContains(t, err, problem)
	}
}
