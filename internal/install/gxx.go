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
	subdir := "linux-64"
	if platform.Arch == "arm64" {
		subdir = "linux-aarch64"
	}
	gccMajor = hostcc.NewestGCC(cuda)
	// gxx_impl is the compiler with its binutils, and without activation scripts. The sysroot has the glibc that
	// programs are built against. They run with that release or any later one, and 2.28 is that of RHEL 8.
	return gccMajor, []string{fmt.Sprintf("gxx_impl_%s=%d", subdir, gccMajor), fmt.Sprintf("sysroot_%s=2.28", subdir)}
}

// machineHasCompiler reports whether this machine has a g++ of its own that a CUDA release accepts. One in the
// store does not count, so that install still repairs it. On Windows the exports check Visual Studio instead.
func machineHasCompiler(cuda version.Version) bool {
	machine := host.Real()
	if machine.OS() == "windows" {
		return true
	}
	// Earlier exports may have named the store's compiler.
	original := undo.NewEditor(host.Lists(machine), machine.Environ()).Environ()
	nvcc := hostcc.NVCC{Machine: host.WithEnviron(machine, original), Version: cuda, NewestGCC: hostcc.NewestGCC(cuda)}
	return nvcc.HasUsable()
}

// checkCompilerHome refuses a store in which conda-forge's g++ would not work. Its specs file
// gives the linker its own directory without quotes, so every link fails if that has a space.
func checkCompilerHome(home store.Store) error {
	if strings.ContainsAny(home.Dir, cmdline.WhiteSpace) {
		return fmt.Errorf("%w %s: conda-forge's g++ cannot link from a directory with white space in its path, as %q has. Set %s to another directory",
			ErrUnavailable, component.GXX, home.Dir, home.Setting)
	}
	return nil
}
