package lockfile

import (
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/store"
)

// Check returns an error that matches ErrStale unless the lock satisfies a pin file (.cuda-version) on a platform.
// versions, require and gpus are the pin's. If require is empty, it means store.DefaultComponents.
func (l *Lock) Check(platform store.Platform, versions string, require []component.Name, gpus []compat.GPU) error {
	problem := l.Lacks(platform, versions, require, gpus)
	if problem == nil {
		return nil
	}
	return lockError{ErrStale, fmt.Sprintf("%s does not satisfy the pin: %v", l.File, problem)}
}

// Lacks makes the same test as Check, but its error is only the reason, such as "it has no cublas". The caller puts
// that into a sentence of its own.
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
		missing := catalog.Missing([]component.Name{name}, store.NamesOf(parts))
		if isUnavailable || len(missing) > 0 {
			return fmt.Errorf("it has no %s", name)
		}
	}
	_, hasCompiler := l.Compiler(platform)
	needsCompiler := slices.Contains(require, component.GXX) && platform.OS == "linux"
	if needsCompiler && !hasCompiler {
		return fmt.Errorf("it has no %s", component.GXX)
	}
	for _, part := range parts {
		if err := catalog.CheckAddOn(part, require, gpus); err != nil {
			return err
		}
	}
	return nil
}

// checkGPUs returns an error if the locked release cannot compile for the GPUs, while another release in wanted can. If
// none can, locking again would not help, so that is no error.
func checkGPUs(locked version.Version, wanted version.Range, gpus []compat.GPU) error {
	check := func(v version.Version) error {
		return compat.Toolkit{Version: v}.Check(compat.Hardware{GPUs: gpus}, compat.GPUOnlyPTX)
	}
	err := check(locked)
	isBetter := func(v version.Version) bool { return wanted.Contains(v) && check(v) == nil }
	if err != nil && slices.ContainsFunc(compat.Releases(), isBetter) {
		return fmt.Errorf("it has CUDA %s, and %w", locked, err)
	}
	return nil
}
