package doctor

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

// install returns the fixes that install libraries of which this machine has no good copy.
func (r *run) install(faults []fault) []string {
	first := faults[0]
	if at := slices.IndexFunc(faults, func(f fault) bool { return needs.Identify(f.library.Name).FromDriver }); at >= 0 {
		return r.installDriverLibrary(faults[at])
	}
	if slices.ContainsFunc(faults, func(f fault) bool { return !isCUDA(f.library.Name) }) {
		return nil
	}
	if !slices.ContainsFunc(faults, func(f fault) bool { return f.library.Source != search.ByPath }) {
		return []string{cmp.Or(r.reinstallWheel(first), r.linkCopy(first))}
	}
	need := r.needOf(faults)
	ours := r.runWith(r.fix(need.Need), faults)
	withManager := cmp.Or(r.reinstallWheel(first), r.addToEnvironment(first, need))
	return r.byMerit(withManager, ours, first)
}

// runWith returns alternative commands that make the run find the libraries of a fix's toolkit. The first applies the
// exports to the user's shell. If the toolkit must be installed, there is a second: "cuda-env exec --install", which
// runs the user's command without changing the shell.
func (r *run) runWith(fix resolve.Fix, faults []fault) []string {
	wheels := r.survey.ActiveWheels()
	usesWheels := slices.ContainsFunc(wheels, func(in *discover.Installation) bool { return in.Is(fix.Toolkit) })
	hidesWheels := !r.paths.Windows && len(wheels) > 0 && !usesWheels
	wantsBareName := slices.ContainsFunc(faults, func(f fault) bool { return strings.HasSuffix(f.library.Name, ".so") })
	setUp := r.commandOf(fix)
	switch {
	case fix.Command() == "":
	case hidesWheels:
		// The active Python has NVIDIA's wheels. The plain exports would then keep the toolkit off LD_LIBRARY_PATH, so
		// as not to hide the wheels' libraries. This run needs it there, so add it, and put the wheels' directories
		// before it.
		fix = fix.OnLoaderPath()
		setUp = fix.Command()
		if faults[0].kind == missing {
			setUp = cmp.Or(r.then(setUp, r.prependToLoaderPath(wheels[0].LibraryPaths...)), setUp)
		}
	case wantsBareName && fix.Toolkit != nil && fix.Toolkit.Traits.SonamesOnly:
		// Wheels have libcudart.so.12 but no libcudart.so. The exports point CUDA_HOME to a directory of links that has
		// both.
		setUp = r.then(setUp, `export LD_LIBRARY_PATH="$CUDA_HOME/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"`)
	}
	if fix.Kind != resolve.Install || len(r.argv) == 0 {
		return []string{setUp}
	}
	return []string{setUp, fix.ExecCommand(r.argv...)}
}

func (r *run) installDriverLibrary(f fault) []string {
	file, err := discover.Driver(r.machine)
	switch {
	case err != nil && r.inContainer():
		return []string{r.startWithGPUs("")}
	case err != nil:
		return []string{r.installDriver()}
	case f.kind == outdated:
		return []string{r.updateDriver()}
	case f.library.Name == "libcuda.so":
		// The driver is installed, but the link libcuda.so comes only with its development package.
		dir := r.paths.Dir(file)
		link := r.asOwnerOf(dir, "ln -s "+r.word(r.paths.Base(file))+" "+r.word(r.paths.Join(dir, f.library.Name)))
		return []string{r.then(link, r.prependToLoaderPath(dir))}
	}
	return []string{r.installDriver()}
}

// libraryNeed is what a toolkit must have to cure some faults.
type libraryNeed struct {
	resolve.Need
	majors     needs.Majors
	components []component.Name
}

func (r *run) needOf(faults []fault) libraryNeed {
	need := libraryNeed{Need: resolve.Need{ToRun: true}}
	for _, tries := range byStem(faults) {
		// The majors of all the names that the program tried. Any one of them would do.
		var majors needs.Majors
		name := component.Name("")
		for _, try := range tries {
			id := needs.Identify(try.library.Name)
			majors = append(majors, id.Majors()...)
			if name == "" && len(id.Numbers) > 0 {
				name = id.Component()
			}
		}
		if name == "" { // Only a library's development package has the bare name, such as libcublas.so.
			name = withHeaders(needs.Identify(tries[0].library.Name).Row)
		}
		slices.Sort(majors)
		need.majors = need.majors.Narrow(slices.Compact(majors)...)
		need.components = append(need.components, name)
	}
	need.Require = need.components
	first := faults[0]
	need.majors = need.majors.Narrow(r.majorsOf(first.process)...)
	need.Version = needs.CUDA{Majors: need.majors}.Versions()
	if id := needs.Identify(first.library.Name); id.Stem == cudalib.Builtins && id.Release().Exact() {
		need.Version = id.Release().String() // Only CUDA 12.4 has libnvrtc-builtins.so.12.4.
	}
	if owners := r.survey.Owners(first.library.Path); first.kind != missing && len(owners) > 0 {
		need.Instead = owners[0]
		if first.kind == outdated && owners[0].Version.Exact() && !needs.Identify(first.library.Name).IsAddOn() {
			need.Version = strings.TrimPrefix(need.Version+",>"+owners[0].Version.String(), ",")
		}
	}
	if !first.library.Opened && first.kind == missing {
		// Prefer --for-file, which installs every library that the file links. It cannot know what the program opens
		// with dlopen.
		file, err := resolve.ReadFile(r.topFileOf(first))
		if err == nil && !slices.ContainsFunc(faults, func(f fault) bool { return f.library.Opened }) {
			need.Need = resolve.Need{File: file}
		}
	}
	return need
}

// linkCopy returns a command that puts a copy of a library at the path where a program insists on finding it, or "".
func (r *run) linkCopy(f fault) string {
	file, path := r.copyFor(f), ldso.Absolute(f.library.Name)
	if file == "" || r.paths.Windows || f.kind != missing {
		return ""
	}
	existing := r.paths.Dir(path)
	for !host.Exists(r.machine, existing) && existing != r.paths.Dir(existing) {
		existing = r.paths.Dir(existing)
	}
	makeDir := r.asOwnerOf(existing, "mkdir -p "+r.word(r.paths.Dir(path)))
	return r.then(makeDir, r.asOwnerOf(existing, "ln -s "+r.word(file)+" "+r.word(path)))
}

// repairInStore returns the command that restores an empty or truncated library of a toolkit that cuda-env installed, or "".
func (r *run) repairInStore(f fault) string {
	problem := r.checkFile(f.library.Path)
	if !errors.Is(problem, binfile.ErrTruncated) && !errors.Is(problem, binfile.ErrEmpty) {
		return ""
	}
	row := needs.Identify(f.library.Name).Row
	for _, owner := range r.survey.Owners(f.library.Path) {
		if row != nil && owner.Installer().Manager == advice.CUDAEnv {
			return r.add(owner, row.Name)
		}
	}
	return ""
}
