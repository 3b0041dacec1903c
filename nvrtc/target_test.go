package nvrtc

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/toolkit"
)

func TestChooseArchitecture(t *testing.T) {
	version := func(n int) toolkit.Version { return toolkit.Version{Major: n / 10, Minor: n % 10} }
	for _, c := range []struct {
		nvrtc, driver, gpu int
		want, refusal      string
	}{
		{nvrtc: 130, driver: 130, gpu: 90, want: "sm_90"},
		{nvrtc: 129, driver: 120, gpu: 89, want: "sm_89"},
		{nvrtc: 124, driver: 130, gpu: 120, want: "compute_90"},
		{nvrtc: 129, driver: 130, gpu: 110, want: "compute_103"},
		{nvrtc: 129, driver: 130, gpu: 88, want: "compute_87"},
		{nvrtc: 117, driver: 116, gpu: 89, want: "sm_86"},   // Not sm_87, which is a Jetson's.
		{nvrtc: 128, driver: 126, gpu: 103, want: "sm_100"}, // Nor sm_101.
		{nvrtc: 110, driver: 114, gpu: 80, want: "compute_80"},
		{nvrtc: 129, driver: 128, gpu: 110, refusal: "update the driver"},
		{nvrtc: 130, driver: 129, gpu: 90, refusal: "NVRTC 13.0 is newer than the driver, which supports CUDA 12.9"},
		{nvrtc: 130, driver: 130, gpu: 61, refusal: "capability 6.1: use CUDA 12.9 or older"},
		{nvrtc: 124, driver: 124, gpu: 30, refusal: "use an older toolkit"},
	} {
		gpu := driver.Capability(version(c.gpu))
		got, err := chooseArchitecture(version(c.nvrtc), nil, version(c.driver), gpu)
		assert.Equal(t, c.want, got, "%+v", c)
		if c.refusal != "" {
			require.ErrorIs(t, err, ErrNoTarget)
			require.ErrorContains(t, err, c.refusal)
		}
	}
}

func TestNilAndZeroValues(t *testing.T) {
	for _, c := range []*Compiler{nil, {}} {
		_, err := c.Compile("", Options{})
		require.ErrorIs(t, err, ErrClosed)
		_, err = c.CompileAll(t.Context(), nil, Options{})
		require.ErrorIs(t, err, ErrClosed)
		require.ErrorIs(t, c.Close(), ErrClosed)
		assert.Empty(t, c.File())
		assert.Empty(t, c.Capabilities())
		assert.Zero(t, c.Version())
	}
	for _, chosen := range []*toolkit.Toolkit{nil, {}} {
		_, err := OpenToolkit(chosen)
		require.Error(t, err)
	}
	assert.Empty(t, (*Program)(nil).Image())
	_, err := (*Modules)(nil).Function(0, "k")
	require.ErrorIs(t, err, ErrArgument)
	_, err = LoadAll(nil, []*Program{{PTX: "x"}})
	require.ErrorIs(t, err, driver.ErrClosed)
}
