package gpuarch_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/cuda/gpuarch"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestReleasesAgreeWithNVCC(t *testing.T) {
	for _, release := range []gpuarch.Release{12040, 12090, 13000} {
		version := release.Version().String()
		nvcc := filepath.Join(testenv.Conda(t, version), "bin/nvcc")
		var codes []string
		for _, a := range gpuarch.All() {
			if a.CompiledBy(release) {
				codes = append(codes, fmt.Sprintf("sm_%d%d", a.Major, a.Minor))
			}
		}
		assert.ElementsMatch(t, strings.Fields(testenv.Run(t, exec.Command(nvcc, "--list-gpu-code"))), codes, version)
	}
}

func TestLookup(t *testing.T) {
	a, known := gpuarch.Lookup(6, 0)
	assert.True(t, known)
	assert.Equal(t, gpuarch.Architecture{Major: 6, Name: "Pascal", CoresPerSM: 64, First: 8000, Last: 12090}, a)
	_, known = gpuarch.Lookup(9, 1)
	assert.False(t, known)
}
