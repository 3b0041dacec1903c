package resolve

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/store"
)

// install returns the fix that installs the release which suits the attempt best.
func (a attempt) install() Fix {
	order := a.plainOrder("")
	order.Version = bothRanges(order.Version, a.need.Version)
	order.Hardware = a.need.Hardware
	ranked, err := order.Rank(knownReleases())
	if err != nil {
		return Fix{Reason: err}
	}
	fix := Fix{Kind: Install, Overrides: a.overrides}
	versions := order.Version
	if len(ranked) > 0 {
		byFit := func(x, y string) int { return order.fitOf(x).compare(order.fitOf(y)) }
		best := order.fitOf(slices.MinFunc(ranked, byFit))
		if !a.improves(best) {
			return Fix{Reason: fmt.Errorf("no release of %s suits the driver and GPUs better than %s", order, a.need.Instead)}
		}
		ranked = slices.DeleteFunc(ranked, func(release string) bool { return order.fitOf(release) != best })
		fix.Release = minorOf(ranked[0])
		fix.Flawed = !isPerfect(best)
		versions = a.versionsToInstall(order, ranked)
	} else if a.need.Version != "" || a.need.Instead != nil {
		return Fix{Reason: fmt.Errorf("we know no release of %s", order)}
	}

	fix.Advice = a.howToInstall(versions, fix.Release)
	fix.installFlags = a.choiceOf("").installFlags()
	source := store.NVIDIA
	if fix.Advice.Repository == advice.CondaForge {
		source = store.CondaForge
	}
	fix.choice = a.choiceOfNew(versions, fix.Release, source)
	return fix
}

// howToInstall returns the command that installs a toolkit in the range versions. release is the best one in that range.
func (a attempt) howToInstall(versions string, release version.Version) advice.Advice {
	components := a.required()
	// By default install brings nvcc, but with --require it brings only what is listed. So list nvcc too.
	if len(components) > 0 && !a.isForProgram() && !slices.Contains(components, component.NVCC) {
		components = append(slices.Clone(components), component.NVCC)
	}
	system := advice.System{Installer: discover.SystemInstaller(a.Machine), Jetson: IsJetson(a.Machine)}
	limit := cmp.Or(versions, a.versions())
	way := system.Toolkit(limit, components...)
	if way.Manager != advice.CUDAEnv {
		if limit != "" && release.Known() { // Package managers such as apt take one version, and not a range.
			return system.Toolkit(release.String(), components...)
		}
		return way
	}
	usesDefault := len(way.Packages) == 0
	switch {
	case a.File != nil:
		// The command has --for-file, which already implies the file's major and libraries.
		way.CUDA = versions
		way.Packages = asStrings(a.Require)
	case usesDefault && a.isForProgram():
		// The default would be NVRTC and nvcc, but a built program needs only NVRTC.
		way.Packages = asStrings(components)
	case usesDefault && a.buildsExtensions() && a.namedOnly:
		// Without --require, `install --for-python` would also fetch the large headers of cuBLAS and others.
		way.Packages = asStrings([]component.Name{component.NVCC, component.NVRTC})
	}
	return way
}

// versionsToInstall returns the VERSION argument of the install command. good has the releases that would solve the
// problem, the best first.
func (a attempt) versionsToInstall(order Order, good []string) string {
	ofRequest, _ := a.plainOrder("").Rank(knownReleases())
	ofOrder, _ := order.withHardware(compat.Hardware{}).Rank(knownReleases())
	// With a faulty toolkit, the fix needs a version or a framework, since its exports would otherwise choose that toolkit again.
	avoidsFaulty := a.need.Instead == nil || a.Version != "" || a.Framework != nil
	switch {
	case len(good) == len(ofRequest) && a.overrides == "" && avoidsFaulty:
		return a.Version // Every release that the request allows is good.
	case a.isForProgram() && order.Version != "" && len(good) == len(ofOrder):
		// A built program works with any release in its range, and the source may lack the newest one that we know.
		return order.Version
	case len(good) == 1, a.Framework == nil && !a.isForProgram():
		return good[0]
	}
	// Give the range from the oldest good release to the newest, so that install takes the best one that its source has.
	byVersion := func(x, y string) int { return minorOf(x).Compare(minorOf(y)) }
	return ">=" + slices.MinFunc(good, byVersion) + ",<=" + slices.MaxFunc(good, byVersion)
}

func asStrings(names []component.Name) (texts []string) {
	for _, name := range names {
		texts = append(texts, string(name))
	}
	return texts
}
