package install

import (
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/hostcc"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/store"
)

// compilerPackages returns conda-forge's packages of the newest g++ that a CUDA release accepts.
// gccMajor is 0 on Windows, where nvcc works only with Visual Studio.
func compilerPackages(platform store.Platform, cuda version.Version) (gccMajor int, specs []string) {
	if platform.OS != "linux" {
		return 0, nil
	}
	subdir := linuxSubdir(platform)
	gccMajor = hostcc.NewestGCC(cuda)
	// gxx_impl is the compiler with its binutils, but without the scripts that activate a conda environment. The
	// sysroot package has the glibc that programs are linked against. A program then runs with that glibc or any later
	// one. We choose 2.28, the version in RHEL 8.
	return gccMajor, []string{fmt.Sprintf("gxx_impl_%s=%d", subdir, gccMajor), fmt.Sprintf("sysroot_%s=2.28", subdir)}
}

// machineHasCompiler reports whether this machine has a g++ outside the store that a CUDA release accepts. A g++ in the
// store does not count, or else install would never repair it.
//
// On Windows the result is always true, because we cannot install Visual Studio. Package exports checks that compiler.
func machineHasCompiler(cuda version.Version) bool {
	machine := host.Real()
	if machine.OS() == "windows" {
		return true
	}
	// An earlier `eval "$(cuda-env)"` may have pointed the variables at the store's g++. Use their original values.
	original := undo.NewEditor(host.Lists(machine), machine.Environ()).Environ()
	nvcc := hostcc.NVCC{Machine: host.WithEnviron(machine, original), Version: cuda, NewestGCC: hostcc.NewestGCC(cuda)}
	return nvcc.HasUsable()
}

// checkCompilerHome refuses a store whose path has white space. conda-forge's g++ passes its own directory to the
// linker without quotes (in GCC's "specs" file), so every link would fail there.
func checkCompilerHome(home store.Store) error {
	if strings.ContainsAny(home.Dir, cmdline.WhiteSpace) {
		return fmt.Errorf("%w %s: conda-forge's g++ cannot link from a directory with white space in its path, as %q has. Set %s to another directory",
			ErrUnavailable, component.GXX, home.Dir, home.Setting)
	}
	return nil
}
