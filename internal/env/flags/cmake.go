package flags

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/pathsearch"
)

const (
	cmakeArchitectures = "-DCMAKE_CUDA_ARCHITECTURES="
	cmakeHostCompiler  = "-DCMAKE_CUDA_HOST_COMPILER="
)

// cmake returns the cache entries for CMake. It always gives both CUDAToolkit_ROOT and CMAKE_CUDA_COMPILER: if one were
// missing, CMake would take it from the environment, and could mix two toolkits.
func cmake(r *Request) ([]string, error) {
	if err := r.require(component.NVCC, "which CMake needs to find a toolkit"); err != nil {
		return nil, err
	}
	root, nvcc, forSystem := r.Root, r.NVCC, r.cmakeNative
	switch {
	case r.cross != nil:
		// Given the toolkit's own root, FindCUDAToolkit would take this machine's libraries from ROOT/lib64.
		root = cmp.Or(r.cross.dir, root)
		forSystem = r.cmakeCross
	case host.Paths(r.Machine).Windows:
		forSystem = r.cmakeToolset
	case r.Traits.SonamesOnly:
		root, nvcc = r.buildDirs().Root, r.buildDirs().NVCC
	}
	more, err := forSystem()
	if err != nil {
		return nil, err
	}
	flags := slices.Concat([]string{"-DCUDAToolkit_ROOT=" + r.path(root), "-DCMAKE_CUDA_COMPILER=" + r.path(nvcc)}, more)
	for _, flag := range flags {
		if strings.ContainsAny(flag, `;\`) {
			return nil, fmt.Errorf("%q %w for CMake, which reads ; and \\ as separators", flag, envvar.ErrInexpressible)
		}
	}
	if len(r.Targets) > 0 {
		flags = append(flags, cmakeArchitectures+compat.CMakeArchitectures(r.Targets))
	}
	return flags, nil
}

func (r *Request) cmakeNative() (flags []string, _ error) {
	paths := host.Paths(r.Machine)
	// With the CUDA language enabled, CMake treats cudart's directory as a system directory, and writes no rpath for it.
	if cudart, err := r.Library("cudart"); err == nil && len(exports.NotSystem(r.Machine, []string{paths.Dir(cudart)})) > 0 {
		if err := exports.CheckRPath(paths.Dir(cudart)); err != nil {
			return nil, fmt.Errorf("a directory %w in an rpath: %w", envvar.ErrInexpressible, err)
		}
		flags = append(flags, "-DCMAKE_BUILD_RPATH="+paths.Dir(cudart))
	}
	if r.Traits.SonamesOnly && !r.buildDirs().IsWheelView {
		flags = append(flags, wheelLibraries(r)...)
	}
	toolchain, warnings := exports.ToolchainOf(r.Installation)
	r.warnings = append(r.warnings, warnings...)
	for _, compiler := range [][2]string{
		{cmakeHostCompiler, toolchain.Host}, {"-DCMAKE_C_COMPILER=", toolchain.CC}, {"-DCMAKE_CXX_COMPILER=", toolchain.CXX},
	} {
		if compiler[1] != "" {
			flags = append(flags, compiler[0]+compiler[1])
		}
	}
	return append(flags, r.cmakeSystemHeaders()...), nil
}

// cmakeSystemHeaders returns the entries that let nvcc work with a new glibc: see exports.SystemHeaderDir.
func (r *Request) cmakeSystemHeaders() []string {
	dirs := r.IncludePaths
	if r.Traits.SonamesOnly && r.buildDirs().IsWheelView {
		dirs = r.buildDirs().Include
	}
	dir := exports.SystemHeaderDir(r.Installation, dirs)
	switch {
	case dir == "":
		return nil
	case cmdline.IsPlain(dir):
		// We use CMAKE_CUDA_COMPILER_ARG1 because the user or the project may overwrite CMAKE_CUDA_FLAGS. The second
		// entry passes that variable on to CMake's test compilations (try_compile).
		return []string{"-DCMAKE_CUDA_COMPILER_ARG1=-isystem=" + dir, "-DCMAKE_TRY_COMPILE_PLATFORM_VARIABLES=CMAKE_CUDA_COMPILER_ARG1"}
	}
	// CMAKE_CUDA_COMPILER_ARG1 cannot hold this directory, because CMake splits it at every space. CMAKE_CUDA_FLAGS
	// can, but CMake then no longer reads the variable CUDAFLAGS, so we repeat its value.
	return []string{"-DCMAKE_CUDA_FLAGS=" + strings.TrimSpace("-isystem "+cmdline.Quote(dir)+" "+r.Machine.Getenv("CUDAFLAGS"))}
}

// cmakeCross names the target's processor and compiler, from which CMake and nvcc choose the directory under targets/.
func (r *Request) cmakeCross() ([]string, error) {
	cxx := r.crossCompiler("g++", "CUDAHOSTCXX", "CXX")
	if cxx == "" {
		return nil, discover.NotFound("%s asks for a cross build, but %s-g++ is not on PATH: install it, or set CXX to a compiler with %s in its name",
			r.cross.reason, r.cross.triplet(), r.cross.processor)
	}
	flags := []string{
		"-DCUDAToolkit_NVCC_EXECUTABLE=" + r.NVCC, "-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=" + r.cross.processor,
		cmakeHostCompiler + cxx, "-DCMAKE_CXX_COMPILER=" + cxx,
	}
	if cc := r.crossCompiler("gcc", "CC"); cc != "" {
		flags = append(flags, "-DCMAKE_C_COMPILER="+cc)
	}
	return flags, nil
}

// crossCompiler returns the target's gcc or g++, or "". A variable counts only if it names the target's
// processor, because conda's activation sets CC and CXX to native compilers.
func (r *Request) crossCompiler(tool string, variables ...string) string {
	name := r.cross.triplet() + "-" + tool
	for _, variable := range slices.Backward(variables) {
		if value := r.Machine.Getenv(variable); strings.Contains(value, r.cross.processor) {
			name = value
		}
	}
	if strings.HasPrefix(name, "/") {
		return name
	}
	return r.findProgram(name)
}

// cmakeToolset gives -T for Visual Studio's generators, which ignore CMAKE_CUDA_COMPILER. Every other generator rejects -T.
func (r *Request) cmakeToolset() ([]string, error) {
	generator := cmp.Or(r.Generator, r.Machine.Getenv("CMAKE_GENERATOR"))
	nvcc := exports.HostCompilers(r.Installation)
	choice := nvcc.ChooseToolset(generator)
	switch {
	case choice.IsRefused():
		return nil, exports.ToolsetRefusal(r.Installation, nvcc, choice)
	case choice.InPrompt && choice.IsSwitch():
		return nil, fmt.Errorf("nvcc refuses this prompt's toolset, %s, and no flag can change its headers: build under `cuda-env exec`, which switches to %s",
			choice.Default.Version, choice.Chosen.Version)
	case generator != "" && !strings.HasPrefix(strings.ToLower(generator), "visual studio"):
		return nil, nil
	case generator == "" && r.hasCompilerOnPath(): // The user may mean Ninja. Without a compiler on PATH, only Visual Studio can build.
		r.warnings.Add(exports.CMakeGenerator, "Visual Studio's generators ignore these flags",
			`for them add --generator "Visual Studio", or silence this with --generator Ninja`)
		return nil, nil
	}
	// With -T cuda=ROOT, CMake fails if the toolkit lacks the Visual Studio integration, even for a project that only
	// links with CUDA. An older snapshot may not have recorded these files. So for a snapshot, assume that a toolkit
	// from NVIDIA's installer has them.
	if !exports.HasIntegration(r.Installation) && (r.Machine.Live() || r.Layout != layout.Installer) {
		problem := fmt.Sprintf("%s has no Visual Studio integration, so Visual Studio's generators cannot compile with it", r.Installation)
		r.warnings.Add(exports.CMakeGenerator, problem, "use -G Ninja in a developer prompt")
		return nil, nil
	}
	if strings.Contains(r.Root, ",") {
		return nil, fmt.Errorf("%q %w in CMake's -T, which reads a comma as a separator", r.Root, envvar.ErrInexpressible)
	}
	// Given -T, CMake ignores CMAKE_GENERATOR_TOOLSET, so we repeat that variable's other fields.
	flags := []string{"-T", exports.CMakeToolset(r.Machine.Getenv("CMAKE_GENERATOR_TOOLSET"), choice, r.Root)}
	if choice.Chosen.Generator() != choice.Default.Generator() {
		flags = append(flags, "-G", choice.Chosen.Generator())
	}
	return flags, nil
}

// hasCompilerOnPath reports whether Ninja and the Makefile generators could work, as in a developer prompt.
func (r *Request) hasCompilerOnPath() bool {
	return slices.ContainsFunc([]string{"cl", "g++", "clang++"}, func(name string) bool { return r.findProgram(name) != "" })
}

func (r *Request) findProgram(name string) string {
	match, _ := pathsearch.Search{Syntax: host.Lists(r.Machine), Program: true, Getenv: r.Machine.Getenv, Stat: r.Machine.Stat}.First(name)
	return match.File
}

// wheelLibraries names each file, because CMake looks only for bare .so names, and would find another toolkit's.
func wheelLibraries(r *Request) []string {
	var flags []string
	for _, library := range toolkitLibraries() {
		file, err := r.Library(library)
		if err != nil {
			continue
		}
		name := strings.NewReplacer("-", "_", "cufile", "cuFile").Replace(library) // As FindCUDAToolkit spells it.
		if name == "cudart" {
			flags = append(flags, "-DCUDA_CUDART="+file)
		}
		flags = append(flags, "-DCUDA_"+name+"_LIBRARY="+file)
	}
	return flags
}

func toolkitLibraries() (names []string) {
	for i := range component.Table {
		// FindCUDAToolkit has no CUDA_<name>_LIBRARY for add-ons, the driver's libraries or libnvvm.
		row := &component.Table[i]
		if row.AddOn == nil && !row.FromDriver && row.Name != "nvvm" {
			for _, library := range row.Libraries {
				names = append(names, library.Name)
			}
		}
	}
	return names
}
