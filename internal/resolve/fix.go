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

// Need is what a check has learned about the toolkit that would solve a problem. It adds to the user's request.
type Need struct {
	Hardware  compat.Hardware  // The driver and GPUs to suit. The zero value stands for the request's own.
	Version   string           // A range that the toolkit must be in, such as ">=12.4" for a new glibc.
	Require   []component.Name // Components, besides those of the request.
	ForPython bool             // The active Python's framework must be able to use it, as with --for-python.
	// File or ToRun says that a built program must run, so the toolkit needs its libraries and no compiler. What the
	// request asks for a build then yields to the need. With ToRun, Require names the libraries.
	File  *File
	ToRun bool
	// Instead is a toolkit that is at fault, which the fix never chooses. If it does not suit the hardware
	// perfectly, the fix's toolkit must suit it better. Leave it nil for a toolkit that only lacks components.
	Instead *discover.Installation

	allOfRequest bool // Also install what the request only implies. See Request.namedOnly.
}

// FixKind says what a fix does.
type FixKind uint8

// The kinds of fix.
const (
	Impossible FixKind = iota // No toolkit would do. It takes another driver, or another build of the framework.
	Use                       // Choose a toolkit that is installed.
	Add                       // Add components to an installed toolkit with its package manager, and choose it.
	Install                   // Install a toolkit, and choose it.
)

// Fix is a way to get a toolkit that meets a request and a Need.
type Fix struct {
	Kind    FixKind
	Toolkit *discover.Installation // For Use and Add.
	Release version.Version        // The toolkit's version. For Install, the best one that we know of.
	// Advice is how to install, for Add and Install. It has no Manager if the user must download from its Page.
	Advice advice.Advice
	Flawed bool // The toolkit's code runs on the hardware, but doctor would warn of it.
	// Overrides names what asks for a version that cannot work, such as "/src/.cuda-version asks for CUDA 12.4".
	// The fix then holds for one shell only, until the user changes that. It is empty if the whole request is met.
	Overrides string
	Reason    error // For Impossible.

	installFlags []string // For cuda-env install, besides those in Advice.
	choice       choice
}

// Fix resolves the request again, with a need added to it. It installs nothing, and uses no network.
//
// It keeps the version that was asked for if any toolkit of it would do. Even without --for-python it keeps the
// major of the active Python's framework if it can, since a toolkit of another would only cause the next problem.
func (r *Request) Fix(need Need) Fix {
	attempts, err := r.attempts(need)
	if err != nil {
		return Fix{Reason: err}
	}
	var fix Fix
	for _, attempt := range attempts {
		if fix = attempt.fix(); fix.Kind != Impossible {
			break
		}
	}
	return fix
}

// Use returns the fix that chooses one installed toolkit by its directory, whatever the variables say.
func (r *Request) Use(in *discover.Installation) Fix {
	return Fix{Kind: Use, Toolkit: in, Release: in.Version, choice: attempt{Request: r}.choiceOfRoot(in.Root)}
}

// An attempt is one reading of a request and a need.
type attempt struct {
	*Request  // A copy, with the need's components and framework.
	need      Need
	current   fit    // Of need.Instead. With none, it is unusable.
	overrides string // For Fix.Overrides.
}

// with returns a copy of the request that has a need's framework, file and components, and no lock.
func (r *Request) with(need Need) (*Request, error) {
	options := r.asked
	options.ForPython = options.ForPython || need.ForPython
	// The fix has its own tests of the hardware, and its exports replace the variables that Strict objects to.
	options.ForGPU, options.Strict, options.MayInstall = false, false, false
	if options.Root != "" { // The fix may choose another directory. The pin stays ignored, as it was with --root.
		options.Root, options.PinDir = "", ""
	}
	if need.File != nil || need.ToRun {
		options.File, options.ForPython = cmp.Or(need.File, options.File), false
	}
	if need.File != nil && !need.File.allows(options.Version) {
		options.Version = ""
	}
	options.IgnoreLock = true // The first attempt puts it back.
	whole, err := Resolve(options)
	if err != nil {
		return nil, err
	}
	whole.namedOnly = !need.allOfRequest
	whole.asked.IgnoreLock = r.IgnoreLock
	if need.ToRun {
		whole.ToRun, whole.Require = true, whole.asked.Require
	}
	if whole.Require, err = component.Parse(slices.Concat(whole.Require, need.Require)); err != nil {
		return nil, invalid("%v", err)
	}
	return whole, nil
}

// attempts returns the readings to try, from the one that keeps the most of the request to the one that keeps the least.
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
			locked, first := *whole, base
			locked.Lock, first.Request = r.Lock, &locked
			attempts = append(attempts, first)
		}
		base.overrides = describeLock(r.Lock)
	}
	attempts = append(attempts, base.withAndWithoutFramework()...)
	if whole.Version != "" {
		anyVersion := *whole
		anyVersion.Version = ""
		base.Request, base.overrides = &anyVersion, cmp.Or(base.overrides, whole.VersionOrigin())
		attempts = append(attempts, base.withAndWithoutFramework()...)
	}
	return attempts, nil
}

// withAndWithoutFramework returns the attempt, after one that follows the active framework although nobody asked to.
func (a attempt) withAndWithoutFramework() []attempt {
	if a.Framework != nil || !a.CheckPython || a.File != nil && len(a.File.Majors) == 1 {
		return []attempt{a}
	}
	following := *a.Request
	if following.readFramework() != nil { // There is none, or the version excludes its major.
		return []attempt{a}
	}
	first := a
	if a.File != nil || a.ToRun { // --for-python would bring the compiler, so take only the major.
		first.need.Version = withMajor(a.need.Version, following.Framework.CUDA.Major)
	} else {
		first.Request = &following
	}
	return []attempt{first, a}
}

var errNotBetter = errors.New("it would not solve the problem")

// query returns the search for the toolkits whose fit passes a test.
func (a attempt) query(passes func(fit) bool) discover.Query {
	query := a.queryForAnyHardware()
	query.Version, query.Review = bothRanges(query.Version, a.need.Version), nil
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

// fix prefers what is installed to a download.
func (a attempt) fix() Fix {
	// A flawed toolkit is better than one that does not work, but is no fix for another flawed one.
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
	// For a file, exec --install is one command, and needs no root.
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

// addComponents completes the toolkit that the search would choose if nothing were required.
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
