package compat_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func targetsOf(t *testing.T, release, list string) ([]compat.Code, error) {
	gpus, err := compat.ParseGPUs(list)
	require.NoError(t, err)
	return compat.Toolkit{Version: v(release)}.Targets(compat.Hardware{GPUs: gpus})
}

func TestSuffixesAndPTXReachEveryFormat(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ release, gpus, codes, cmake, torch string }{
		{"12.4", "8.6+PTX", "[sm_86 compute_86]", "86", "8.6+PTX"},
		{"12.4", "90a,9.0+PTX", "[sm_90 compute_90 sm_90a]", "90;90a", "9.0+PTX;9.0a"},
		{"12.4", "12.0+PTX", "[compute_90]", "90-virtual", "9.0+PTX"},
		{"13.0", "100f+PTX", "[sm_100f compute_100f]", "100f", "10.0f+PTX"},
	} {
		targets, err := targetsOf(t, c.release, c.gpus)
		require.NoError(t, err)
		assert.Equal(t, []string{c.codes, c.cmake, c.torch}, []string{fmt.Sprint(targets), compat.CMakeArchitectures(targets), compat.TorchArchList(targets)})
	}
	_, err := targetsOf(t, "11.8", "90a")
	assert.ErrorContains(t, err, "9.0a is too new")
}

func TestSuffixesAgreeWithNVCC(t *testing.T) {
	t.Parallel()
	for _, release := range []string{"12.4", "12.9", "13.0"} {
		nvcc := filepath.Join(testenv.Conda(t, release), "bin/nvcc")
		for _, number := range []string{"90a", "100a", "100f", "121f"} {
			_, ourVerdict := targetsOf(t, release, number)
			cmd := exec.Command(nvcc, "--dryrun", "-arch=sm_"+number, "-c", "k.cu")
			cmd.Dir = t.TempDir()
			output, err := cmd.CombinedOutput()
			assert.Equal(t, err == nil, ourVerdict == nil, "%s with %s: %s", number, release, output)
		}
	}
}
