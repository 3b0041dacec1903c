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

// A host compiler is a conda prefix of its own, which the store keeps like a toolkit. gxx.go says which one a toolkit needs.

// compilerSpec returns the order for the host compiler of a toolkit, and its name in the store.
// needed is false if no compiler was asked for, or if the machine has one that is not ours.
func (in *Installer) compilerSpec(s spec, cuda version.Version) (compiler spec, release string, needed bool, err error) {
	if !slices.Contains(s.components, component.GXX) || machineHasCompiler(cuda) {
		return spec{}, "", false, nil
	}
	compiler = spec{Order: resolve.Order{Source: store.CondaForge}}
	if gccMajor, packages := compilerPackages(in.platform, cuda); gccMajor > 0 {
		release, compiler.packages = store.CompilerRelease(gccMajor), packages
	}
	if s.Lock != nil {
		if locked, found := s.Lock.Compiler(in.platform); found {
			release, compiler.locked, compiler.packages = locked.Compiler, locked.Parts, nil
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

// planCompiler returns the change that gives a toolkit its host compiler, or none.
func (in *Installer) planCompiler(ctx context.Context, s spec, cuda version.Version) ([]change, error) {
	compiler, release, needed, err := in.compilerSpec(s, cuda)
	if !needed {
		return nil, err
	}
	c, err := in.planRelease(ctx, compiler, nil, release)
	return []change{c}, explainNoCondaForCompiler(err)
}

func explainNoCondaForCompiler(err error) error {
	if errors.Is(err, errNoConda) {
		return fmt.Errorf("%w %s: it comes from conda-forge, so %w. Install one of them, or a g++ that this nvcc accepts",
			ErrUnavailable, component.GXX, errNoConda)
	}
	return err
}
