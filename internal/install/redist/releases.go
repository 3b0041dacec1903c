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

// CUDA is the product of the toolkit itself. Each add-on is a product of its own.
const CUDA = "cuda"

// FirstRelease is the oldest release whose manifest holds a toolkit.
const FirstRelease = "11.4.2"

// KnownReleases returns the releases that are tried on a mirror that does not list its directories, the newest first.
func KnownReleases(product string) []string {
	var text string
	switch product {
	case CUDA:
		text = `11.4.2 11.4.3 11.4.4 11.5.0 11.5.1 11.5.2 11.6.0 11.6.1 11.6.2 11.7.0 11.7.1 11.8.0
			12.0.0 12.0.1 12.1.0 12.1.1 12.2.0 12.2.1 12.2.2 12.3.0 12.3.1 12.3.2 12.4.0 12.4.1 12.5.0 12.5.1
			12.6.0 12.6.1 12.6.2 12.6.3 12.8.0 12.8.1 12.8.2 12.9.0 12.9.1 12.9.2
			13.0.0 13.0.1 13.0.2 13.0.3 13.1.0 13.1.1 13.1.2 13.2.0 13.2.1 13.2.2 13.3.0 13.3.1 13.4.1 13.4.2 13.4.3 13.5.0`
	case "cudnn":
		text = "8.5.0 8.9.6 9.1.1 9.10.2 9.14.0"
	case "cutensor":
		text = "2.2.0 2.3.1"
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

// Releases returns the releases of a product that a site may have, the newest first.
// If listed is false, they are those that we know of, and the site may lack any of them.
func Releases(ctx context.Context, site *fetch.Site, product string) (releases []string, listed bool, err error) {
	listing, err := site.Read(ctx, product+"/redist/", maxManifestSize)
	if err != nil && !errors.Is(err, fetch.ErrMissing) {
		return nil, false, err
	}
	for _, match := range regexp.MustCompile(`redistrib_(\d{1,4}(?:\.\d{1,4}){2,3})\.json`).FindAllSubmatch(listing, -1) {
		if release := string(match[1]); product != CUDA || CompareReleases(release, FirstRelease) >= 0 {
			releases = append(releases, release)
		}
	}
	if len(releases) == 0 {
		return KnownReleases(product), false, nil
	}
	slices.SortFunc(releases, func(a, b string) int { return CompareReleases(b, a) })
	return slices.Compact(releases), true, nil
}

// Load fetches a manifest. The error for one that the site lacks matches fetch.ErrMissing.
func Load(ctx context.Context, site *fetch.Site, product, release string) (*Manifest, error) {
	data, err := site.Read(ctx, manifestPath(product, release), maxManifestSize)
	if err != nil {
		return nil, err
	}
	return ParseManifest(product, release, data)
}
