//go:build manifests

package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/store"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// TestRealManifests plans from NVIDIA's own manifests, which are not in this repository:
//
//	CUDAENV_TEST_MANIFESTS=DIR go test -tags manifests -run RealManifests ./internal/install
//
// DIR is absolute, and holds PRODUCT/redistrib_RELEASE.json for cuda, cudnn and cutensor.
func TestRealManifests(t *testing.T) {
	dir, f := os.Getenv("CUDAENV_TEST_MANIFESTS"), newFixture(t)
	files, _ := filepath.Glob(filepath.Join(dir, "*", "redistrib_*.json"))
	require.NotEmpty(t, files)
	var manifests []*redist.Manifest
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		product := filepath.Base(filepath.Dir(file))
		testenv.WriteFile(t, filepath.Join(f.mirror.Dir, product, "redist", filepath.Base(file)), string(data), 0o755)
		m, err := redist.ParseManifest(product, strings.TrimSuffix(strings.TrimPrefix(filepath.Base(file), "redistrib_"), ".json"), data)
		require.NoError(t, err)
		manifests = append(manifests, m)
	}
	plans := 0
	for _, m := range manifests {
		for _, f.platform = range []store.Platform{{OS: "linux", Arch: "amd64"}, {OS: "linux", Arch: "arm64"}, {OS: "linux", Arch: "ppc64le"}, {OS: "windows", Arch: "amd64"}} {
			platform := manifestPlatform(f.platform)
			entries, release := m.Names(platform), minorOf(m.Release)
			if m.Product != redist.CUDA {
				for _, entry := range entries {
					for _, major := range []int{11, 12, 13} {
						_, _, err := m.Archive(entry, platform, major)
						assert.NoError(t, err)
					}
				}
				continue
			} else if !slices.Contains(entries, "cuda_nvcc") {
				continue
			}
			// The default, every entry, every component of those entries, and the add-ons.
			var components []string
			for _, row := range component.Table {
				keys := store.Catalog{Platform: f.platform, CUDA: release}.PartsOf(row.Name)
				if len(keys) > 0 && row.Archive.Product == "" && assert.True(t, m.Has(keys[0]) || row.Name == "cudla", "%s %s", m.Release, keys) &&
					slices.Contains(entries, keys[0]) {
					components = append(components, string(row.Name))
				}
			}
			requests := [][]string{nil, entries, components}
			if platform != "linux-ppc64le" {
				requests = append(requests, []string{"cudnn", "cutensor"})
			}
			for _, wanted := range requests {
				plan, err := f.Plan(t.Context(), request(m.Release, wanted...))
				if assert.NoError(t, err, "%s %s", m.Release, platform) {
					assert.Subset(t, names(plan), []string{"cuda_cudart", "cuda_cccl", "cuda_nvrtc"})
					plans++
				}
			}
		}
	}
	t.Logf("%d manifests gave %d plans", len(manifests), plans)
}
