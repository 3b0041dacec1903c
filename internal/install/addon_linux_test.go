package install

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/testing/mirror"
)

func TestCuDNNSuitsTheDriver(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "13.0.2")
	for _, release := range []string{"9.25.1", "9.27.0"} {
		f.mirror.AddVariant("cudnn", release, "cudnn", "cuda13")
	}
	for _, c := range []struct{ wanted, driver, want string }{
		{"cudnn", "580", "9.25.1.7"}, {"cudnn", "", "9.25.1.7"}, {"cudnn", "615", "9.27.0.7"}, {"cudnn=9.27", "580", "9.27.0.7"},
	} {
		order := request("13.0", c.wanted)
		order.Hardware.Driver, _ = compat.ParseDriver(c.driver)
		plan, err := f.Plan(t.Context(), order)
		require.NoError(t, err, c)
		assert.True(t, slices.ContainsFunc(plan.Downloads, func(d Download) bool { return d.Version == c.want }), "%v: %v", c, plan.Downloads)
	}
}

func TestChoiceOfAddOn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "11.8.0", "12.4.1", "12.9.1", "13.0.2", "14.1.0")
	f.addCuDNN("8.9.7", "9.10.1", "9.10.2", "9.14.0")
	f.mirror.AddVariant("cudnn", "12.0.0", "cudnn", "cuda14")
	for _, release := range []string{"0.6.3", "0.7.1"} {
		f.mirror.AddVariant("cusparselt", release, "libcusparse_lt", "")
	}
	f.mirror.AddVariant("cuquantum", "25.06.0", "cuquantum", "cuda12")
	f.mirror.AddVariant("nvpl", "25.5", "nvpl_fft", "")
	check := func(t *testing.T) {
		for _, c := range []struct {
			resolve.Order
			want string
		}{
			{request("12.4", "cudnn"), "cudnn 9.14.0.7"},
			{request("12.4", "cudnn-dev=9.10"), "cudnn 9.10.2.7"},
			{request("12.4", "cudnn=9.10.1"), "cudnn 9.10.1.7"},
			{request("12.4", "cudnn=9.10.2.7"), "cudnn 9.10.2.7"},
			{request("", "cudnn=8"), "cudnn 8.9.7.7"}, // So it takes CUDA 12.
			{forGPU(t, request("12.4", "cudnn"), "7.0,9.0"), "cudnn 9.10.2.7"},
			{request("12.4", "cusparselt"), "libcusparse_lt 0.6.3.7"},
			{request("12.9", "cusparselt"), "libcusparse_lt 0.7.1.7"},
			{request("12.9", "custatevec"), "cuquantum 25.06.0.7"},
			{request("13", "nvpl-fft"), "nvpl_fft 25.5.7"},
			{request("12.4", "cudnn=9.1"), "error: cuDNN 9.1"},
			{request("12.4", "cudnn=9.10.2.1"), "error: cuDNN 9.10.2.1"},
			{request("12.4", "cusparselt=0.7"), "error: later CUDA release"},
			{forGPU(t, request("12.4", "cudnn=9.14"), "7.0"), "error: does not run on compute capability 7.0"},
			{request("12.4", "cudnn=9.10", "cudnn=9.14"), "error: 9.14"},
		} {
			plan, err := f.Plan(t.Context(), c.Order)
			if message, isError := strings.CutPrefix(c.want, "error: "); isError {
				assert.ErrorContains(t, err, message)
				continue
			}
			require.NoError(t, err, c.want)
			assert.True(t, slices.ContainsFunc(plan.Downloads, func(d Download) bool { return d.Name+" "+d.Version == c.want }), "%s: %v", c.want, plan.Downloads)
		}
	}
	t.Run("with a listing", check)
	plan, err := f.Plan(t.Context(), forGPU(t, request("", "cudnn"), "15.0"))
	require.NoError(t, err)
	assert.Equal(t, "14.1.0", plan.Toolkit.Release, "releases and GPUs that our tables lack are no error")

	f.serve(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/") {
			w.WriteHeader(http.StatusNotFound)
		}
		return strings.HasSuffix(r.URL.Path, "/")
	})
	t.Run("with none", check)
}

func TestTwoVersionsOfAnAddOn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "12.4.1")
	f.addCuDNN("9.10.2", "9.14.0")
	f.mirror.Add("12.4.1", "libcublas", mirror.File("lib/large", strings.Repeat("x", 1<<20)))
	first := f.install("12.4", "cudnn", "cusparse").Toolkit
	before := contents(t, first.Dir)
	plan := f.install("12.4", "cudnn=9.10")
	assert.Equal(t, []string{"cudnn"}, names(plan), "the rest comes from the first")
	assert.Equal(t, before, contents(t, first.Dir))
	before["include/cudnn.h"] = "9.10.2"
	assert.Equal(t, withoutReceipt(before), withoutReceipt(contents(t, plan.Toolkit.Dir)))

	_, sizes, err := f.Sizes()
	require.NoError(t, err)
	assert.EqualValues(t, 1<<20, sizes[0]-sizes[1], "a large file is on the disk once")

	f.site = nil
	assert.Equal(t, first, f.install("12", "cudnn").Toolkit)
	assert.Equal(t, first, f.install("12", "cudnn=9.14").Toolkit)
	again, err := f.Install(t.Context(), forGPU(t, request("12", "cudnn"), "7.0"))
	require.NoError(t, err)
	assert.Equal(t, plan.Toolkit, again.Toolkit)

	removals, err := f.Uninstall(t.Context(), "12.4", "")
	require.NoError(t, err)
	assert.Len(t, removals, 2)
	assert.Empty(t, tree.Remaining(first.Dir, 1), tree.Remaining(plan.Toolkit.Dir, 1))
}

func TestTwoVersionsOfAnAddOnFromConda(t *testing.T) {
	useFakeConda(t)
	f := newFixture(t)
	first := f.installFromConda("12.4", "cudnn=9.14", "nvcc").Toolkit
	second := f.installFromConda("12.4", "cudnn=9.10").Toolkit
	assert.Contains(t, contents(t, first.Dir), "conda-meta/cudnn-9.14-1.json")
	assert.Contains(t, contents(t, second.Dir), "conda-meta/cudnn-9.10-1.json")
	assert.Equal(t, second.Dir+"\n", contents(t, second.Dir)["include/cuda-nvcc-impl.h"])
}

func TestRuntimeOnly(t *testing.T) {
	t.Parallel()
	f, order := newFixture(t, "12.4.1"), request("12.4", "cusparse")
	order.RuntimeOnly = true
	plan, err := f.Install(t.Context(), order)
	require.NoError(t, err)
	assert.Equal(t, []string{"cuda_cudart", "libcusparse", "libnvjitlink"}, names(plan))
}
