package install

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
	"github.com/cudaenv/cudaenv/internal/testing/mirror"
)

const platform = "linux-x86_64"

// statusFunc is a Reporter with no progress bar.
type statusFunc func(string)

func (s statusFunc) Status(line string)               { s(line) }
func (statusFunc) Progress(int64) (func(int), func()) { return func(int) {}, func() {} }

// fixture is an installer with an empty store and a mirror of its own.
type fixture struct {
	*Installer
	t       *testing.T
	mirror  *mirror.Site
	address string
}

func newFixture(t *testing.T, releases ...string) *fixture {
	site := mirror.New(t, platform)
	for _, release := range releases {
		site.AddToolkit(release)
	}
	f := fixtureAt(t, filepath.Join(t.TempDir(), "store"), site.URL())
	f.mirror = site
	return f
}

func fixtureAt(t *testing.T, dir, address string) *fixture {
	f := &fixture{Installer: New(store.At(host.Real(), dir)), t: t, address: address}
	f.platform = store.Platform{OS: "linux", Arch: "amd64"}
	f.site = func() (*fetch.Site, error) {
		site, err := fetch.New(f.address)
		require.NoError(t, err)
		site.Delay = time.Millisecond
		return site, nil
	}
	return f
}

// serve puts the mirror behind a loopback server. intercept reports whether it has answered a request.
func (f *fixture) serve(intercept func(http.ResponseWriter, *http.Request) bool) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			http.FileServer(http.Dir(f.mirror.Dir)).ServeHTTP(w, r)
		}
	}))
	f.t.Cleanup(server.Close)
	f.address = server.URL
}

func request(version string, require ...string) resolve.Order {
	return resolve.Order{Version: version, Require: resolve.SplitComponents(require...)}
}

func (f *fixture) install(version string, components ...string) Plan {
	f.t.Helper()
	plan, err := f.Install(f.t.Context(), request(version, components...))
	require.NoError(f.t, err)
	return plan
}

func names(plan Plan) (all []string) {
	for _, download := range plan.Downloads {
		all = append(all, download.Name)
	}
	slices.Sort(all)
	return all
}

// contents returns the content of each file below dir, and the target of each link.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, name := range tree.Remaining(dir, -1) {
		content, err := os.Readlink(filepath.Join(dir, name))
		if err != nil {
			data, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(t, err)
			content = string(data)
		}
		files[name] = content
	}
	return files
}

func forGPU(t *testing.T, order resolve.Order, list string) resolve.Order {
	gpus, err := compat.ParseGPUs(list)
	require.NoError(t, err)
	order.Hardware.GPUs = gpus
	return order
}
