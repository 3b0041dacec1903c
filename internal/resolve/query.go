package resolve

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// Find returns the installed toolkit that the request chooses.
func (r *Request) Find() (*discover.Installation, error) {
	_, result, err := r.search(r.advisingQuery(), discover.Find)
	if err != nil {
		return nil, err
	}
	return result.Chosen, nil
}

// FindAll makes the same choice as Find, but tries every place. It has a result even if nothing was chosen,
// unless the request is invalid.
func (r *Request) FindAll() (*discover.Result, error) {
	_, result, err := r.search(r.advisingQuery(), discover.FindAll)
	return result, err
}

// advisingQuery is queryForAnyHardware, with a better "To fix this" sentence for the not-found error. The sentence that
// package discover would write covers only the version and the components, and not the framework, the file or the GPUs.
func (r *Request) advisingQuery() discover.Query {
	query := r.queryForAnyHardware()
	if r.Lock != nil {
		query.Advise = r.adviceForLock
		return query
	}
	isPlain := r.Framework == nil && r.File == nil && !r.ForGPU && len(query.GPUs) == 0
	if isPlain || r.Root != "" || r.InLibrary {
		return query
	}
	query.Advise = func() string {
		fix := r.Fix(Need{allOfRequest: true})
		if command := fix.InstallCommand(); command != "" && fix.Overrides == "" {
			return "To fix this, run: " + command
		}
		return ""
	}
	return query
}

// Query returns the search for the request.
func (r *Request) Query() discover.Query {
	query := r.queryForAnyHardware()
	if r.ForGPU || r.ToRun { // Only a search can tell whether a toolkit that needs PTX must be accepted. See Request.search.
		query, _, _ = r.search(query, discover.Find)
	}
	return query
}

// queryForAnyHardware returns the search for the request, without the test of the driver and GPUs that Request.search
// adds.
func (r *Request) queryForAnyHardware() discover.Query {
	query := discover.Query{
		Machine:   r.Machine,
		Root:      r.Root,
		Version:   r.versions(),
		Require:   r.required(),
		Strict:    r.Strict,
		Accept:    r.Accept,
		Origin:    r.origin(),
		InLibrary: r.InLibrary,
		RunsOnly:  r.runsOnly(),
		GPUs:      r.knownHardware().GPUs,
	}
	switch {
	case r.Framework != nil:
		query.Version = withMajor(query.Version, r.Framework.CUDA.Major)
		query.Prefer = r.distance
		query.Review = r.checkCompiler
	case r.File != nil:
		if active := discover.NewSurvey(r.Machine).ActiveWheels(); len(active) > 0 && !r.File.ToShip {
			query.Prefer = preferActiveWheels(active)
		}
	case r.CheckPython:
		query.Review = r.checkFramework
	}
	if r.File != nil {
		query = accepting(query, r.File.checkLibraries)
	}
	if r.Lock != nil {
		query = r.restrictToLock(query)
	}
	if r.MayInstall {
		query = accepting(query, r.checkLacksNothing)
	}
	return query
}

// versions returns the range that the options or the pin give, narrowed to the file's major.
func (r *Request) versions() string {
	switch {
	case r.File == nil:
		return r.Version
	case len(r.File.Majors) == 1:
		return withMajor(r.Version, r.File.Major())
	}
	return bothRanges(r.Version, r.File.Versions())
}

// withMajor narrows a range to one major: ">=12.2" and 12 give ">=12.2,12", while "12.4" stays as it is.
func withMajor(versions string, major int) string {
	if single, ok := version.Parse(versions); ok && single.Major == major {
		return versions
	}
	return bothRanges(versions, strconv.Itoa(major))
}

// bothRanges returns the range of the versions that are in both. Either may be empty.
func bothRanges(first, second string) string { return strings.Trim(first+","+second, ",") }

// origin completes the words "asked for by" in the not-found error: the pin file, the lock, the framework or the built
// file. It is empty if only the user's options shaped the request.
func (r *Request) origin() string {
	var origins []string
	switch {
	case r.Lock != nil:
		origins = append(origins, r.Lock.File+", which locks CUDA "+r.Lock.Release)
	case r.versionFromPin() && len(r.asked.Require) > 0:
		origins = append(origins, "the options, with the version from "+r.Pin.File)
	case r.componentsFromPin() && r.asked.Version != "":
		origins = append(origins, "the options, with the components from "+r.Pin.File)
	case r.versionFromPin() || r.componentsFromPin():
		origins = append(origins, r.Pin.File)
	}
	if r.Framework != nil {
		origins = append(origins, fmt.Sprintf("--for-python: %s was built for CUDA %s", r.Framework, r.Framework.CUDA))
	}
	switch {
	case r.File == nil, r.File.ToShip && len(r.File.Majors) == 0:
	case r.File.ToShip || r.InLibrary:
		// The file came from bundle or from package provide, so do not mention the flag --for-file.
		origins = append(origins, "the files: "+r.File.String())
	default:
		origins = append(origins, "--for-file: "+r.File.String())
	}
	return strings.Join(origins, ", and by ")
}

// lacks returns the components that must be added to a toolkit before it meets the request. Besides the required ones,
// those are the components that it needs to compile a kernel, unless the request is runsOnly.
func (r *Request) lacks(in *discover.Installation) []component.Name {
	wanted := slices.Concat(r.required(), r.extensionHeaders())
	if !r.runsOnly() {
		wanted = append(wanted, in.Missing()...)
	}
	if r.buildsExtensions() {
		wanted = append(wanted, component.NVCC)
	}
	wanted, _ = component.Parse(wanted) // Parse removes duplicates. The search has already checked the names.
	return in.Check(wanted...)
}

func (r *Request) checkLacksNothing(in *discover.Installation) error {
	if lacking := r.lacks(in); len(lacking) > 0 {
		return fmt.Errorf("it lacks %s", component.Join(lacking))
	}
	return nil
}

// buildsExtensions reports whether the toolkit is for compiling PyTorch's extensions. That is assumed with
// --for-python, unless --require has no nvcc, or a lock has already decided what the toolkit holds. The other
// frameworks compile nothing with the user's toolkit.
func (r *Request) buildsExtensions() bool {
	if r.Framework == nil || r.Framework.Name != pyenv.PyTorch || r.Lock != nil {
		return false
	}
	named, _ := component.Parse(r.Require)
	return len(r.Require) == 0 || slices.Contains(named, component.NVCC)
}

// extensionHeaders returns the components whose headers the framework's extensions include, if the request is for
// building extensions. They are nearly a gigabyte with their libraries, so they are left out if the user has given
// --require.
func (r *Request) extensionHeaders() []component.Name {
	if !r.buildsExtensions() || len(r.asked.Require) > 0 || r.namedOnly {
		return nil
	}
	return r.Framework.ExtensionHeaders()
}

// distance ranks the toolkits of the framework's major: the lowest wins, and 0 is perfect. Being able to build counts
// for more than the nearest minor. Otherwise PyTorch's own wheels would always win, because they have its exact minor,
// although they have no nvcc.
func (r *Request) distance(in *discover.Installation) int {
	f := r.Framework
	const unknownMinor, noHeaders, noNVCC, incomplete = 200, 500, 1000, 2000
	distance := 0
	switch gap := in.Version.Minor - f.CUDA.Minor; {
	case !f.CUDA.Exact():
	case !in.Version.Exact():
		distance = unknownMinor
	case gap > 0:
		// The extra 1 makes 12.2 beat 12.6 for a framework of 12.4. Code built with 12.2 runs with the framework's
		// newer libraries, but code built with 12.6 may not.
		distance = 2*gap + 1
	default:
		distance = -2 * gap
	}
	if len(in.Check(f.ExtensionHeaders()...)) > 0 {
		distance += noHeaders
	}
	if in.NVCC == "" {
		distance += noNVCC
	}
	if !in.Complete() {
		distance += incomplete
	}
	return distance
}

// checkCompiler warns if the best toolkit for PyTorch cannot build its extensions. The other frameworks need no nvcc.
func (r *Request) checkCompiler(in *discover.Installation) []discover.Warning {
	f := r.Framework
	if f.Name != pyenv.PyTorch || in.NVCC != "" {
		return nil
	}
	warnings := frameworkWarning("%s has no nvcc, which %s needs to build extensions: run `cuda-env install --for-python`", in, f)
	warnings[0].WantsNVCC = true
	return warnings
}

// checkFramework warns of a toolkit that --for-python would not accept.
func (r *Request) checkFramework(in *discover.Installation) []discover.Warning {
	frameworks := pyenv.Frameworks(r.Machine)
	if len(frameworks) == 0 || !in.Version.Known() || in.Version.Major == frameworks[0].CUDA.Major {
		return nil
	}
	first := frameworks[0] // --for-python would choose for this framework.
	return frameworkWarning("the active Python's %s was built for CUDA %s, but %s was chosen: to build for it, choose with --for-python instead",
		first, first.CUDA, in)
}

func frameworkWarning(format string, args ...any) []discover.Warning {
	return []discover.Warning{{Kind: discover.FrameworkDisagrees, Text: fmt.Sprintf(format, args...)}}
}
