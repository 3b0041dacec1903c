package resolve

import (
	"cmp"
	"errors"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
)

// Need is what a check of doctor or inspect knows about a toolkit that would solve the problem that it found.
// [Request.Fix] combines it with the user's request.
type Need struct {
	Hardware  compat.Hardware  // The driver and GPUs that the toolkit must suit. If zero, those of the request.
	Version   string           // A range that the toolkit must be in, such as ">=12.4" for a new glibc.
	Require   []component.Name // Components, besides those of the request.
	ForPython bool             // The active Python's framework must be able to use it, as with --for-python.
	// File and ToRun are two ways to ask for a toolkit that runs a built program, and so needs no nvcc. File gives the
	// libraries that the program links. With ToRun, Require names the libraries, as for those that it opens by name. In
	// both cases the fix ignores what the request asks only for a build: --for-python and the pin's components.
	File  *File
	ToRun bool
	// Instead is a toolkit that causes the problem, so the fix never chooses it. If Instead does not suit the hardware
	// perfectly, the fix's toolkit must suit it better. Leave it nil for a toolkit that only lacks components, because
	// adding those is a valid fix.
	Instead *discover.Installation

	allOfRequest bool // Also install the headers that --for-python implies. See Request.namedOnly.
}

// FixKind says what a fix does.
type FixKind uint8

// The kinds of fix.
const (
	Impossible FixKind = iota // No toolkit would help. The user needs another driver, or another build of the framework.
	Use                       // Choose a toolkit that is installed.
	Add                       // Add components to an installed toolkit with its package manager, and choose it.
	Install                   // Install a toolkit, and choose it.
)

// Fix is a way to get a toolkit that meets a request and a Need.
type Fix struct {
	Kind    FixKind
	Toolkit *discover.Installation // For Use and Add.
	Release version.Version        // The toolkit's version. For Install, the best one that we know of.
	// Advice says how to install, for Add and Install. Its Manager is empty if the user must download from Advice.Page.
	Advice advice.Advice
	// Flawed is true if the toolkit works on the hardware, but with a drawback: it reaches a GPU only through PTX, for
	// example.
	Flawed bool
	// Overrides is set if the fix had to give up the version that was asked for. It names the origin of that version,
	// as in "/src/.cuda-version asks for CUDA 12.4". Such a fix helps only the shell that runs it, until the user
	// changes the pin or the flag.
	Overrides string
	Reason    error // Why the fix is Impossible.

	installFlags []string // Flags to append to Advice, if that is a `cuda-env install` command.
	choice       choice
}

// Fix resolves the request again, with a need added to it. It installs nothing, and uses no network.
//
// It keeps the version that was asked for, if any toolkit of that version meets the need. Even without --for-python, it
// prefers the CUDA major of the active Python's framework, because a toolkit of another major could not build that
// framework's extensions.
func (r *Request) Fix(need Need) Fix {
	attempts, err := r.attempts(need)
	if err != nil {
		return Fix{Reason: err}
	}
	var fix Fix
	for _, attempt := range attempts {
		fix = attempt.fix()
		if fix.Kind != Impossible {
			break
		}
	}
	return fix
}

// Use returns the fix that chooses one installed toolkit by its directory, whatever the variables say.
func (r *Request) Use(in *discover.Installation) Fix {
	return Fix{Kind: Use, Toolkit: in, Release: in.Version, choice: attempt{Request: r}.choiceOfRoot(in.Root)}
}

// An attempt is one variant of a request, combined with a need. If no toolkit meets both in full, a later attempt
// drops a part of the request, such as the lock or the version.
type attempt struct {
	*Request  // A copy of the user's request, with the need's components and framework.
	need      Need
	current   fit    // How well need.Instead suits the hardware. It is "unusable" if need.Instead is nil.
	overrides string // The part of the request that this attempt drops. See Fix.Overrides.
}

// with returns a copy of the request to which the need's framework, file and components have been added. The copy has
// no lock.
func (r *Request) with(need Need) (*Request, error) {
	options := r.asked
	options.ForPython = options.ForPython || need.ForPython
	// ForGPU is not needed, because attempt.query tests the hardware itself. Strict is not needed, because the fix's
	// exports overwrite the variables that it would refuse.
	options.ForGPU, options.Strict, options.MayInstall = false, false, false
	// The fix may choose another directory than --root. The pin file stays ignored, as it was with --root.
	if options.Root != "" {
		options.Root, options.PinDir = "", ""
	}
	if need.File != nil || need.ToRun {
		options.File = cmp.Or(need.File, options.File)
		options.ForPython = false
	}
	if need.File != nil && !need.File.allows(options.Version) {
		options.Version = ""
	}
	options.IgnoreLock = true // attempts restores the lock, for the first attempt only.
	whole, err := Resolve(options)
	if err != nil {
		return nil, err
	}
	whole.namedOnly = !need.allOfRequest
	whole.asked.IgnoreLock = r.IgnoreLock
	if need.ToRun {
		// ToRun is set only now, because Resolve would start the driver for it.
		whole.ToRun = true
		whole.hardware = r.knownHardware()
		whole.Require = whole.asked.Require // Drop the pin's components, which are for building.
	}
	whole.Require, err = component.Parse(slices.Concat(whole.Require, need.Require))
	if err != nil {
		return nil, invalid("%v", err)
	}
	return whole, nil
}

// attempts returns the variants to try, in order: the request with its lock, then without the lock, and then without
// its version.
func (r *Request) attempts(need Need) ([]attempt, error) {
	whole, err := r.with(need)
	if err != nil {
		return nil, err
	}
	if !need.Hardware.Driver.Known() && len(need.Hardware.GPUs) == 0 {
		need.Hardware = r.knownHardware()
	}
	base := attempt{Request: whole, need: need, current: fit{unusable: true}}
	if need.Instead != nil {
		base.current = fitOf(r.compiler(need.Instead), need.Hardware)
	}
	var attempts []attempt
	if r.Lock != nil {
		if whole.checkLockedMajor(r.Lock) == nil {
			locked := *whole
			locked.Lock = r.Lock
			first := base
			first.Request = &locked
			attempts = append(attempts, first)
		}
		base.overrides = describeLock(r.Lock)
	}
	attempts = append(attempts, base.withAndWithoutFramework()...)
	if whole.Version != "" {
		anyVersion := *whole
		anyVersion.Version = ""
		base.Request = &anyVersion
		base.overrides = cmp.Or(base.overrides, whole.VersionOrigin())
		attempts = append(attempts, base.withAndWithoutFramework()...)
	}
	return attempts, nil
}

// withAndWithoutFramework returns two attempts if the active Python has a framework and the user did not give
// --for-python: first one that is limited to the framework's CUDA major, and then a itself. Otherwise it returns only
// a.
func (a attempt) withAndWithoutFramework() []attempt {
	fileDecidesMajor := a.File != nil && len(a.File.Majors) == 1
	if a.Framework != nil || !a.CheckPython || fileDecidesMajor {
		return []attempt{a}
	}
	following := *a.Request
	if following.readFramework() != nil { // There is no framework, or the requested version excludes its major.
		return []attempt{a}
	}
	first := a
	if a.isForProgram() {
		// --for-python would also install nvcc, which a built program does not need. So only limit the version.
		first.need.Version = withMajor(a.need.Version, following.Framework.CUDA.Major)
	} else {
		first.Request = &following
	}
	return []attempt{first, a}
}

var errNotBetter = errors.New("it would not solve the problem")

// query returns a search for the toolkits that meet the attempt, and whose fit for the hardware passes a test.
func (a attempt) query(passes func(fit) bool) discover.Query {
	query := a.queryForAnyHardware()
	query.Version = bothRanges(query.Version, a.need.Version)
	query.Review = nil
	return accepting(query, func(in *discover.Installation) error {
		if in.Is(a.need.Instead) || !passes(fitOf(a.compiler(in), a.need.Hardware)) {
			return errNotBetter
		}
		return nil
	})
}

func isPerfect(f fit) bool { return f == fit{} }

// improves reports whether a toolkit with this fit is worth switching to.
func (a attempt) improves(f fit) bool { return isPerfect(f) || f.compare(a.current) < 0 }

// fix returns the cheapest fix for the attempt: use an installed toolkit, else add components to one, else install a
// new one.
func (a attempt) fix() Fix {
	// A toolkit with a drawback (see Fix.Flawed) may replace one that does not work at all, but not one that has a
	// drawback too.
	replacesUnusable := func(f fit) bool { return a.current.unusable && !f.unusable }
	for _, passes := range []func(fit) bool{isPerfect, replacesUnusable} {
		result, err := discover.Find(accepting(a.query(passes), a.checkLacksNothing))
		if err == nil {
			return a.fixWith(result.Chosen, Use)
		}
	}
	if a.Lock != nil {
		return a.installLock()
	}
	// For a built file, prefer `cuda-env exec --install` to a package manager: it is one command, and needs no root.
	if a.File == nil {
		if fix, possible := a.addComponents(); possible {
			return fix
		}
	}
	return a.install()
}

func (a attempt) fixWith(in *discover.Installation, kind FixKind) Fix {
	return Fix{
		Kind: kind, Toolkit: in, Release: in.Version, Overrides: a.overrides,
		Flawed: !isPerfect(fitOf(a.compiler(in), a.need.Hardware)),
		choice: a.choiceOfInstalled(in),
	}
}

// addComponents returns a fix that adds the missing components to an installed toolkit, with that toolkit's own package
// manager. The toolkit is the one that the search would choose if no component were required.
func (a attempt) addComponents() (fix Fix, possible bool) {
	query := a.query(a.improves)
	query.Require = nil
	result, err := discover.Find(query)
	if err != nil {
		return Fix{}, false
	}
	in := result.Chosen
	way := in.Advice(a.lacks(in)...)
	installsAnother := way.Manager == advice.CUDAEnv && in.Installer().Manager != advice.CUDAEnv
	if way.Manager == "" || installsAnother {
		return Fix{}, false
	}
	fix = a.fixWith(in, Add)
	fix.Advice = way
	return fix, true
}
