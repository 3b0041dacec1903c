package install

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
)

// The host compiler is the g++ that nvcc runs. "--require gxx" installs conda-forge's into a directory of its own in
// the store, with a receipt like a toolkit's. gxx.go says which g++ a CUDA release needs.

// compilerSpec returns the order that installs the host compiler for a CUDA release, and the compiler's name in the
// store, such as "gxx13". needed is false if s does not require gxx, or if the machine has a suitable g++ outside the
// store.
func (in *Installer) compilerSpec(s spec, cuda version.Version) (compiler spec, release string, needed bool, err error) {
	if !slices.Contains(s.components, component.GXX) || machineHasCompiler(cuda) {
		return spec{}, "", false, nil
	}
	compiler = spec{Order: resolve.Order{Source: store.CondaForge}}
	gccMajor, packages := compilerPackages(in.platform, cuda)
	if gccMajor > 0 {
		release = store.CompilerRelease(gccMajor)
		compiler.packages = packages
	}
	if s.Lock != nil {
		if locked, found := s.Lock.Compiler(in.platform); found {
			release = locked.Compiler
			compiler.locked = locked.Parts
			compiler.packages = nil
		}
	}
	if release == "" {
		return spec{}, "", false, fmt.Errorf("%w %s: conda-forge has no g++ for CUDA %s on %s. Install a host compiler yourself",
			ErrUnavailable, component.GXX, cuda, in.platform)
	}
	if err := checkCompilerHome(in.Store); err != nil {
		return spec{}, "", false, err
	}
	return compiler, release, true, nil
}

// compilerIsReady reports whether planCompiler would have nothing to do.
func (in *Installer) compilerIsReady(s spec, cuda version.Version) bool {
	compiler, release, needed, err := in.compilerSpec(s, cuda)
	if !needed {
		return err == nil
	}
	variants, _ := in.variants(release, store.CondaForge)
	return slices.ContainsFunc(variants, func(has inventory) bool { return has.covers(compiler) && !has.needsRepair() })
}

// planCompiler returns the change that installs or repairs the host compiler, or no change if none is needed.
func (in *Installer) planCompiler(ctx context.Context, s spec, cuda version.Version) ([]change, error) {
	compiler, release, needed, err := in.compilerSpec(s, cuda)
	if !needed {
		return nil, err
	}
	c, err := in.planRelease(ctx, compiler, nil, release)
	return []change{c}, explainNoCondaForCompiler(err)
}

// explainNoCondaForCompiler replaces an error that matches errNoConda by one that says why gxx needs conda. It returns
// other errors unchanged.
func explainNoCondaForCompiler(err error) error {
	if errors.Is(err, errNoConda) {
		return fmt.Errorf("%w %s: it comes from conda-forge, so %w. Install one of them, or a g++ that this nvcc accepts",
			ErrUnavailable, component.GXX, errNoConda)
	}
	return err
}
