package redist

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/install/fetch"
)

// CUDA is the name of the toolkit's own product. A product is a top directory of NVIDIA's site, with its own manifests.
// Each add-on, such as "cudnn", is another product.
const CUDA = "cuda"

// FirstRelease is the oldest release whose manifest holds a toolkit.
const FirstRelease = "11.4.2"

// KnownReleases returns the releases of a product to try on a mirror that does not list its directories, the newest
// first.
//
// The releases of the add-ons are a selection from the manifests that are kept in https://github.com/NixOS/nixpkgs
// (pkgs/development/cuda-modules) and https://github.com/nixos-cuda/cuda-legacy.
func KnownReleases(product string) []string {
	var text string
	switch product {
	case CUDA:
		text = `11.4.2 11.4.3 11.4.4 11.5.0 11.5.1 11.5.2 11.6.0 11.6.1 11.6.2 11.7.0 11.7.1 11.8.0
			12.0.0 12.0.1 12.1.0 12.1.1 12.2.0 12.2.1 12.2.2 12.3.0 12.3.1 12.3.2 12.4.0 12.4.1 12.5.0 12.5.1
			12.6.0 12.6.1 12.6.2 12.6.3 12.8.0 12.8.1 12.8.2 12.9.0 12.9.1 12.9.2
			13.0.0 13.0.1 13.0.2 13.0.3 13.1.0 13.1.1 13.1.2 13.2.0 13.2.1 13.2.2 13.3.0 13.3.1 13.4.1 13.4.2 13.4.3 13.5.0`
	case "cudnn":
		text = "8.5.0 8.9.6 8.9.7 9.1.1 9.8.0 9.10.2 9.13.0 9.14.0 9.20.0 9.22.0"
	case "cutensor":
		text = "2.2.0 2.3.1 2.4.1 2.6.0"
	case "cusparselt":
		text = "0.6.3 0.7.1 0.8.1 0.9.0 0.10.0"
	case "cudss":
		text = "0.5.0 0.6.0 0.7.1 0.8.0 1.0.0"
	case "cublasmp":
		text = "0.5.1 0.6.0 0.8.1 0.11.0"
	case "cusolvermp":
		text = "0.6.0 0.7.2 0.8.0 0.10.0"
	case "cuquantum":
		text = "25.06.0 25.11.1 26.01.0"
	case "nvpl":
		text = "25.5 25.11"
	}
	releases := strings.Fields(text)
	slices.Reverse(releases)
	return releases
}

// CompareReleases orders releases such as "12.4.1" by number.
func CompareReleases(a, b string) int {
	x, _ := version.Numbers(a)
	y, _ := version.Numbers(b)
	return slices.Compare(x, y)
}

// ErrNoManifest is matched by the error for a release that a site does not have.
var ErrNoManifest = errors.New("no manifest")

// Index reads a site's listings and manifests, each at most once. It is for one goroutine.
type Index struct {
	site      *fetch.Site
	listings  map[string][]string // The releases of each product. Empty if the site does not list its directories.
	manifests map[string]*Manifest
}

// NewIndex returns the index of a site. It makes no request.
func NewIndex(site *fetch.Site) *Index {
	return &Index{site: site, listings: map[string][]string{}, manifests: map[string]*Manifest{}}
}

// Releases returns the releases of a product that the site may have, the newest first.
// If listed is false, they are those that we know of, and the site may lack any of them.
func (x *Index) Releases(ctx context.Context, product string) (releases []string, listed bool, err error) {
	if _, isRead := x.listings[product]; !isRead {
		page, err := x.site.Read(ctx, product+"/redist/", maxManifestSize)
		if err != nil && !errors.Is(err, fetch.ErrMissing) {
			return nil, false, err
		}
		x.listings[product] = parseListing(product, page)
	}
	if len(x.listings[product]) == 0 {
		return KnownReleases(product), false, nil
	}
	return slices.Clone(x.listings[product]), true, nil
}

func parseListing(product string, page []byte) (releases []string) {
	for _, match := range regexp.MustCompile(`redistrib_(\d{1,4}(?:\.\d{1,4}){1,3})\.json`).FindAllSubmatch(page, -1) {
		if release := string(match[1]); product != CUDA || isToolkitRelease(release) {
			releases = append(releases, release)
		}
	}
	slices.SortFunc(releases, func(a, b string) int { return CompareReleases(b, a) })
	return slices.Compact(releases)
}

// isToolkitRelease reports whether a release of the product CUDA has three numbers, and is new enough to hold a
// toolkit.
func isToolkitRelease(release string) bool {
	return strings.Count(release, ".") == 2 && CompareReleases(release, FirstRelease) >= 0
}

// Load returns a manifest.
func (x *Index) Load(ctx context.Context, product, release string) (*Manifest, error) {
	path := manifestPath(product, release)
	if manifest := x.manifests[path]; manifest != nil {
		return manifest, nil
	}
	data, err := x.site.Read(ctx, path, maxManifestSize)
	// HTTP 403 may mean that the file is missing, but not if the site lists it.
	isWithheld := errors.Is(err, fetch.ErrRefused) && slices.Contains(x.listings[product], release)
	if errors.Is(err, fetch.ErrMissing) && !isWithheld {
		return nil, missingManifest{err}
	}
	if err != nil {
		return nil, err
	}
	x.manifests[path], err = ParseManifest(product, release, data)
	return x.manifests[path], err
}

// missingManifest wraps the error of a download, so that it also matches ErrNoManifest.
type missingManifest struct{ error }

func (m missingManifest) Unwrap() []error { return []error{m.error, ErrNoManifest} }
