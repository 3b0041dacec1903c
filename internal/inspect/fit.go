package inspect

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/object"
	"github.com/cudaenv/cudaenv/internal/object/fatbin"
)

// fit says how one file runs on one GPU. It puts each of the file's modules into one of three lists: native if the
// module has a cubin for the GPU, jit if the driver can compile its PTX, and blocked if neither holds.
type fit struct {
	gpu                  compat.Capability
	native, jit, blocked []fatbin.Module
	ptxISA               version.Version // The newest ISA among the PTX that this GPU would need, even if the driver is too old for it.
	ptxRefused           bool            // Some module cannot run only because the driver is too old to compile its PTX.
}

// fitOf picks each module's image as the driver does: a cubin if one suits the GPU, and else PTX.
func fitOf(file *object.File, gpu compat.Capability, driver version.Version) fit {
	f := fit{gpu: gpu}
	compiles := func(module fatbin.Module) bool {
		for _, image := range module.Images {
			// Only a linker compiles LTO IR, so it counts in an object or archive, but not in a program or library.
			if image.PTX && image.RunsOn(gpu) && (!image.LTO || !file.Kind.Loadable()) {
				if image.ISA.Compare(f.ptxISA) > 0 {
					f.ptxISA = image.ISA
				}
				f.ptxRefused = f.ptxRefused || !image.LoadsWith(driver)
				return image.LoadsWith(driver)
			}
		}
		return false
	}
	hasCubin := func(module fatbin.Module) bool {
		return slices.ContainsFunc(module.Images, func(i fatbin.Image) bool { return !i.PTX && i.RunsOn(gpu) })
	}
	// With -rdc, nvcc links the modules in file.Prelinked into one module that has only cubins. On a GPU for which that
	// module has no cubin, the driver links file.Prelinked again. That works if each of them has a cubin or PTX for the
	// GPU.
	relinks := func(module fatbin.Module) bool {
		lacking := slices.DeleteFunc(slices.Clone(file.Prelinked), hasCubin)
		hasPTX := slices.ContainsFunc(module.Images, func(i fatbin.Image) bool { return i.PTX })
		cannotCompile := func(part fatbin.Module) bool { return !compiles(part) }
		return len(lacking) > 0 && !hasPTX && !slices.ContainsFunc(lacking, cannotCompile)
	}
	for _, module := range file.Modules {
		switch {
		case module.NoKernels:
		case hasCubin(module):
			f.native = append(f.native, module)
		case compiles(module) || relinks(module):
			f.jit = append(f.jit, module)
		default:
			f.blocked = append(f.blocked, module)
		}
	}
	return f
}

func (f fit) running() int { return len(f.native) + len(f.jit) }

func serves(module fatbin.Module, gpu compat.Capability) bool {
	return slices.ContainsFunc(module.Images, func(i fatbin.Image) bool { return i.RunsOn(gpu) })
}

func byCapability(a, b fatbin.Image) int { return a.Capability.Compare(b.Capability) }

// fails reports whether the file as a whole is unusable on the GPU. That is certain if no module runs. If only some are
// blocked, it is an estimate, because the file's headers do not say which kernels the program launches. The file then
// fails if the blocked modules, weighted as below, are at least as many as those that run. docs/inspect.md describes
// the rule for users.
func (f fit) fails() bool {
	if len(f.blocked) == 0 || f.running() == 0 {
		return len(f.blocked) > 0
	}
	// A module that has code only for newer GPUs is usually a feature that the program turns off on this GPU. So it
	// weighs a tenth of a module that should have run.
	const whole, tenth = 10, 1
	weight, newest := 0, compat.Capability{}
	for _, module := range f.blocked {
		first := slices.MinFunc(module.Images, byCapability).Capability
		last := slices.MaxFunc(module.Images, byCapability).Capability
		switch {
		case serves(module, f.gpu): // The module has PTX for this GPU, but the driver is too old for it.
			weight += whole
		case first == last || isArchSpecific(module):
			continue
		case first.Compare(f.gpu) > 0:
			weight += tenth
		default:
			weight += whole
		}
		newest = slices.MaxFunc([]compat.Capability{newest, last}, compat.Capability.Compare)
	}
	// Suppose that a module runs on this GPU, but not on the newest GPU that the blocked modules are for. Then the file
	// probably has separate modules for each GPU and chooses among them at run time, so the blocked ones are never used
	// here.
	chooses := slices.ContainsFunc(slices.Concat(f.native, f.jit), func(m fatbin.Module) bool { return !serves(m, newest) })
	return weight >= whole*f.running() && (f.ptxRefused || !chooses)
}

func isArchSpecific(module fatbin.Module) bool {
	return !slices.ContainsFunc(module.Images, func(i fatbin.Image) bool { return i.Suffix == compat.NoSuffix })
}

func allArchSpecific(modules []fatbin.Module) bool {
	return !slices.ContainsFunc(modules, func(m fatbin.Module) bool { return !m.NoKernels && !isArchSpecific(m) })
}

// fits holds, for each file, its fit to each GPU. Many units load the same libraries.
type fits struct {
	hardware compat.Hardware
	byFile   map[*object.File][]fit
}

func (fs fits) of(file *object.File) []fit {
	if fs.byFile[file] == nil {
		for _, gpu := range fs.hardware.GPUs {
			fs.byFile[file] = append(fs.byFile[file], fitOf(file, gpu.Capability, fs.hardware.Driver))
		}
	}
	return fs.byFile[file]
}

func (fs fits) results(file *object.File) []GPUResult {
	results := []GPUResult{}
	for _, f := range fs.of(file) {
		result := GPUResult{f.gpu.String(), Native, len(f.native), len(f.jit), len(f.blocked)}
		switch {
		case f.running()+len(f.blocked) == 0:
			continue
		case fs.hardware.Driver.Known() && cudaMajor(&ldso.Node{File: file}) > fs.hardware.Driver.Major:
			result = GPUResult{GPU: result.GPU, Mode: None, None: f.running() + len(f.blocked)}
		case f.fails():
			result.Mode = None
		case len(f.jit) > 0:
			result.Mode = JIT
		}
		results = append(results, result)
	}
	return results
}
