package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/lockfile"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
)

// Locked is the outcome of Installer.Lock.
type Locked struct {
	Lock     *lockfile.Lock
	Changed  bool // Whether the file was written.
	Warnings []string
}

// lockPlatforms returns the platforms for which a source may have a toolkit.
func lockPlatforms(source store.Source) []store.Platform {
	platforms := []store.Platform{{OS: "linux", Arch: "amd64"}, {OS: "linux", Arch: "arm64"}, {OS: "windows", Arch: "amd64"}}
	if source == store.NVIDIA {
		platforms = append(platforms, store.Platform{OS: "linux", Arch: "ppc64le"}, store.Platform{OS: "windows", Arch: "arm64"})
	}
	return platforms
}

// Lock writes the lock file beside a pin, with the exact parts for every platform that the source has. With an empty
// source it keeps that of the old lock. Unless upgrade is set, it changes as little of the old lock as it can.
//
// It looks at neither the store nor this machine's hardware, so every member of a team gets the same file.
func (in *Installer) Lock(ctx context.Context, pin *resolve.Pin, source store.Source, upgrade bool) (Locked, error) {
	dir := filepath.Dir(pin.File)
	old, readErr := lockfile.Read(host.Real(), dir)
	if readErr != nil && !errors.Is(readErr, lockfile.ErrDamaged) {
		return Locked{}, readErr
	}
	old = cmp.Or(old, new(lockfile.Lock))
	s, err := parseOrder(resolve.Order{
		Version: pin.Version, Require: pin.Require, Hardware: compat.Hardware{GPUs: pin.GPUs},
		Source: cmp.Or(source, old.Source, store.NVIDIA),
	})
	if err != nil {
		return Locked{}, err
	}
	l := locker{spec: s, old: old, trusted: readErr == nil && old.Source == s.Source, platform: in.platform}
	if upgrade {
		l.old, l.trusted = new(lockfile.Lock), false
	}
	if !slices.Contains(lockPlatforms(s.Source), l.platform) { // A project can be locked on a Mac.
		l.platform = lockPlatforms(s.Source)[0]
	}
	if l.trusted && slices.Equal(old.Require, l.requirements()) && old.Check(l.platform, pin.Version, pin.Require, pin.GPUs) == nil {
		return Locked{Lock: old}, nil
	}
	result, err := l.lock(ctx, in)
	if err != nil {
		return Locked{}, in.explain(s, cancelledOr(ctx, err))
	}
	if readErr != nil {
		result.Warnings = append(result.Warnings, lockfile.Name+" was damaged or had a merge conflict. The versions that could be read were preferred: check the difference")
	}
	result.Lock.File = filepath.Join(dir, lockfile.Name)
	if err := result.Lock.Validate(); err != nil {
		return Locked{}, fmt.Errorf("%s has given something that a lock file cannot hold: %w", s.Source, err)
	}
	result.Changed, err = result.Lock.Write()
	return result, err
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
	// As with install, GPUs that no pinned release suits are only worth a warning: nvcc still builds for the others.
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

// locker makes one lock.
type locker struct {
	spec
	old      *lockfile.Lock
	trusted  bool           // Whether old is undamaged and of the same source, so that its checksums may be copied.
	platform store.Platform // The lock must cover this platform. Others are added where the source has them.
	from     source
	conda    source // For the host compiler.
	// anyHardware means that the GPUs do not limit the release. They still limit the add-ons.
	anyHardware bool
}

func (l locker) requirements() []string {
	var names []string
	for _, name := range component.Shorten(l.components) {
		names = append(names, string(name))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// chooseRelease returns a lock that covers l.platform. It keeps the old lock's release if that can meet the order.
// When the source changes it keeps only the minor, such as 12.4, because conda-forge's releases have no patch number.
func (l locker) chooseRelease(ctx context.Context) (*lockfile.Lock, error) {
	try := func(release string) (*lockfile.Lock, error) {
		sections, err := l.sections(ctx, release, l.platform)
		return &lockfile.Lock{Source: l.Source, Release: release, Require: l.requirements(), Sections: sections}, err
	}
	wanted := l.spec
	if l.anyHardware {
		wanted.Hardware = compat.Hardware{}
	}
	if fitting, _ := wanted.Rank([]string{l.old.Release}); l.old.Release != "" && len(fitting) > 0 {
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
		case l.trusted && l.old.Release == lock.Release && l.old.Check(platform, l.Version, l.components, l.Hardware.GPUs) == nil:
			// This machine's mirror may have only its own platform.
			isOther := func(s lockfile.Section) bool { return s.Platform != platform }
			lock.Sections = append(lock.Sections, slices.DeleteFunc(slices.Clone(l.old.Sections), isOther)...)
		case !errors.Is(err, errNoPlatform) || len(l.old.Parts(platform)) > 0:
			leftOut = append(leftOut, fmt.Sprintf("%s is left out: %s", platform, summaryOf(err)))
		}
	}
	return leftOut, nil
}

// sections returns the toolkit of a release for one platform, and its host compiler if one is asked for and exists.
func (l locker) sections(ctx context.Context, release string, platform store.Platform) ([]lockfile.Section, error) {
	catalog := store.Catalog{Source: l.Source, Platform: platform, CUDA: minorOf(release)}
	if name, lacks := catalog.Lacks(l.components); lacks {
		return nil, noComponent(name, catalog, release)
	}
	q := question{spec: l.spec, release: release, platform: platform, names: l.missing(catalog, nil), forLock: true}
	for _, part := range l.old.Parts(platform) {
		isReusable := l.old.Release == release || l.Source == store.NVIDIA && addOnOf(part.Name, catalog.CUDA) != nil
		if l.old.Source == l.Source && isReusable && catalog.CheckAddOn(part, l.components, l.Hardware.GPUs) == nil {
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

// choosePreferring is source.choose, except that it gives up the versions in q.keep if the source cannot meet them.
// If trusted is set, a part keeps its old checksum too: a source that has changed a file must not change the lock unnoticed.
func choosePreferring(ctx context.Context, from source, q question, trusted bool) ([]store.Part, error) {
	parts, err := from.choose(ctx, q)
	if errors.Is(err, errNoFit) && len(q.keep) > 0 {
		q.keep = nil
		return from.choose(ctx, q)
	}
	for i, part := range parts {
		if old, found := findPart(q.keep, part.Name); trusted && found && old.Version == part.Version && old.Build == part.Build {
			parts[i] = old
		}
	}
	return parts, err
}
