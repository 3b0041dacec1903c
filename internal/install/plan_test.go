package install

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/testing/mirror"
)

var releases = []string{"13.0.2", "12.9.1", "12.4.1", "12.4.0", "11.8.0"}

func TestChoiceOfRelease(t *testing.T) {
	t.Parallel()
	f := newFixture(t, releases...)
	f.mirror.Add("12.9.1", "cuda_nvprof")
	f.mirror.Add("12.9.1", "cuda_cupti")
	gpus := func(list string) compat.Hardware { return forGPU(t, resolve.Order{}, list).Hardware }
	check := func(t *testing.T) {
		for _, c := range []struct {
			resolve.Order
			want string
		}{
			{request(""), "13.0.2"},
			{request("12"), "12.9.1"},
			{request("12.4"), "12.4.1"},
			{request("cu124"), "12.4.1"},
			{request(" v12.4.0\r"), "12.4.0"},
			{request(">=11.4,<12.5"), "12.4.1"},
			{request("", "nvprof"), "12.9.1"}, // CUDA 13 dropped it.
			{resolve.Order{Hardware: gpus("6.1,9.0")}, "12.9.1"},
			{resolve.Order{Hardware: compat.Hardware{Driver: version.Version{Major: 12, Minor: 6}}}, "12.4.1"},
			{resolve.Order{Framework: version.Version{Major: 12, Minor: 6}}, "12.4.1"},
			{resolve.Order{Framework: version.Version{Major: 12, Minor: version.UnknownMinor}}, "12.9.1"},
		} {
			plan, err := f.Plan(t.Context(), c.Order)
			require.NoError(t, err, c)
			assert.Equal(t, c.want, plan.Toolkit.Release, c)
		}
		listed, err := f.Releases(t.Context(), resolve.Order{})
		require.NoError(t, err)
		assert.Equal(t, releases, listed)
		listed, err = f.Releases(t.Context(), resolve.Order{Version: ">=12.5", Hardware: gpus("7.0")})
		require.NoError(t, err)
		assert.Equal(t, []string{"12.9.1"}, listed)
		assert.NoDirExists(t, f.Store.Dir, "planning changes nothing")
	}
	t.Run("with a listing", check)
	f.serve(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/") {
			w.WriteHeader(http.StatusForbidden)
		}
		return strings.HasSuffix(r.URL.Path, "/")
	})
	t.Run("with none", check)

	t.Run("installed toolkits count only if they fit", func(t *testing.T) {
		f.install("13")
		f.install("12.9")
		for want, r := range map[string]resolve.Order{
			"13.0.2": {}, "12.9.1": {Hardware: gpus("6.1")}, "12.4.1": {Framework: version.Version{Major: 12, Minor: 4}},
		} {
			plan, err := f.Plan(t.Context(), r)
			require.NoError(t, err)
			assert.Equal(t, want, plan.Toolkit.Release)
		}
	})
}

func TestChoiceOfArchives(t *testing.T) {
	t.Parallel()
	f := newFixture(t, releases...)
	for _, c := range [][3]string{
		{"12.4", "", "cuda_cccl cuda_cudart cuda_nvcc cuda_nvrtc"},
		{"13.0", "", "cuda_cccl cuda_crt cuda_cudart cuda_nvcc cuda_nvrtc libnvvm"},
		{"13.0", "NVCC", "cuda_cccl cuda_crt cuda_cudart cuda_nvcc libnvvm"},
		{"13.0", "cublas-dev", "cuda_cccl cuda_crt cuda_cudart cuda_nvrtc libcublas"},
		{"12.4", "cusolver", "cuda_cccl cuda_cudart cuda_nvcc libcublas libcusolver libcusparse libnvjitlink"},
		{"11.8", "libcusparse", "cuda_cccl cuda_cudart cuda_nvcc libcusparse"},
		{"12.4", "libcusparse cuda_opencl", "cuda_cccl cuda_cudart cuda_nvcc cuda_opencl libcusparse libnvjitlink"},
	} {
		plan, err := f.Plan(t.Context(), request(c[0], c[1]))
		require.NoError(t, err, c)
		assert.Equal(t, strings.Fields(c[2]), names(plan), c)
	}
}

func TestAddOnMatchesTheMajor(t *testing.T) {
	t.Parallel()
	f := newFixture(t, releases...)
	for _, published := range [][2]string{{"9.9.0", "cuda11"}, {"9.10.2", "cuda11"}, {"9.10.2", "cuda12"}, {"9.14.0", "cuda12"}, {"9.14.0", "cuda13"}} {
		f.mirror.AddVariant("cudnn", published[0], "cudnn", published[1], mirror.File("include/cudnn.h", published[0]+" "+published[1]))
	}
	for cuda, want := range map[string]string{"11": "9.10.2 cuda11", "12": "9.14.0 cuda12", "13": "9.14.0 cuda13"} {
		assert.Equal(t, want, contents(t, f.install(cuda, "cudnn").Toolkit.Dir)["include/cudnn.h"])
	}
	f.mirror.AddVariant("cutensor", "2.2.0", "libcutensor", "", mirror.File("lib/11/libcutensor.so", "11"), mirror.File("lib/12/libcutensor.so", "12"))
	assert.Equal(t, "11", contents(t, f.install("11", "cutensor").Toolkit.Dir)["lib/libcutensor.so"])
	_, err := f.Install(t.Context(), request("13", "cutensor"))
	assert.ErrorContains(t, err, "no release for CUDA 13")
}

func TestErrorsSayWhatToDo(t *testing.T) {
	t.Parallel()
	f := newFixture(t, releases...)
	for _, c := range []struct {
		resolve.Order
		want    error
		message string
	}{
		{request("twelve"), discover.ErrInvalid, "not a CUDA version"},
		{request("12", "../x"), discover.ErrInvalid, "unknown component"},
		{request("12", "cublass"), discover.ErrInvalid, "cuda_opencl"},
		{request("12.7"), ErrUnavailable, "install --list"},
		{request("12.4.9"), ErrUnavailable, "install --list"},
		{request("12.5"), ErrUnavailable, "CUDA_ENV_MIRROR"},
		{request("11.2"), ErrUnavailable, "start at CUDA 11.4.2"},
		{request("11.4.1"), ErrUnavailable, "start at CUDA 11.4.2"},
		{request("12", "nccl"), ErrUnavailable, "--from conda-forge"},
		{request("11", "nvjitlink"), ErrUnavailable, "another version"},
		{request("12", "cufft"), ErrUnavailable, "does not have it for linux-x86_64"},
		{resolve.Order{Hardware: compat.Hardware{Driver: version.Version{Major: 10, Minor: 2}}}, ErrUnavailable, "supports only CUDA 10.2"},
	} {
		_, err := f.Plan(t.Context(), c.Order)
		require.ErrorIs(t, err, c.want, c)
		assert.ErrorContains(t, err, c.message)
		library := *f.Installer
		library.InLibrary = true
		_, err = library.Plan(t.Context(), c.Order)
		assert.NotRegexp(t, `cuda-env| --`, err)
	}
	f.serve(func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	var lines []string
	f.Report = statusFunc(func(line string) { lines = append(lines, line) })
	_, err := f.Install(t.Context(), resolve.Order{})
	assert.Equal(t, []string{"A download failed or stalled: trying again"}, lines)
	assert.Regexp(t, `(?s)cannot download http://127.*CUDA_ENV_MIRROR.*--from conda-forge`, err)
}

func TestARefusalNamesTheStatusAndThePassword(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "12.4.1")
	for _, refused := range []string{"/", ".json", ".tar.xz", "/cudnn/"} {
		f.serve(func(w http.ResponseWriter, r *http.Request) bool {
			if strings.Contains(r.URL.Path, refused) {
				w.WriteHeader(http.StatusForbidden)
			}
			return strings.Contains(r.URL.Path, refused)
		})
		f.address = strings.Replace(f.address, "//", "//secret@", 1)
		for _, version := range []string{"12.4.1", "12"} {
			order := request(version)
			if refused == "/cudnn/" {
				order = request(version, "cudnn")
			}
			_, err := f.Install(t.Context(), order)
			require.Error(t, err)
			assert.Regexp(t, `(?s)HTTP 403.*password`, err, refused)
			assert.NotContains(t, err.Error(), "secret")
		}
	}
}
