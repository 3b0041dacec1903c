package inspect

import (
	"fmt"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// checkKernels adds the findings about the driver and the GPUs.
func (c *checker) checkKernels() fits {
	hardware := c.hardware
	fs := fits{hardware, map[*object.File][]fit{}}
	for _, u := range c.units {
		need := fs.driver(u)
		node, major := u.newestNode()
		switch {
		case hardware.Driver.Known() && major > hardware.Driver.Major:
			u.findings = append(u.findings, driverTooOld(u, node, need, hardware.Driver))
			fs.addKernelFindings(u, func(f fit) bool { return !f.ptxRefused })
		case len(hardware.GPUs) == 0 && !(compat.Code{PTX: true, ISA: onlyPTX(u.file)}).LoadsWith(hardware.Driver):
			u.findings = append(u.findings, ptxTooNew(u.nodes[0], fit{ptxISA: onlyPTX(u.file)}, hardware.Driver))
		default:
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
		id := needs.Identify(node.Name)
		isLinkedByProgram := u.file.Kind == object.Program && node.Parent == u.nodes[0]
		mayBeUnused := (id.IsAddOn() || id.Stem == "cufile") && node.Parent != nil && !isLinkedByProgram
		for _, f := range fs.of(node.File) {
			status := Warning
			switch {
			case len(f.blocked) == 0 || !wanted(f):
				continue
			case id.IsCUDA() && f.running() > 0:
				// NVIDIA's libraries have modules for many GPUs, and launch only those that suit the one in use.
				continue
			case mayBeUnused:
				// Only a warning: PyTorch links cuSPARSELt and cuFile, for example, and never calls them on a GPU that they lack.
			case f.fails():
				status = Failure
			case allArchSpecific(f.blocked) && !f.ptxRefused:
				continue
			}
			finding := kernelsMissing(u, node, f)
			if f.ptxRefused {
				finding = ptxTooNew(node, f, fs.hardware.Driver)
			}
			finding.Status = status
			finding.object = node.File
			finding.weight = len(f.blocked)
			if id.IsCUDA() {
				finding.weight = 0
			}
			u.findings = append(u.findings, finding)
		}
	}
}

func driverTooOld(u *unit, newest *ldso.Node, need, driver version.Version) Finding {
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

func ptxTooNew(node *ldso.Node, f fit, driver version.Version) Finding {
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

func kernelsMissing(u *unit, node *ldso.Node, f fit) Finding {
	summary := fmt.Sprintf("has no kernels for compute capability %s, only for %s", f.gpu, targetNames(targetsIn(f.blocked)))
	if f.running() > 0 {
		summary = fmt.Sprintf("%d of its %d modules lack code for compute capability %s, so their kernels cannot be launched there. They have %s",
			len(f.blocked), len(f.blocked)+f.running(), f.gpu, targetNames(targetsIn(f.blocked)))
	}
	return Finding{ID: KernelsMissing, File: tidy(node.Path), Subject: f.gpu.String(), Summary: summary, Fix: kernelsFix(u, node, f.gpu)}
}

func updateDriver(need version.Version, file *object.File) string {
	if least := leastDriver(need, file); least.Number != "" {
		return "update the driver to " + least.Number + " or newer"
	}
	return "update the driver to one for CUDA " + need.String()
}

func kernelsFix(u *unit, node *ldso.Node, gpu compat.Capability) string {
	// The headers give the CUDA major that built the file, but not the minor. So name the GPU's first
	// release, unless even the first release of that major supports the GPU.
	toolkit, major := "", cudaMajor(node)
	if last := gpu.LastRelease(); last.Known() && (major == 0 || major > last.Major) {
		toolkit = "CUDA " + last.String() + " or older"
	} else if first := gpu.FirstRelease(); first.Compare(version.Version{Major: max(major, 12)}) > 0 {
		toolkit = "CUDA " + first.String() + " or newer"
	}
	if needs.Identify(node.Name).IsCUDA() {
		return "use a release of it that supports this GPU" + inParentheses(toolkit)
	}
	rebuild := "rebuild it with " + compat.Code{Capability: gpu}.Gencode()
	if toolkit != "" {
		rebuild += ", which needs " + toolkit
	}
	if u.owner.site != "" {
		return fmt.Sprintf("install a build of the package for this GPU, or %s", rebuild)
	}
	return rebuild
}

func inParentheses(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}
