package compat

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

func TestLastSeriesForDriver(t *testing.T) {
	t.Parallel()
	for pair, want := range map[[2]string]string{
		{"13.0", "13.0"}: "9.25", {"13.5", "13.3"}: "9.25", {"13.0", ""}: "9.25",
		{"13.0", "13.4"}: "", {"13.4", ""}: "", {"12.9", "12.9"}: "", {"13.0", "13"}: "", {"13.0", "14.0"}: "",
	} {
		cuda, _ := version.Parse(pair[0])
		driver, _ := version.Parse(pair[1])
		assert.Equal(t, want, LastSeriesForDriver("cudnn-dev", cuda, driver), pair)
		assert.Empty(t, LastSeriesForDriver("nccl", cuda, driver), pair)
	}
}

func TestAddOnLimits(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name             component.Name
		addOn, cuda      string
		gpu              int
		problem, advised string
	}{
		{"cudnn", "9.14.0", "12.4", 70, "it needs 7.5 or later", "9.10"},
		{"cudnn-dev", "9.10.2.21", "12.4", 70, "", "9.10"},
		{"cudnn", "8.9.7", "11.8", 37, "it needs 5.0 or later", "8.7"},
		{"cudnn", "9.11.0", "11.8", 80, "it needs CUDA >=12", "9.10"},
		{"cudnn", "12.0.0", "15.2", 150, "", ""},
		{"cudnn", "9", "12.4", 70, "", "9.10"},
		{"cusparselt", "0.7.1", "11.8", 80, "it needs CUDA >=12.8,<13", "0.6"},
		{"cusparselt", "0.7.1", "12.4", 80, "a later CUDA release", "0.6"},
		{"cusparselt", "0.7.1", "12", 80, "", ""},
		{"cusparselt", "0.8.1", "13.0", 80, "", ""},
		{"cusparselt", "0.10.0", "12.9", 80, "it needs CUDA >=13", "0.8"},
		{"cutensor", "2.3.1", "12.0", 70, "", ""},
	} {
		cuda, _ := version.Parse(c.cuda)
		gpus := []GPU{{Capability: FromNumber(90)}, {Capability: FromNumber(c.gpu)}}
		if err := CheckAddOn(c.name, c.addOn, cuda, gpus); c.problem == "" {
			assert.NoError(t, err, c)
		} else {
			assert.ErrorContains(t, err, c.problem, c)
		}
		if cuda.Exact() {
			assert.Equal(t, c.name.WithVersion(c.advised), SuitableAddOn(c.name, cuda, gpus), c)
		}
	}
	for _, series := range addOnLimits {
		_, err := version.ParseRange(series.cuda)
		assert.NoError(t, err, series)
		assert.NotNil(t, series.addOn.Row().AddOn, series)
	}
}
