package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/store"
)

// addOnOf returns the add-on that an entry belongs to, such as cuSPARSELt for "libcusparse_lt". It returns nil for an
// entry of CUDA's own manifest, such as "cuda_nvcc".
func addOnOf(entry string, cuda version.Version) *component.Row {
	for i := range component.Table {
		if row := &component.Table[i]; row.Archive.Product != "" && slices.Contains(row.Archive.Keys.For(cuda), entry) {
			return row
		}
	}
	return nil
}

// isNumberedLikeItsProduct reports whether an add-on's version is also the version in its manifest's file name, as
// cuDNN 9.10.2 is in redistrib_9.10.2.json. It is false for a library that NVIDIA ships inside a larger product:
// cuStateVec 1.9 is in cuQuantum 25.06.
func isNumberedLikeItsProduct(row *component.Row) bool {
	return row.Archive.Product == string(row.Name)
}

// chooseAddOn returns the newest archive of an add-on that has the wanted or installed version, and suits the toolkit and the GPUs.
func (n nvidia) chooseAddOn(ctx context.Context, q question, row *component.Row, entry string) (store.Part, error) {
	product, platform := row.Archive.Product, manifestPlatform(q.platform)
	catalog := store.Catalog{Source: store.NVIDIA, Platform: q.platform, CUDA: minorOf(q.release)}
	kept, _ := findPart(q.keep, entry)
	wanted := kept.Version
	for _, name := range q.components {
		if slices.Contains(catalog.PartsOf(name), entry) {
			wanted = cmp.Or(wanted, name.Version())
		}
	}
	releases, err := n.addOnReleases(ctx, row, wanted)
	if err != nil {
		return store.Part{}, err
	}
	// lastSeries is the newest version that the driver supports, such as [9, 25] for cuDNN 9.25.x.
	lastSeries, hasLimit := version.Numbers(compat.LastSeriesForDriver(row.Name, catalog.CUDA, q.Hardware.Driver))
	var refused, unsuitable error
	lacksSuitable := false // Whether a release would suit, but the site has no manifest for it.
	for _, release := range releases {
		numbers, _ := version.Numbers(release)
		series := numbers[:min(len(numbers), len(lastSeries))]
		if hasLimit && wanted == "" && slices.Compare(series, lastSeries) > 0 {
			unsuitable = fmt.Errorf("%s %s needs a newer driver", row.AddOn.Title, release)
			continue
		}
		// Check the release's number before downloading its manifest. For an old GPU, that skips dozens of cuDNN's
		// manifests. A version that is already installed or locked is not checked again.
		if err := compat.CheckAddOn(row.Name, release, catalog.CUDA, q.Hardware.GPUs); err != nil && kept.Version == "" {
			unsuitable = fmt.Errorf("%s %s is unsuitable, because %w", row.AddOn.Title, release, err)
			continue
		}
		manifest, err := n.index.Load(ctx, product, release)
		if errors.Is(err, redist.ErrNoManifest) {
			lacksSuitable = true
			if errors.Is(err, fetch.ErrRefused) {
				refused = err
			}
			continue
		}
		if err != nil {
			return store.Part{}, err
		}
		archive, found, err := manifest.Archive(entry, platform, catalog.CUDA.Major)
		if err != nil {
			return store.Part{}, err
		}
		// Manifests that were published after CUDA 13 have one archive for each CUDA major. So an entry with a single
		// archive is not for CUDA 13 or later, unless the add-on does not use CUDA at all.
		isForThisMajor := archive.HasVariants || catalog.CUDA.Major < 13 || row.AddOn.AnyCUDA
		if found && isForThisMajor && versionsAgree(archive.Version, wanted) {
			return partOf(archive), nil
		}
	}
	if refused != nil {
		return store.Part{}, refused
	}
	what := strings.TrimSpace(row.AddOn.Title + " " + wanted)
	text := fmt.Sprintf("%s has no release for CUDA %s on %s", n.site.URL(product+"/redist/"), catalog.CUDA, platform)
	advice := ""
	switch {
	case unsuitable != nil:
		text += fmt.Sprintf(" that can be used here: %v", unsuitable)
		advice = "Ask for another version of it or of CUDA. To build for other GPUs, name them with --gpu."
		if lacksSuitable {
			text += ". The site has no manifest of a release that would suit. " + useAMirror
		}
	case wanted != "" && !isNumberedLikeItsProduct(row):
		text += fmt.Sprintf(" with that number. NVIDIA ships it inside %s, which is numbered differently: leave the version out", product)
	default:
		text += ". " + useAMirror
		advice = useCondaForge
	}
	return store.Part{}, noFit{advised{fmt.Errorf("%w %s: %s", ErrUnavailable, what, text), advice}}
}

// addOnReleases returns the releases of an add-on's product that may hold a version, the newest first.
func (n nvidia) addOnReleases(ctx context.Context, row *component.Row, wanted string) ([]string, error) {
	releases, listed, err := n.index.Releases(ctx, row.Archive.Product)
	if err != nil || !isNumberedLikeItsProduct(row) {
		return releases, err
	}
	// A mirror that does not list its directories may have a release that redist.KnownReleases lacks. Guess its name
	// from the wanted version: "9.27" gives "9.27.0", and "9.27.1.4" gives "9.27.1".
	numbers := strings.Split(wanted, ".")
	if !listed && len(numbers) >= 2 {
		guess := strings.Join(append(numbers, "0")[:3], ".")
		if !slices.Contains(releases, guess) {
			releases = append(releases, guess)
		}
	}
	return slices.DeleteFunc(releases, func(release string) bool { return !versionsAgree(release, wanted) }), nil
}

// versionsAgree reports whether one version starts with the numbers of the other, as 9.10.2.21 does with 9.10.
func versionsAgree(a, b string) bool {
	x, _ := version.Numbers(a)
	y, _ := version.Numbers(b)
	common := min(len(x), len(y))
	return slices.Equal(x[:common], y[:common])
}
