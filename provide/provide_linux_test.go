//go:build !nodlopen

package provide_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/fakefs"
	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
	"github.com/cudaenv/cudaenv/internal/testing/mirror"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
	"github.com/cudaenv/cudaenv/provide"
	"github.com/cudaenv/cudaenv/toolkit"
)

// customer is a machine with an empty store, and a mirror of small toolkits on the loopback interface.
type customer struct {
	dir      string
	finder   toolkit.Finder // It accepts no toolkit outside dir, so this machine's own do not count.
	requests atomic.Int32
	onFetch  func(*http.Request)
}

func newCustomer(tb testing.TB, releases ...string) *customer {
	c := &customer{dir: tb.TempDir(), onFetch: func(*http.Request) {}}
	c.finder.Accept = func(found *toolkit.Toolkit) error {
		if !strings.HasPrefix(found.Root, c.dir) {
			return errors.New("it is not this test's")
		}
		return nil
	}
	library, err := os.ReadFile(testenv.SharedLibrary(tb, c.dir+"/any.so", "int any;", "-nostdlib", "-s"))
	require.NoError(tb, err)
	site := mirror.New(tb, redist.Platform(runtime.GOOS, runtime.GOARCH))
	for _, release := range releases {
		addToolkit(site, release, string(library))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.requests.Add(1)
		c.onFetch(r)
		http.FileServer(http.Dir(site.Dir)).ServeHTTP(w, r)
	}))
	tb.Cleanup(server.Close)
	tb.Setenv("CUDA_ENV_MIRROR", server.URL)
	tb.Setenv("CUDA_ENV_HOME", c.dir+"/store")
	return c
}

func addToolkit(site *mirror.Site, release, library string) {
	major, minor := release[:2], release[:4]
	number := major + "0" + release[3:4] + "0"
	shared := func(stem, version string) mirror.Entry { return mirror.File("lib/lib"+stem+".so."+version, library) }
	site.AddToolkit(release)
	site.Add(release, "cuda_cudart", shared("cudart", major), shared("cudart", release),
		mirror.File("include/cuda.h", "#define CUDA_VERSION "+number+"\n"),
		mirror.File("include/cuda_runtime_api.h", "#define CUDART_VERSION "+number+"\n"))
	site.Add(release, map[string]string{"12": "cuda_nvcc", "13": "cuda_crt"}[major], mirror.File("include/crt/host_config.h", "\n"))
	site.Add(release, "cuda_cccl", mirror.File("include/cub/version.cuh", "\n"))
	site.Add(release, "cuda_nvrtc", shared("nvrtc", major), shared("nvrtc-builtins", minor))
	site.Add(release, "libcublas", shared("cublas", major), shared("cublasLt", major))
}

// provide returns the toolkit, and the names of the archives that Approve was asked about.
func (c *customer) provide(tb testing.TB, finder toolkit.Finder, options provide.Options) (*toolkit.Toolkit, []string) {
	var archives []string
	options.Approve = func(plan provide.Plan) error {
		for _, download := range plan.Downloads {
			archives = append(archives, download.Name)
		}
		return nil
	}
	finder.Accept = c.finder.Accept
	found, err := provide.Toolkit(context.Background(), finder, options)
	require.NoError(tb, err)
	return found, archives
}

// withDriver runs the test again in a child whose driver is the test double, and reports whether this is that child.
func withDriver(t *testing.T, settings ...string) bool {
	if !testenv.InChild() {
		t.Parallel()
		testenv.RunInChild(t, append(settings, "LD_LIBRARY_PATH="+filepath.Dir(cudadouble.Library(t)))...)
	}
	return testenv.InChild()
}

func TestItFetchesOnlyWhatWasAskedFor(t *testing.T) {
	if !withDriver(t) {
		return
	}
	c := newCustomer(t, "12.9.1", "13.0.2")
	found, archives := c.provide(t, toolkit.Finder{Require: []toolkit.Component{toolkit.CuBLAS}}, provide.Options{})
	assert.ElementsMatch(t, []string{"cuda_cudart", "libcublas"}, archives)
	assert.Equal(t, "13.0", found.Version.String())
	assert.Empty(t, found.Warnings, "it need not be able to compile")

	found, archives = c.provide(t, toolkit.Finder{}, provide.Options{})
	assert.ElementsMatch(t, []string{"cuda_nvrtc", "cuda_crt", "cuda_cccl"}, archives)
	assert.True(t, found.Complete())

	cudart := testenv.SharedLibrary(t, c.dir+"/build/libcudart.so.12", "int any;", "-Wl,-soname,libcudart.so.12")
	plugin := testenv.SharedLibrary(t, c.dir+"/plugin.so", "int plugin;", "-Wl,--no-as-needed", cudart)
	found, archives = c.provide(t, toolkit.Finder{}, provide.Options{ForFile: plugin})
	assert.Equal(t, []string{"cuda_cudart"}, archives)
	assert.Equal(t, "12.9", found.Version.String())

	c.requests.Store(0)
	_, archives = c.provide(t, toolkit.Finder{}, provide.Options{Dir: c.dir + "/unused"})
	assert.Empty(t, archives)
	assert.Zero(t, c.requests.Load(), "a toolkit fits")
	assert.NoDirExists(t, c.dir+"/unused")
}

func TestAToolkitThatTheHardwareCannotUseDoesNotCount(t *testing.T) {
	for name, settings := range map[string][]string{
		"an old driver":             {"CUDADOUBLE_VERSION=12090"},
		"an old driver with no GPU": {"CUDADOUBLE_VERSION=12090", "CUDADOUBLE_DEVICES=0"},
		"an old GPU":                {"CUDADOUBLE_CAPABILITY=6.1"},
	} {
		t.Run(name, func(t *testing.T) {
			if !withDriver(t, settings...) {
				return
			}
			c := newCustomer(t, "12.9.1", "13.0.2")
			for _, header := range []string{"cuda.h", "cuda_runtime_api.h", "crt/host_config.h", "cub/version.cuh"} {
				testenv.WriteFile(t, c.dir+"/cuda/include/"+header, "#define CUDA_VERSION 13000\n", 0o644)
			}
			for _, library := range []string{"libnvrtc.so.13", "libnvrtc-builtins.so.13.0"} {
				testenv.SharedLibrary(t, c.dir+"/cuda/lib64/"+library, "int any;")
			}
			t.Setenv("CUDA_HOME", c.dir+"/cuda")
			tooNew, err := c.finder.Find()
			require.NoError(t, err)
			require.True(t, tooNew.Complete())

			for _, finder := range []toolkit.Finder{{Version: "13", Accept: c.finder.Accept}, {Root: tooNew.Root}} {
				_, err = provide.Toolkit(context.Background(), finder, provide.Options{})
				require.ErrorIs(t, err, toolkit.ErrNotFound)
				assert.Zero(t, c.requests.Load())
			}
			found, _ := c.provide(t, toolkit.Finder{}, provide.Options{})
			assert.Equal(t, "12.9", found.Version.String())
		})
	}
}

func TestConcurrentCallsInstallOnce(t *testing.T) {
	if !withDriver(t) {
		return
	}
	c := newCustomer(t, "13.0.2")
	var plans []provide.Plan
	var received, total int64
	options := provide.Options{
		Dir:      c.dir + "/the app's own",
		Approve:  func(plan provide.Plan) error { plans = append(plans, plan); return nil },
		Progress: func(done, all int64) { received, total = done, all },
	}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			found, err := provide.Toolkit(context.Background(), c.finder, options)
			if assert.NoError(t, err) {
				assert.True(t, found.Complete() && strings.HasPrefix(found.Root, options.Dir), found.Root)
			}
		})
	}
	group.Wait()
	require.Len(t, plans, 1)
	assert.Equal(t, [2]int64{plans[0].Size, plans[0].Size}, [2]int64{received, total})
	assert.Contains(t, plans[0].Licence, "https://")
	assert.NoDirExists(t, c.dir+"/store")
	assert.Equal(t, c.dir+"/store", os.Getenv("CUDA_ENV_HOME"))
}

func TestARefusalOrACancellationInstallsNothing(t *testing.T) {
	if !withDriver(t) {
		return
	}
	c := newCustomer(t, "13.0.2")
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	c.onFetch = func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tar.xz") {
			cancel()
			<-r.Context().Done()
		}
	}
	declined := errors.New("declined")
	_, err := provide.Toolkit(ctx, c.finder, provide.Options{Approve: func(provide.Plan) error { return declined }})
	require.ErrorIs(t, err, declined)
	require.NoError(t, ctx.Err(), "an archive was fetched without consent")

	for range 2 { // The second call is cancelled from the start.
		_, err = provide.Toolkit(ctx, c.finder, provide.Options{})
		require.ErrorIs(t, err, context.Canceled)
	}
	left, err := filepath.Glob(c.dir + "/store/toolkits/[0-9]*")
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAnErrorAboutTheDirectoryNamesTheOption(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CUDA_ENV_MIRROR", "file://"+t.TempDir())
	testenv.WriteFile(t, dir+"/store-format", "99\n", 0o644)
	none := toolkit.Finder{Accept: func(*toolkit.Toolkit) error { return errors.New("it is not this test's") }}
	_, err := provide.Toolkit(context.Background(), none, provide.Options{Dir: dir})
	require.ErrorContains(t, err, "Options.Dir")
	assert.NotRegexp(t, "CUDA_ENV_HOME|cuda-env", err.Error())
}

func TestInvalidRequests(t *testing.T) {
	t.Parallel()
	recorded, err := fakefs.Read(strings.NewReader(sketch.Snapshot("linux")))
	require.NoError(t, err)
	for _, finder := range []toolkit.Finder{{Host: recorded}, {Version: "twelve"}, {Require: []toolkit.Component{"cublass"}}} {
		_, err := provide.Toolkit(context.Background(), finder, provide.Options{Dir: t.TempDir()})
		require.ErrorIs(t, err, toolkit.ErrInvalid)
	}
	_, err = provide.Toolkit(context.Background(), toolkit.Finder{}, provide.Options{ForFile: "absent"})
	require.ErrorIs(t, err, os.ErrNotExist)
}

// BenchmarkPresent compares Toolkit, on a machine whose toolkit fits, with the two steps that it cannot avoid.
// It uses this machine's driver and toolkit. Where either is missing, it uses the test double or a small toolkit.
func BenchmarkPresent(b *testing.B) {
	if _, err := (toolkit.Finder{}).Driver(); err != nil {
		b.Setenv("LD_LIBRARY_PATH", filepath.Dir(cudadouble.Library(b)))
	}
	finder := toolkit.Finder{Require: []toolkit.Component{toolkit.NVRTC}}
	if _, err := finder.Find(); err != nil {
		newCustomer(b, "13.0.2").provide(b, finder, provide.Options{})
	}
	findAndStart := func(b *testing.B) {
		_, err := finder.Find()
		require.NoError(b, err)
		cuda, err := driver.Open()
		require.NoError(b, err)
		require.NoError(b, cuda.Init())
	}
	findAndStart(b) // A process starts the driver only once, so neither side should pay for that.
	b.Run("FindAndStartDriver", func(b *testing.B) {
		for b.Loop() {
			findAndStart(b)
		}
	})
	b.Run("Toolkit", func(b *testing.B) {
		refuse := func(plan provide.Plan) error { return fmt.Errorf("no toolkit fits, so it wants %s", plan) }
		for b.Loop() {
			_, err := provide.Toolkit(context.Background(), finder, provide.Options{Approve: refuse})
			require.NoError(b, err)
		}
	})
}
