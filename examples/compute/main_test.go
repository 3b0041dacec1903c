package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/compute"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.MainWithOwnCache(m) }

func TestOnTheBestDevice(t *testing.T) {
	if _, err := compute.Devices(compute.Config{}); err != nil {
		testenv.Skip(t, "needs a device (Debian: pocl-opencl-icd): %v", err)
	}
	require.NoError(t, run(compute.Config{Profile: true}))
}
