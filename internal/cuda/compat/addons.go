package compat

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// addOnSeries is a run of an add-on's versions that all need the same CUDA and GPUs.
// It lasts from its first version up to that of the next series of the same add-on.
type addOnSeries struct {
	addOn     component.Name
	first     string
	cuda      string     // The range of CUDA releases that it works with. Empty means any that it has a build for.
	oldestGPU Capability // Zero means any.
	// advised is the version to ask a package manager for, if the later series do not suit the machine. It is empty
	// for an add-on's last series, because the manager takes the newest version by itself.
	advised string
}

// addOnLimits is in rising order for each add-on. A version that is newer than the table falls into the last
// series, so a new release is never refused for being unknown.
//
// Sources: for cuDNN's GPUs before 7.5, the support matrices that nixpkgs cites in
// pkgs/development/cuda-modules/packages/cudnn.nix, and conda-forge/cudnn-feedstock issue 124. For the end of
// CUDA 11, NVIDIA's manifests, in which 9.10.2 is the last with a "cuda11" variant. For cuSPARSELt, nixpkgs's
// pkgs/development/cuda-modules: the manifest of 0.7.1 does not say which CUDA it is for.
var addOnLimits = []addOnSeries{
	{addOn: component.CuDNN, first: "0", advised: "8.7"},
	{addOn: component.CuDNN, first: "8.8", oldestGPU: Capability{5, 0}, advised: "9.10"},
	{addOn: component.CuDNN, first: "9.11", cuda: ">=12", oldestGPU: Capability{7, 5}},

	{addOn: "cusparselt", first: "0", cuda: "<13", advised: "0.6"},
	{addOn: "cusparselt", first: "0.7.1", cuda: ">=12.8,<13", advised: "0.7"},
	{addOn: "cusparselt", first: "0.8", cuda: ">=12.9", advised: "0.8"},
	{addOn: "cusparselt", first: "0.10", cuda: ">=13"},
}

// ErrAddOnNeedsLaterMinor is matched by the error of CheckAddOn if the add-on is for the toolkit's
// CUDA major, and suits the GPUs, but NVIDIA supports it only with a later release of that major.
var ErrAddOnNeedsLaterMinor = errors.New("it needs a later CUDA release")

// CheckAddOn returns an error if a version of an add-on, such as "9.14.0", is known not to work with a CUDA release
// or with one of the GPUs. An unknown version or release gives no error. The error calls the add-on "it", as in "it
// needs CUDA >=12, not 11.8", so the caller must name the add-on first.
func CheckAddOn(name component.Name, addOnVersion string, cuda version.Version, gpus []GPU) error {
	numbers, _ := version.Numbers(addOnVersion)
	// A version such as "9", from libcudnn.so.9, is too vague: 9.10 and 9.11 have different limits.
	if len(numbers) < 2 {
		return nil
	}
	for _, series := range slices.Backward(addOnLimits) {
		first, _ := version.Numbers(series.first)
		if series.addOn == name.Base() && slices.Compare(first, numbers) <= 0 {
			return series.check(cuda, gpus)
		}
	}
	return nil
}

func (s addOnSeries) check(cuda version.Version, gpus []GPU) error {
	for _, gpu := range gpus {
		if gpu.Capability.Compare(s.oldestGPU) < 0 {
			return fmt.Errorf("it does not run on %s: it needs %s or later", gpu, s.oldestGPU)
		}
	}
	releases, _ := version.ParseRange(s.cuda) // This cannot fail: a test parses every range of addOnLimits.
	switch {
	case !cuda.Known() || releases.Contains(cuda):
		return nil
	case !releases.Overlaps(cuda.Major):
		return fmt.Errorf("it needs CUDA %s, not %s", s.cuda, cuda)
	case !cuda.Exact():
		return nil
	}
	return fmt.Errorf("%w (%s) than %s", ErrAddOnNeedsLaterMinor, s.cuda, cuda)
}

// LastSeriesForDriver returns the last series of an add-on that a driver can run, such as "9.25", or "" if no limit is known.
// If the driver is unknown, it is taken to be the one that came with the CUDA release.
//
// The builds for CUDA 13 of cuDNN 9.26 and later need driver 615, which came with CUDA 13.4. Source: NVIDIA's support
// matrix, as nixpkgs cites it in pkgs/development/cuda-modules/packages/cudnn.nix.
func LastSeriesForDriver(name component.Name, cuda, driver version.Version) string {
	if !driver.Known() {
		driver = cuda
	}
	isTooOld := driver.Exact() && driver.Compare(version.Version{Major: 13, Minor: 4}) < 0
	if name.Base() == component.CuDNN && cuda.Major == 13 && isTooOld {
		return "9.25"
	}
	return ""
}

// SuitableAddOn returns the name under which to ask a package manager for an add-on. If the add-on's newest
// versions do not suit the CUDA release or the GPUs, that name has a version: "cudnn=9.10" for a V100.
// A name that has a version already, or that is not an add-on's, comes back unchanged.
func SuitableAddOn(name component.Name, cuda version.Version, gpus []GPU) component.Name {
	if name.Version() != "" {
		return name
	}
	for _, series := range slices.Backward(addOnLimits) {
		if series.addOn == name.Base() && series.check(cuda, gpus) == nil {
			return name.WithVersion(series.advised)
		}
	}
	return name
}
