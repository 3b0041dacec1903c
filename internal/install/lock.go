package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/host"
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

// Lock writes cuda-env.lock beside a pin file (.cuda-version). The lock has the exact parts for every platform that the
// source offers. If source is empty, it is the old lock's source, or else NVIDIA. Unless upgrade is set, the old lock's
// versions stay wherever they still satisfy the pin.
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
	l := locker{spec: s, old: old, platform: in.platform}
	l.trusted = readErr == nil && old.Source == s.Source
	if upgrade {
		l.old = new(lockfile.Lock)
		l.trusted = false
	}
	// This machine cannot run CUDA (a Mac, for example), but it can still write the project's lock.
	if !slices.Contains(lockPlatforms(s.Source), l.platform) {
		l.platform = lockPlatforms(s.Source)[0]
	}
	hasSameRequirements := slices.Equal(old.Require, l.requirements())
	if l.trusted && hasSameRequirements && old.Check(l.platform, pin.Version, pin.Require, pin.GPUs) == nil {
		return Locked{Lock: old}, nil
	}
	result, err := l.lock(ctx, in)
	if err != nil {
		return Locked{}, in.explain(s, cancelledOr(ctx, err))
	}
	if readErr != nil {
		result.Warnings = append(result.Warnings, lockfile.Name+" was damaged or had a merge conflict, and has been written again. "+
			"It keeps the versions that could still be read: review the changes before you commit them")
	}
	result.Lock.File = filepath.Join(dir, lockfile.Name)
	if err := result.Lock.Validate(); err != nil {
		return Locked{}, fmt.Errorf("%s describes an archive or package in a way that a lock file does not allow: %w", s.Source, err)
	}
	result.Changed, err = result.Lock.Write()
	return result, err
}
