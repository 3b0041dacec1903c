package flags

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/host"
)

// cflagsForAny returns the output of `flags cflags`, which must work with nvcc as well as gcc and clang. So it adds to
// cflags the -isystem that nvcc needs with a new glibc (see exports.SystemHeaderDir). The other compilers accept that
// option too.
func cflagsForAny(r *Request) ([]string, error) {
	flags, err := cflags(r)
	dir := exports.SystemHeaderDir(r.Installation, r.IncludePaths)
	if err != nil || dir == "" || r.cross != nil {
		return flags, err
	}
	// gcc searches CPATH before an -isystem directory, so another toolkit on CPATH would now win.
	r.warnOfRivalOn("CPATH")
	return append(flags, "-isystem", dir), nil
}

func cflags(r *Request) ([]string, error) {
	dirs := r.includeDirs()
	if r.requiresAddOn() { // A view keeps the other headers of a directory such as $CONDA_PREFIX/include out of the build.
		dirs = r.buildDirs().Include
	}
	return r.includes(exports.NotSystem(r.Machine, slices.Concat(dirs, r.namedAddOnIncludes())))
}

// namedAddOnIncludes returns the header directories of the add-ons that the user has named as libraries, as in `flags
// cgo cudnn`. It leaves out those in --require, whose headers are already in IncludePaths.
func (r *Request) namedAddOnIncludes() (dirs []string) {
	for _, name := range r.libraryNames() {
		row, _ := component.OfStem(discover.LibraryStem(name))
		if r.cross != nil || row == nil || row.AddOn == nil || !row.HasTwin() {
			continue
		}
		isRequired := slices.ContainsFunc(r.Require, func(required component.Name) bool { return required.Row() == row })
		header, err := r.Header(row.Headers[0])
		if isRequired || err != nil {
			continue
		}
		dir := header[:len(header)-len("/"+row.Headers[0])]
		if !slices.Contains(r.IncludePaths, dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// nvrtc names the system's directories too, because NVRTC searches none by itself.
func nvrtc(r *Request) ([]string, error) { return r.includes(r.includeDirs()) }

func (r *Request) includeDirs() []string {
	if r.cross != nil {
		return r.cross.includes
	}
	return r.IncludePaths
}

func (r *Request) includes(dirs []string) ([]string, error) {
	if err := r.require(component.Headers, "so nothing can be compiled against it"); err != nil && r.cross == nil {
		return nil, err
	}
	flags := []string{}
	for _, dir := range dirs {
		flags = append(flags, "-I"+r.path(dir))
	}
	return flags, nil
}

func cgo(r *Request) ([]string, error) {
	compile, err := cflags(r)
	if err != nil {
		return nil, err
	}
	link, err := ldflags(r)
	if err != nil {
		return nil, err
	}
	cppFlags, err := cgoValue(compile)
	if err != nil {
		return nil, err
	}
	// Setting CGO_LDFLAGS replaces its default, "-O2 -g", so that is repeated here.
	ldFlags, err := cgoValue(append([]string{"-O2", "-g"}, link...))
	if err != nil {
		return nil, err
	}
	return []string{"CGO_CPPFLAGS=" + cppFlags, "CGO_LDFLAGS=" + ldFlags}, nil
}

func cgoValue(flags []string) (string, error) {
	var words []string
	for _, flag := range flags {
		word, ok := cmdline.Cgo.Quote(flag)
		if !ok {
			return "", fmt.Errorf("%q %w for cgo, which cannot quote a flag that has white space and both kinds of quote", flag, envvar.ErrInexpressible)
		}
		words = append(words, word)
	}
	return strings.Join(words, " "), nil
}

func clang(r *Request) ([]string, error) {
	includes, err := cflags(r)
	if err != nil {
		return nil, err
	}
	if err := r.require(component.Libdevice, "which clang links into every kernel"); err != nil {
		return nil, err
	}
	// clang wants one directory with bin, include and nvvm/libdevice, and reads the version from its cuda.h.
	paths := host.Paths(r.Machine)
	candidates := []string{paths.Dir(r.includeDirs()[0]), r.Root}
	if r.Traits.SystemPaths {
		candidates = append(candidates, "/usr/lib/cuda") // Debian's package makes this tree of links for clang.
	}
	at := slices.IndexFunc(candidates, func(dir string) bool {
		has := func(name string) bool { return host.Exists(r.Machine, paths.Join(dir, name)) }
		return has("bin") && has("include/cuda.h") && has("nvvm/libdevice")
	})
	if at < 0 {
		return nil, discover.NotFound("%s has no directory with bin, include/cuda.h and nvvm/libdevice, which clang needs: use nvcc or NVRTC", r.Installation)
	}
	flags := []string{"--cuda-path=" + r.path(candidates[at])}
	// Where ptxas and fatbinary are elsewhere, clang would take those on PATH.
	if ptxas, err := r.Tool("ptxas"); err == nil && !r.Traits.SystemPaths && !paths.Equal(paths.Dir(ptxas), paths.Join(candidates[at], "bin")) {
		flags = append(flags, "-B"+r.path(paths.Dir(ptxas)))
	}
	if r.cross != nil {
		flags = append(flags, "--target="+r.cross.triplet())
	}
	if _, err := r.Header(clangNeeds); err != nil {
		problem := fmt.Sprintf("clang includes cuRAND's %s in every CUDA source, and %s does not have it", clangNeeds, r.Installation)
		r.warnings.Add(exports.MissingHeaders, problem, "run `"+r.InstallCommand(component.CuRAND.Dev())+"`")
	}
	return slices.Concat(flags, includes, clangArchitectures(r.Targets)), nil
}

// clangNeeds is included by clang's __clang_cuda_runtime_wrapper.h.
const clangNeeds = "curand_mtgp32_kernel.h"

// clangArchitectures names the targets. clang always makes a cubin, so a target that is wanted only as PTX gets both.
func clangArchitectures(targets []compat.Code) (flags []string) {
	for _, target := range targets {
		cubin := compat.Code{Capability: target.Capability, Suffix: target.Suffix}.String()
		if !slices.Contains(flags, "--cuda-gpu-arch="+cubin) {
			flags = append(flags, "--cuda-gpu-arch="+cubin)
		}
		if target.PTX {
			flags = append(flags, "--cuda-include-ptx="+cubin)
		}
	}
	return flags
}
