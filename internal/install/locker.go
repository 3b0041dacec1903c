package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/lockfile"
	"github.com/cudaenv/cudaenv/internal/store"
)

// locker chooses the content of a new lock file, for Installer.Lock.
type locker struct {
	spec
	old      *lockfile.Lock
	trusted  bool           // Whether old's checksums may be copied: it is undamaged, and has the same source.
	platform store.Platform // The lock must cover this platform. Others are added where the source has them.
	from     source
	conda    source // The source of the host compiler. It is nil unless the pin requires gxx.
	// anyHardware means that the pin's GPUs are ignored when choosing the CUDA release. They still limit the versions
	// of add-ons.
	anyHardware bool
}

func (l locker) lock(ctx context.Context, in *Installer) (result Locked, err error) {
	if l.from, err = in.source(l.Source); err != nil {
		return result, err
	}
	if slices.Contains(l.components, component.GXX) {
		if l.conda, err = in.source(store.CondaForge); err != nil {
			return result, explainNoCondaForCompiler(err)
		}
	}
	// If no release that the pin allows can compile for all of its GPUs, warn and ignore the GPUs, as install does.
	// nvcc can still compile for the GPUs that it knows.
	if _, err := l.Rank(redist.KnownReleases(redist.CUDA)); err != nil {
		result.Warnings = append(result.Warnings, fmt.Sprintf("no release of %s suits the pin's GPUs: %v", l.spec, err))
		l.anyHardware = true
	}
	if result.Lock, err = l.chooseRelease(ctx); err != nil {
		return result, err
	}
	leftOut, err := l.addOtherPlatforms(ctx, result.Lock)
	result.Warnings = append(result.Warnings, leftOut...)
	return result, err
}

// requirements returns the pin's components as the lock's line "require" lists them.
func (l locker) requirements() []string {
	var names []string
	for _, name := range component.Shorten(l.components) {
		names = append(names, string(name))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// chooseRelease returns a lock with sections for l.platform only. It keeps the old lock's release if that still
// satisfies the pin. If the source has changed, it keeps only the major and minor, such as 12.4, because conda-forge's
// releases have no patch number.
func (l locker) chooseRelease(ctx context.Context) (*lockfile.Lock, error) {
	try := func(release string) (*lockfile.Lock, error) {
		sections, err := l.sections(ctx, release, l.platform)
		return &lockfile.Lock{Source: l.Source, Release: release, Require: l.requirements(), Sections: sections}, err
	}
	wanted := l.spec
	if l.anyHardware {
		wanted.Hardware = compat.Hardware{}
	}
	fitting, _ := wanted.Rank([]string{l.old.Release})
	if l.old.Release != "" && len(fitting) > 0 {
		var lock *lockfile.Lock
		var err error
		if l.old.Source == l.Source {
			lock, err = try(l.old.Release)
		} else {
			sameMinor := wanted
			sameMinor.Version = strings.TrimPrefix(l.Version+","+minorOf(l.old.Release).String(), ",")
			lock, err = bestRelease(ctx, sameMinor, l.from, l.platform, try)
		}
		// The release of a damaged lock is only a hint, and may never have existed.
		isBadHint := !l.trusted && errors.Is(err, errNoRelease)
		if !errors.Is(err, ErrUnavailable) && !isBadHint {
			return lock, err
		}
	}
	return bestRelease(ctx, wanted, l.from, l.platform, try)
}

// addOtherPlatforms adds to a lock the sections of every other platform for which the source has all the parts. It
// returns a warning for each platform that it must leave out.
func (l locker) addOtherPlatforms(ctx context.Context, lock *lockfile.Lock) (leftOut []string, err error) {
	for _, platform := range lockPlatforms(l.Source) {
		if platform == l.platform {
			continue
		}
		sections, err := l.sections(ctx, lock.Release, platform)
		switch {
		case err == nil:
			lock.Sections = append(lock.Sections, sections...)
		case !errors.Is(err, ErrUnavailable): // A failure of the network must not drop a teammate's platform.
			return nil, fmt.Errorf("for %s: %w", platform, err)
		case l.oldStillCovers(platform, lock.Release):
			// A mirror may have only the platform of the machine that uses it. The old sections still satisfy the pin,
			// so keep them.
			isOther := func(s lockfile.Section) bool { return s.Platform != platform }
			lock.Sections = append(lock.Sections, slices.DeleteFunc(slices.Clone(l.old.Sections), isOther)...)
		case !errors.Is(err, errNoPlatform) || len(l.old.Parts(platform)) > 0:
			leftOut = append(leftOut, fmt.Sprintf("%s is left out: %s", platform, summaryOf(err)))
		}
	}
	return leftOut, nil
}

// oldStillCovers reports whether the old lock's sections for a platform can be copied into a lock of a release.
func (l locker) oldStillCovers(platform store.Platform, release string) bool {
	return l.trusted && l.old.Release == release && l.old.Check(platform, l.Version, l.components, l.Hardware.GPUs) == nil
}

// sections returns the toolkit of a release for one platform, and its host compiler if one is asked for and exists.
func (l locker) sections(ctx context.Context, release string, platform store.Platform) ([]lockfile.Section, error) {
	catalog := store.Catalog{Source: l.Source, Platform: platform, CUDA: minorOf(release)}
	if name, lacks := catalog.Lacks(l.components); lacks {
		return nil, noComponent(name, catalog, release)
	}
	q := question{spec: l.spec, release: release, platform: platform, names: l.missing(catalog, nil), forLock: true}
	for _, part := range l.old.Parts(platform) {
		// NVIDIA's add-ons are not tied to one CUDA release, so they keep their versions when the release changes.
		isNVIDIAAddOn := l.Source == store.NVIDIA && addOnOf(part.Name, catalog.CUDA) != nil
		isReusable := l.old.Source == l.Source && (l.old.Release == release || isNVIDIAAddOn)
		if isReusable && catalog.CheckAddOn(part, l.components, l.Hardware.GPUs) == nil {
			q.keep = append(q.keep, part)
		}
	}
	parts, err := choosePreferring(ctx, l.from, q, l.trusted && l.old.Release == release)
	sections := []lockfile.Section{{Platform: platform, Parts: parts}}
	gccMajor, packages := compilerPackages(platform, catalog.CUDA)
	if err != nil || l.conda == nil || gccMajor == 0 {
		return sections, err
	}
	compiler := lockfile.Section{Platform: platform, Compiler: store.CompilerRelease(gccMajor)}
	q = question{release: compiler.Compiler, platform: platform, names: packages, forLock: true}
	if old, _ := l.old.Compiler(platform); old.Compiler == compiler.Compiler {
		q.keep = old.Parts
	}
	compiler.Parts, err = choosePreferring(ctx, l.conda, q, l.trusted)
	return append(sections, compiler), err
}

// choosePreferring calls from.choose. If the source cannot provide the versions in q.keep, it asks again without them.
//
// If trusted is set, a part whose version is unchanged also keeps its old checksum. So if the source has replaced that
// file, install reports the mismatch, and the new bytes do not enter the lock unnoticed.
func choosePreferring(ctx context.Context, from source, q question, trusted bool) ([]store.Part, error) {
	parts, err := from.choose(ctx, q)
	if errors.Is(err, errNoFit) && len(q.keep) > 0 {
		q.keep = nil
		return from.choose(ctx, q)
	}
	for i, part := range parts {
		old, found := findPart(q.keep, part.Name)
		isSameVersion := found && old.Version == part.Version && old.Build == part.Build
		if trusted && isSameVersion {
			parts[i] = old
		}
	}
	return parts, err
}
