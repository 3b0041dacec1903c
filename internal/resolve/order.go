package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/lockfile"
	"github.com/cudaenv/cudaenv/internal/store"
)

// Order says what must be installed. Package install turns it into downloads.
type Order struct {
	Version string // A release ("12.4.1") or a range. Empty means any.
	// Require holds components, or the names of entries in NVIDIA's manifest. Empty means nvcc and NVRTC.
	Require []component.Name
	// Source is where to download from. If it is empty, a download comes from NVIDIA, but a toolkit that the store
	// already has from conda-forge is good enough too.
	Source    store.Source
	Hardware  compat.Hardware // What the toolkit must suit, as far as it is known.
	Framework version.Version // The CUDA version of the Python framework, if any. Take its major, and the nearest minor.
	// RuntimeOnly asks only for Require and its dependencies. Otherwise install also adds what is needed to compile a
	// kernel, such as the headers.
	RuntimeOnly bool
	// Lock, unless nil, names the exact archives or packages. Require must be among them.
	Lock *lockfile.Lock
}

// Present returns an installed toolkit that has everything that the request needs. It returns nil if one must be
// installed.
func (r *Request) Present() (*discover.Installation, error) {
	_, result, err := r.search(accepting(r.queryForAnyHardware(), r.checkLacksNothing), discover.Find)
	switch {
	case err == nil:
		return result.Chosen, nil
	case errors.Is(err, discover.ErrNotFound) && !errors.Is(err, discover.ErrStrict):
		return nil, nil
	}
	return nil, err
}

// Order returns what to install for the request, with warnings for the user. For an empty source, see Order.Source.
//
// It starts the driver only if the hardware can change the result. If no release suits the hardware, that is an error
// with ForGPU or ToRun. Otherwise it is a warning, because the user may be building for another machine.
func (r *Request) Order(source store.Source) (order Order, warnings []string, err error) {
	order = r.plainOrder(source)
	if r.File != nil && r.Lock == nil {
		order.Version = bothRanges(order.Version, r.versionsAfterOutdated())
	}
	if IsJetson(r.Machine) {
		warnings = append(warnings, "this is a Jetson, and the toolkit is for Arm servers: its programs may not run here. JetPack has the one for this system")
	}
	mustSuit := r.ForGPU || r.ToRun
	_, assumed := r.Assumed()
	anyVersion := r.Version == "" && r.Framework == nil
	// The hardware chooses the release if the request leaves that open, and it chooses the version of an add-on.
	hardwareMatters := r.Lock == nil && (anyVersion || slices.ContainsFunc(order.Require, isAddOn))
	if mustSuit {
		order.Hardware = r.hardware
	} else if assumed || hardwareMatters {
		order.Hardware, _ = r.Hardware("install") // Without a working driver, every release is allowed.
	}
	err = order.checkHardware()
	if err == nil || mustSuit {
		return order, warnings, err
	}
	order.Hardware = compat.Hardware{}
	return order, append(warnings, err.Error()), nil
}

// plainOrder returns the order for the request, whatever the hardware.
func (r *Request) plainOrder(source store.Source) Order {
	order := Order{Version: r.versions(), Require: r.required(), Source: source, RuntimeOnly: r.runsOnly()}
	if r.Framework != nil {
		order.Framework = r.Framework.CUDA
	}
	if r.Lock != nil {
		order.Version = r.Lock.Release
		order.Lock = r.Lock
		return order // The lock lists every archive, so the framework's headers cannot be added.
	}
	if headers := r.extensionHeaders(); len(headers) > 0 {
		if len(r.Require) == 0 { // An empty Require means nvcc and NVRTC. It will no longer be empty, so name them.
			headers = append([]component.Name{component.NVCC, component.NVRTC.Dev()}, headers...)
		}
		order.Require = slices.Concat(order.Require, headers)
	}
	return order
}

func (o Order) withHardware(hardware compat.Hardware) Order {
	o.Hardware = hardware
	return o
}

// isAddOn reports whether a name, as the user typed it, is that of a library with its own version, such as cuDNN.
func isAddOn(name component.Name) bool {
	parsed, _ := component.Parse([]component.Name{name})
	return len(parsed) == 1 && parsed[0].Row().AddOn != nil
}

// IsJetson reports whether a machine is one of NVIDIA's Jetson boards, whose toolkits come from JetPack.
func IsJetson(m host.Machine) bool {
	return !host.Paths(m).Windows && (host.Exists(m, "/etc/nv_tegra_release") || host.Exists(m, "/dev/nvmap"))
}

// String describes the versions that are wanted, as in "CUDA 12.4".
func (o Order) String() string {
	if o.Version == "" && o.Framework.Known() {
		return fmt.Sprintf("CUDA %d", o.Framework.Major)
	}
	return strings.TrimSpace("CUDA " + version.Normalize(o.Version))
}

// Allows reports whether a release, such as "12.4.1" or conda-forge's "12.4", has the ordered version and the
// framework's major. An order for "12.4.1" rules out "12.4.0", but allows "12.4", whose patch number is unknown.
func (o Order) Allows(release string) bool {
	versions, err := version.ParseRange(o.Version)
	if err != nil || !versions.Allows(release) {
		return false
	}
	return !o.Framework.Known() || minorOf(release).Major == o.Framework.Major
}

// minorOf drops the patch number: "12.4.1" gives 12.4.
func minorOf(release string) version.Version {
	minor, _ := version.Parse(release)
	return minor
}

func (o Order) fitOf(release string) fit {
	result := fitOf(compat.Toolkit{Version: minorOf(release)}, o.Hardware)
	if o.RuntimeOnly && !slices.Contains(o.Require, component.NVRTC) {
		// NVIDIA's libraries run on any driver of their major, and the newest has every symbol that a file may need.
		// https://docs.nvidia.com/deploy/cuda-compatibility/minor-version-compatibility.html
		result.ptxRejected = false
	}
	return result
}

// Rank returns those of the releases that fit the order, the best first. Equally good ones keep their order, so pass
// the newest first. It returns an error if some releases have the right version, but none of those suits the hardware.
func (o Order) Rank(releases []string) ([]string, error) {
	var ranked []string
	var unusable []version.Version
	for _, release := range releases {
		switch {
		case !o.Allows(release):
		case o.fitOf(release).unusable:
			unusable = append(unusable, minorOf(release))
		default:
			ranked = append(ranked, release)
		}
	}
	if len(ranked) == 0 && len(unusable) > 0 {
		_, reason := compat.BestRelease(unusable, o.Hardware)
		return nil, reason
	}
	slices.SortStableFunc(ranked, func(a, b string) int {
		fitA, fitB := o.fitOf(a), o.fitOf(b)
		return cmp.Or(
			falseFirst(fitA.gpu == compat.GPUOnlyPTX, fitB.gpu == compat.GPUOnlyPTX),
			cmp.Compare(o.minorsFromFramework(a), o.minorsFromFramework(b)),
			fitA.compare(fitB),
			minorOf(b).Compare(minorOf(a)),
		)
	})
	return ranked, nil
}

// minorsFromFramework is 2 for the release 12.6 and a framework that was built for 12.4 or 12.8.
func (o Order) minorsFromFramework(release string) int {
	if !o.Framework.Exact() {
		return 0
	}
	ahead := minorOf(release).Minor - o.Framework.Minor
	return max(ahead, -ahead)
}

// firstInstallable is the oldest release that NVIDIA publishes as archives.
var firstInstallable = version.Version{Major: 11, Minor: 4}

// knownReleases returns the installable releases that our tables describe, such as "12.4", the newest first.
func knownReleases() (releases []string) {
	for _, release := range slices.Backward(compat.Releases()) {
		if release.Compare(firstInstallable) >= 0 {
			releases = append(releases, release.String())
		}
	}
	return releases
}

// checkHardware returns an error if we know releases of the ordered version, and none of them suits the hardware.
func (o Order) checkHardware() error {
	allowed := slices.DeleteFunc(knownReleases(), func(release string) bool { return !o.Allows(release) })
	if _, err := o.Rank(allowed); err == nil {
		return nil
	}
	// The error names the version as it was asked for, because the source may lack the releases that we know.
	oldest := compat.Toolkit{Version: minorOf(allowed[len(allowed)-1])}
	reason := oldest.Check(o.Hardware, compat.GPUOnlyPTX)
	return fmt.Errorf("no release of %s suits the driver or GPUs. The oldest is %s, and %w", o, oldest.Version, reason)
}
