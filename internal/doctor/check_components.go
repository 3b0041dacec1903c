package doctor

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

// warningsOf returns the texts of the search's warnings of one kind, and the components that would remove them.
func (e *exam) warningsOf(kind discover.WarningKind) (texts []string, add []component.Name) {
	in := e.found.Chosen
	for _, w := range in.Warnings {
		if w.Kind == kind {
			texts = append(texts, w.Text)
			add = append(add, w.Add...)
		}
	}
	return texts, add
}

func (e *exam) checkComponents() Finding {
	in := e.found.Chosen
	damage, _ := e.warningsOf(discover.Damaged)
	if missing := in.Missing(); len(missing) > 0 && !e.Request.Query().RunsOnly {
		f := failure("the toolkit cannot compile kernels: it lacks %s", component.Join(missing)).because(damage...)
		return e.unlessOptional("components", e.withCompletion(f, len(damage) > 0))
	}
	if len(damage) > 0 {
		faulty := slices.Clone(in.Damaged)
		if slices.Contains(faulty, component.NVCC) { // nvcc's part cicc is in the same package as libdevice.
			faulty = append(faulty, component.Libdevice)
		}
		f := warning("the toolkit can compile kernels, but some of its files are faulty")
		return f.because(damage...).fixedBy(e.reinstall(faulty...))
	}
	if texts, devComponents := e.warningsOf(discover.HeadersMissing); len(devComponents) > 0 {
		f := warning("a required library has no headers: it lacks %s", component.Join(devComponents))
		return f.because(texts...).fixedBy(e.add(in, devComponents...))
	}
	return e.listComponents()
}

// withCompletion sets the fix for a chosen toolkit that cannot compile kernels.
func (e *exam) withCompletion(f Finding, isDamaged bool) Finding {
	in := e.found.Chosen
	if len(e.frameworks) > 0 && len(e.frameworks[0].ExtensionHeaders()) > 0 && in.NVCC == "" {
		// With PyTorch active, the user most likely wants to build an extension. That needs nvcc, and NVIDIA's wheels
		// for CUDA 12 have none, so completing the wheels would not be enough.
		if fix := e.fix(resolve.Need{ForPython: true}); fix.Kind != resolve.Impossible {
			return e.withToolkit(f, fix)
		}
	}
	if in.Installer().Manager == "" {
		// No package manager owns the broken toolkit, so suggest a complete one, of any version, that is already installed.
		if fix := e.fix(resolve.Need{Instead: in}); fix.Kind == resolve.Use {
			return e.withToolkit(f, fix)
		}
	}
	if isDamaged {
		return f.fixedBy(e.reinstall(in.Missing()...))
	}
	return f.fixedBy(e.add(in, in.Missing()...))
}

// listComponents returns an ok finding that lists the toolkit's components. Its evidence names the libraries whose
// headers are not installed, which is normal for a toolkit that is only used to run programs.
func (e *exam) listComponents() Finding {
	in := e.found.Chosen
	var present, missingDev []component.Name
	for _, name := range in.Components {
		if name.IsDev() {
			continue
		}
		present = append(present, name)
		row := name.Row()
		isToolkitLibrary := row.HasTwin() && row.AddOn == nil && !row.FromDriver
		if isToolkitLibrary && !in.Has(name.Dev()) {
			missingDev = append(missingDev, name.Dev())
		}
	}
	f := ok("%s", component.Join(present))
	missingDev = in.Check(missingDev...)
	if len(missingDev) == 0 {
		return f
	}
	return f.because("missing headers: "+component.Join(missingDev), "to build against those libraries: "+e.add(in, missingDev...))
}

// checkAddOns lists the add-ons, such as cuDNN. An add-on for another CUDA major is a problem only if it lies inside
// the toolkit, because the compiler then finds it first.
func (e *exam) checkAddOns() Finding {
	in := e.found.Chosen
	var names, evidence []string
	for _, addOn := range in.FindAddOns(true) {
		names = append(names, strings.TrimSpace(addOn.Name.Row().AddOn.Title+" "+addOn.Version))
		if addOn.Include == "" && addOn.Name.Row().HasTwin() {
			evidence = append(evidence, addOn.String()+" has no headers. To build against it: "+e.add(in, addOn.Name.Dev()))
		}
	}
	anyMajor := *in
	anyMajor.Version, anyMajor.AddOns = version.Unknown(), nil
	for _, addOn := range anyMajor.FindAddOns(true) {
		switch {
		case addOn.Fits(in.Version.Major):
		case addOn.Inside:
			return warning("an add-on inside the toolkit is not for CUDA %d", in.Version.Major).
				because(addOn.String(), "builds take it before any other copy, so remove it too").fixedBy(e.add(in, addOn.Name.Dev()))
		default:
			evidence = append(evidence, addOn.String()+" does not suit this toolkit")
		}
	}
	if doubts, _ := e.warningsOf(discover.AddOnUncertain); len(doubts) > 0 {
		addOns := slices.DeleteFunc(e.required(), func(name component.Name) bool { return name.Row().AddOn == nil })
		return warning("a required add-on may be for another CUDA").because(doubts...).fixedBy(e.add(in, addOns...))
	}
	if len(names) == 0 {
		return ok("none for this toolkit").because(evidence...)
	}
	return ok("%s", strings.Join(names, ", ")).because(evidence...)
}
