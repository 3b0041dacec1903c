// Package mirror builds small stand-ins for NVIDIA's download site, for tests. It shares no code with the installer.
package mirror

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// Site is a directory that is laid out like NVIDIA's site.
type Site struct {
	Dir string

	tb        testing.TB
	platform  string
	manifests map[string]map[string]any
}

// New returns an empty site for a platform, such as "linux-x86_64".
func New(tb testing.TB, platform string) *Site {
	return &Site{Dir: tb.TempDir(), tb: tb, platform: platform, manifests: map[string]map[string]any{}}
}

// For returns the same site, to publish archives for another platform.
func (s *Site) For(platform string) *Site {
	other := *s
	other.platform = platform
	return &other
}

// URL is the value for CUDA_ENV_MIRROR.
func (s *Site) URL() string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.Dir), "/")}).String()
}

// Add publishes or replaces an archive of a CUDA release, and returns its file. It adds the top directory and a LICENSE.
func (s *Site) Add(release, name string, entries ...Entry) string {
	s.tb.Helper()
	return s.AddVariant("cuda", release, name, "", entries...)
}

// AddVariant is like Add, but for any product, such as "cudnn". If the manifest is to have one archive for each CUDA
// major, variant names this one, as in "cuda12". Otherwise it is empty.
func (s *Site) AddVariant(product, release, name, variant string, entries ...Entry) string {
	s.tb.Helper()
	top := fmt.Sprintf("%s-%s-%s%s-archive", name, s.platform, release, variant)
	entries = append(slices.Clone(entries), File("LICENSE", "terms of "+name))
	for i := range entries {
		entries[i].Name = top + "/" + entries[i].Name
	}
	pack, extension := TarXZ, ".tar.xz"
	if strings.HasPrefix(s.platform, "windows") {
		pack, extension = Zip, ".zip"
	}
	data, relative := pack(s.tb, entries...), name+"/"+s.platform+"/"+top+extension
	fields := map[string]any{"relative_path": relative, "sha256": fmt.Sprintf("%x", sha256.Sum256(data)), "size": strconv.Itoa(len(data))}

	file := product + "/redist/redistrib_" + release + ".json"
	if s.manifests[file] == nil {
		s.manifests[file] = map[string]any{"release_date": "2025-01-01"}
	}
	entry, _ := s.manifests[file][name].(map[string]any)
	if entry == nil {
		entry = map[string]any{"version": release + ".7"}
	}
	if variant != "" {
		variants, _ := entry[s.platform].(map[string]any)
		if variants == nil {
			variants = map[string]any{}
		}
		variants[variant] = fields
		fields = variants
	}
	entry[s.platform] = fields
	s.manifests[file][name] = entry
	manifest, err := json.Marshal(s.manifests[file])
	require.NoError(s.tb, err)
	s.write(file, manifest)
	return s.write(product+"/redist/"+relative, data)
}

// AddToolkit publishes the archives of a compiler, NVRTC and some libraries. Each holds include/NAME.h alone.
func (s *Site) AddToolkit(release string) {
	s.tb.Helper()
	names := []string{"cuda_nvcc", "cuda_cudart", "cuda_cccl", "cuda_nvrtc", "libcublas", "libcusparse", "libcusolver", "cuda_opencl"}
	if release >= "12" {
		names = append(names, "libnvjitlink")
	}
	if release >= "13" {
		names = append(names, "cuda_crt", "libnvvm")
	}
	if release >= "13.3" {
		names[slices.Index(names, "cuda_cccl")] = "cccl"
	}
	for _, name := range names {
		s.Add(release, name, File("include/"+name+".h", release))
	}
}

func (s *Site) write(name string, data []byte) string {
	file := filepath.Join(s.Dir, name)
	testenv.WriteFile(s.tb, file, string(data), 0o644)
	return file
}
