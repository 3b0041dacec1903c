package install

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/install/fetch"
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
	t.Setenv(store.HomeVariable, filepath.Join(t.TempDir(), "store"))
	site := mirror.New(t, platform)
	for _, release := range releases {
		site.AddToolkit(release)
	}
	f := fixtureAt(t, site.URL())
	f.mirror = site
	return f
}

// fixtureAt uses the store that the environment names.
func fixtureAt(t *testing.T, address string) *fixture {
	home, err := store.Locate(host.Real())
	require.NoError(t, err)
	f := &fixture{t: t, address: address}
	f.Installer = &Installer{Store: home, Platform: platform, Report: statusFunc(func(string) {}), Site: func() (*fetch.Site, error) {
		site, err := fetch.New(f.address)
		require.NoError(t, err)
		site.Delay = time.Millisecond
		return site, nil
	}}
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

func request(version string, require ...string) Request {
	return Request{Version: version, Require: resolve.SplitComponents(require...)}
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

// tree returns the content of each file below dir, and the target of each link.
func tree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, walkFiles(dir, func(name string, entry fs.DirEntry) (err error) {
		if entry.Type() == fs.ModeSymlink {
			files[name], err = os.Readlink(filepath.Join(dir, name))
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	}))
	return files
}
