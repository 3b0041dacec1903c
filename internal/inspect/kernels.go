package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/inspect/fatbin"
	"github.com/cudaenv/cudaenv/internal/inspect/loader"
	"github.com/cudaenv/cudaenv/internal/inspect/object"
)

// fit is how the modules of one file meet one GPU.
type fit struct {
	gpu                  compat.Capability
	native, jit, blocked []fatbin.Module
	ptxISA               version.Version // The newest PTX that the driver has to compile, whether or not it can.
	ptxRefused           bool            // A blocked module has PTX for the GPU, which the driver is too old to read.
}

// fitOf picks each module's image as the driver does: a cubin if one suits the GPU, and else PTX.
func fitOf(file *object.File, gpu compat.Capability, driver version.Version) fit {
	f := fit{gpu: gpu}
	compiles := func(module fatbin.Module) bool {
		for _, image := range module.Images {
			// A linker compiles LTO IR. In a linked file it is too late for that.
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
	// The driver links relocatable code again from its PTX, if every part has some.
	relinks := func() bool {
		return len(file.Prelinked) > 0 && !slices.ContainsFunc(file.Prelinked, func(m fatbin.Module) bool { return !compiles(m) })
	}
	for _, module := range file.Modules {
		switch {
		case module.NoKernels:
		case slices.ContainsFunc(module.Images, func(i fatbin.Image) bool { return !i.PTX && i.RunsOn(gpu) }):
			f.native = append(f.native, module)
		case compiles(module) || relinks():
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

// fails reports whether the file as a whole is unusable on the GPU. The headers do not say which kernels a program
// launches, so where only some modules are blocked, this is a judgement. docs/inspect.md gives the rule.
func (f fit) fails() bool {
	if len(f.blocked) == 0 || f.running() == 0 {
		return len(f.blocked) > 0
	}
	// A module for newer GPUs only is usually a feature that the program turns off, so it counts for a tenth.
	const whole, tenth = 10, 1
	weight, newest := 0, compat.Capability{}
	for _, module := range f.blocked {
		first, last := slices.MinFunc(module.Images, byCapability).Capability, slices.MaxFunc(module.Images, byCapability).Capability
		switch {
		case serves(module, f.gpu): // Only the driver is at fault.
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
	// A file that has modules for this GPU and not for those others chooses among them at run time.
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
		case fs.hardware.Driver.Known() && cudaMajor(&loader.Node{File: file}) > fs.hardware.Driver.Major:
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

// cudaMajor returns the least CUDA major that a file or library can be of, or 0.
func cudaMajor(node *loader.Node) (major int) {
	if majors := identify(node.Name).majors(); len(majors) > 0 {
		major = majors[0]
	}
	if node.File != nil {
		for _, module := range slices.Concat(node.File.Modules, node.File.Prelinked) {
			major = max(major, module.CUDAMajor)
		}
	}
	return major
}

// newestNode returns the first of a unit's files that is of its newest CUDA major, and that major.
func (u *unit) newestNode() (newest *loader.Node, major int) {
	for _, node := range u.nodes {
		if m := cudaMajor(node); m > major {
			newest, major = node, m
		}
	}
	return newest, major
}

// driver returns the least CUDA version that the driver must support for a unit.
func (fs fits) driver(u *unit) version.Version {
	_, major := u.newestNode()
	least := version.Version{Major: major, Minor: version.UnknownMinor}
	raise := func(isa version.Version) {
		if release := compat.ReleaseForISA(isa); release.Compare(least) > 0 {
			least = release
		}
	}
	raise(onlyPTX(u.file))
	for _, node := range u.nodes {
		if node.File != nil && !identify(node.Name).isCUDA() { // NVIDIA's libraries leave out what the driver cannot compile.
			for _, f := range fs.of(node.File) {
				raise(f.ptxISA)
			}
		}
	}
	return least
}

// onlyPTX returns the newest ISA of a file whose kernels are all PTX. Every GPU needs a driver that reads it.
func onlyPTX(file *object.File) (isa version.Version) {
	for _, module := range file.Modules {
		for _, image := range module.Images {
			if !image.PTX && !module.NoKernels {
				return version.Unknown()
			} else if image.ISA.Compare(isa) > 0 {
				isa = image.ISA
			}
		}
	}
	return isa
}

func leastDriver(cuda version.Version, file *object.File) *LeastDriver {
	switch {
	case cuda.Exact():
		return &LeastDriver{cuda.String(), compat.DriverFor(cuda, file.OS == "windows")}
	case cuda.Known():
		return &LeastDriver{cuda.String(), compat.DriverForMajor(cuda.Major, file.OS == "windows")}
	}
	return nil
}

// checkKernels adds the findings about the driver and the GPUs.
func (c *checker) checkKernels(hardware compat.Hardware) fits {
	fs := fits{hardware, map[*object.File][]fit{}}
	for _, u := range c.units {
		need := fs.driver(u)
		if node, major := u.newestNode(); hardware.Driver.Known() && major > hardware.Driver.Major {
			u.findings = append(u.findings, driverTooOld(u, node, need, hardware.Driver))
			fs.addKernelFindings(u, func(f fit) bool { return !f.ptxRefused })
		} else if len(hardware.GPUs) == 0 && !(compat.Code{PTX: true, ISA: onlyPTX(u.file)}).LoadsWith(hardware.Driver) {
			u.findings = append(u.findings, ptxTooNew(u.nodes[0], fit{ptxISA: onlyPTX(u.file)}, hardware.Driver))
		} else {
			fs.addKernelFindings(u, func(fit) bool { return true })
		}
	}
	return fs
}

func (fs fits) addKernelFindings(u *unit, wanted func(fit) bool) {
	for _, node := range u.nodes {
		if node.File == nil {
			continue
		}
		id := identify(node.Name)
		for _, f := range fs.of(node.File) {
			status := Warning
			switch {
			case len(f.blocked) == 0 || !wanted(f):
				continue
			case id.isCUDA() && f.running() > 0: // NVIDIA's libraries choose their kernels by the GPU.
				continue
			case (id.isAddOn() || id.Stem == "cufile") && node.Parent != nil && (u.file.Kind != object.Program || node.Parent.Parent != nil):
				// A framework links these, and does without them on older GPUs.
			case f.fails():
				status = Failure
			case allArchSpecific(f.blocked) && !f.ptxRefused:
				continue
			}
			finding := kernelsMissing(u, node, f)
			if f.ptxRefused {
				finding = ptxTooNew(node, f, fs.hardware.Driver)
			}
			finding.Status, finding.weight, finding.object = status, len(f.blocked), node.File
			if id.isCUDA() {
				finding.weight = 0
			}
			u.findings = append(u.findings, finding)
		}
	}
}

func driverTooOld(u *unit, newest *loader.Node, need, driver version.Version) Finding {
	reason := "was built with"
	if newest.Parent != nil {
		reason = "needs " + newest.Name + " from"
	}
	return Finding{
		ID: DriverTooOld, Status: Failure, File: tidy(u.path), weight: len(u.file.Modules),
		Summary: fmt.Sprintf("%s CUDA %d, but the driver supports only CUDA %s", reason, need.Major, driver),
		Fix:     fmt.Sprintf("%s, or use a build for CUDA %d", updateDriver(need, u.file), driver.Major),
	}
}

func ptxTooNew(node *loader.Node, f fit, driver version.Version) Finding {
	need := compat.ReleaseForISA(f.ptxISA)
	finding := Finding{
		ID: PTXTooNew, Status: Failure, File: tidy(node.Path),
		Summary: fmt.Sprintf("has only PTX from CUDA %s (ISA %s), which a driver for CUDA %s cannot compile", need, f.ptxISA, driver),
		Fix:     fmt.Sprintf("%s, or rebuild it with CUDA %s or older", updateDriver(need, node.File), driver),
	}
	if f.gpu.Major > 0 {
		finding.Subject = f.gpu.String()
		finding.Summary = fmt.Sprintf("for compute capability %s, %s", f.gpu, finding.Summary)
		finding.Fix = fmt.Sprintf("%s, or rebuild it with %s", updateDriver(need, node.File), compat.Code{Capability: f.gpu}.Gencode())
	}
	return finding
}

func kernelsMissing(u *unit, node *loader.Node, f fit) Finding {
	summary := fmt.Sprintf("has no kernels for compute capability %s, only for %s", f.gpu, targetNames(targetsIn(f.blocked)))
	if f.running() > 0 {
		summary = fmt.Sprintf("%d of its %d modules lack code for compute capability %s, so their kernels cannot be launched there. They have %s",
			len(f.blocked), len(f.blocked)+f.running(), f.gpu, targetNames(targetsIn(f.blocked)))
	}
	return Finding{ID: KernelsMissing, File: tidy(node.Path), Subject: f.gpu.String(), Summary: summary, Fix: kernelsFix(u, node, f.gpu)}
}

// targetsOf lists what a file has code for. The empty module that nvcc links in adds nothing.
func targetsOf(file *object.File) []Target {
	modules := slices.Clone(file.Modules)
	for _, module := range file.Prelinked { // Their cubins are the parts of one that is already listed.
		module.Images = slices.DeleteFunc(slices.Clone(module.Images), func(i fatbin.Image) bool { return !i.PTX })
		modules = append(modules, module)
	}
	if slices.ContainsFunc(modules, func(m fatbin.Module) bool { return !m.NoKernels }) {
		modules = slices.DeleteFunc(modules, func(m fatbin.Module) bool { return m.NoKernels })
	}
	return targetsIn(modules)
}

// targetsIn counts the images of modules by target: cubins, then PTX, then LTO IR, each by architecture.
func targetsIn(modules []fatbin.Module) []Target {
	type tally struct {
		image fatbin.Image
		isa   version.Version
		count int
	}
	var tallies []tally
	for _, module := range modules {
		for _, image := range module.Images {
			isa := image.ISA
			image.ISA = version.Version{}
			i := slices.IndexFunc(tallies, func(t tally) bool { return t.image == image })
			if i < 0 {
				i, tallies = len(tallies), append(tallies, tally{image: image})
			}
			if tallies[i].count++; isa.Compare(tallies[i].isa) > 0 {
				tallies[i].isa = isa
			}
		}
	}
	form := func(t tally) int { return strings.IndexByte("scl", t.image.String()[0]) }
	slices.SortFunc(tallies, func(a, b tally) int {
		return cmp.Or(cmp.Compare(form(a), form(b)), byCapability(a.image, b.image), cmp.Compare(a.image.Suffix, b.image.Suffix))
	})
	targets := make([]Target, len(tallies))
	for i, t := range tallies {
		targets[i] = Target{t.image.String(), t.isa.String(), t.count}
	}
	return targets
}

func targetNames(targets []Target) string {
	names := make([]string, len(targets))
	for i, target := range targets {
		names[i] = target.Name
	}
	return strings.Join(names, ", ")
}
