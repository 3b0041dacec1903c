package lockfile

import (
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/store"
)

// Check returns an error unless the lock has, for a platform, all that a pin asks for. With no components, a pin asks
// for store.DefaultComponents.
func (l *Lock) Check(platform store.Platform, versions string, require []component.Name, gpus []compat.GPU) error {
	problem := l.Lacks(platform, versions, require, gpus)
	if problem == nil {
		return nil
	}
	return lockError{ErrStale, fmt.Sprintf("%s does not satisfy the pin: %v", l.File, problem)}
}

// Lacks is Check, with an error that is only a clause, such as "it has no cublas".
func (l *Lock) Lacks(platform store.Platform, versions string, require []component.Name, gpus []compat.GPU) error {
	wanted, err := version.ParseRange(versions)
	if err != nil {
		return err
	}
	if !wanted.Allows(l.Release) {
		return fmt.Errorf("it has CUDA %s instead of %s", l.Release, versions)
	}
	catalog := store.Catalog{Source: l.Source, Platform: platform, CUDA: minorOf(l.Release)}
	if err := checkGPUs(catalog.CUDA, wanted, gpus); err != nil {
		return err
	}
	parts := l.Parts(platform)
	if len(parts) == 0 {
		return fmt.Errorf("it has nothing for %s", platform)
	}
	if len(require) == 0 {
		require = store.DefaultComponents()
	}
	for _, name := range require {
		_, isUnavailable := catalog.Lacks([]component.Name{name})
		if isUnavailable || len(catalog.Missing([]component.Name{name}, store.NamesOf(parts))) > 0 {
			return fmt.Errorf("it has no %s", name)
		}
	}
	if _, hasCompiler := l.Compiler(platform); slices.Contains(require, component.GXX) && platform.OS == "linux" && !hasCompiler {
		return fmt.Errorf("it has no %s", component.GXX)
	}
	for _, part := range parts {
		if err := catalog.CheckAddOn(part, require, gpus); err != nil {
			return err
		}
	}
	return nil
}

// checkGPUs objects to a release that cannot compile for the GPUs, but only if another of the wanted releases can.
func checkGPUs(locked version.Version, wanted version.Range, gpus []compat.GPU) error {
	check := func(v version.Version) error {
		return compat.Toolkit{Version: v}.Check(compat.Hardware{GPUs: gpus}, compat.GPUOnlyPTX)
	}
	err := check(locked)
	if err != nil && slices.ContainsFunc(compat.Releases(), func(v version.Version) bool { return wanted.Contains(v) && check(v) == nil }) {
		return fmt.Errorf("it has CUDA %s, and %w", locked, err)
	}
	return nil
}
