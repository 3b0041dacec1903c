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
	order.Version, order.Hardware = bothRanges(order.Version, a.need.Version), a.need.Hardware
	ranked, err := order.Rank(knownReleases())
	if err != nil {
		return Fix{Reason: err}
	}
	fix := Fix{Kind: Install, Overrides: a.overrides}
	versions := order.Version
	if len(ranked) > 0 {
		best := order.fitOf(slices.MinFunc(ranked, func(x, y string) int { return order.fitOf(x).compare(order.fitOf(y)) }))
		if !a.improves(best) {
			return Fix{Reason: fmt.Errorf("no release of %s suits the driver and GPUs better than %s", order, a.need.Instead)}
		}
		ranked = slices.DeleteFunc(ranked, func(release string) bool { return order.fitOf(release) != best })
		fix.Release, fix.Flawed = minorOf(ranked[0]), !isPerfect(best)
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

// wantsCompiler reports whether a new toolkit should have nvcc. A built program needs none, even if it opens NVRTC.
func (a attempt) wantsCompiler() bool { return !a.runsOnly() && !a.need.ToRun }

// howToInstall returns the way to install a toolkit of some versions, of which release is the best.
func (a attempt) howToInstall(versions string, release version.Version) advice.Advice {
	components := a.required()
	// A list of components replaces install's default, which has the compiler.
	if len(components) > 0 && a.wantsCompiler() && !slices.Contains(components, component.NVCC) {
		components = append(slices.Clone(components), component.NVCC)
	}
	system := advice.System{Installer: discover.SystemInstaller(a.Machine), Jetson: IsJetson(a.Machine)}
	limit := cmp.Or(versions, a.versions())
	way := system.Toolkit(limit, components...)
	switch {
	case way.Manager != advice.CUDAEnv && limit != "" && release.Known(): // Other managers cannot choose within a range.
		way = system.Toolkit(release.String(), components...)
	case way.Manager != advice.CUDAEnv:
	case a.File != nil: // --for-file stands for the file's major and libraries.
		way.CUDA, way.Packages = versions, asStrings(a.Require)
	case a.need.ToRun && len(way.Packages) == 0: // The advice leaves out NVRTC as a part of the default, which also has nvcc.
		way.Packages = asStrings(components)
	case a.buildsExtensions() && a.namedOnly && len(way.Packages) == 0: // With no list, --for-python adds the headers.
		way.Packages = asStrings([]component.Name{component.NVCC, component.NVRTC})
	}
	return way
}

// versionsToInstall returns the VERSION of the install command, given the releases that would do, the best first.
func (a attempt) versionsToInstall(order Order, good []string) string {
	allowed, _ := a.plainOrder("").Rank(knownReleases())
	needed, _ := order.withHardware(compat.Hardware{}).Rank(knownReleases())
	// A built program works with any release in its range, and the source may lack the newest that we know.
	isForProgram := order.RuntimeOnly || a.need.ToRun
	switch {
	case len(good) == len(allowed) && a.overrides == "" && (a.Version != "" || a.need.Instead == nil || a.Framework != nil):
		return a.Version // The request itself leads to a good release.
	case isForProgram && order.Version != "" && len(good) == len(needed):
		return order.Version
	case a.Framework == nil && !isForProgram || len(good) == 1:
		return good[0]
	}
	// Name the whole span, so that install takes the best of those that its source really has.
	byVersion := func(x, y string) int { return minorOf(x).Compare(minorOf(y)) }
	return ">=" + slices.MinFunc(good, byVersion) + ",<=" + slices.MaxFunc(good, byVersion)
}

func asStrings(names []component.Name) (texts []string) {
	for _, name := range names {
		texts = append(texts, string(name))
	}
	return texts
}
