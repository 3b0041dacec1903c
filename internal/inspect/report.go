package inspect

import (
	"cmp"
	"slices"

	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// Report is the result for one file, wheel or directory. Its JSON keys and values are a stable interface.
type Report struct {
	Path          string      `json:"path"`
	Kind          object.Kind `json:"kind"`
	Verdict       Verdict     `json:"verdict"`
	Driver        string      `json:"driver"` // The CUDA version of the driver that it was checked against, if any.
	GPUs          []string    `json:"gpus"`   // The compute capabilities that it was checked against.
	LeastDriver   LeastDriver `json:"least_driver"`
	Findings      []Finding   `json:"findings"`       // Failures come first.
	Scanned       int         `json:"scanned"`        // The number of compiled files.
	Files         []File      `json:"files"`          // The compiled files that use CUDA.
	Outside       []Library   `json:"outside"`        // For a directory, the CUDA libraries that its files take from elsewhere on this machine.
	SelfContained bool        `json:"self_contained"` // Whether it was checked with Options.SelfContained.
}

// The kinds of a Report, besides those of package object.
const (
	Directory object.Kind = "directory"
	Wheel     object.Kind = "wheel"
	Other     object.Kind = "other"
)

// Verdict is the short answer.
type Verdict string

// The verdicts.
const (
	Runs    Verdict = "runs"    // Nothing that was checked fails.
	MayRun  Verdict = "may-run" // Nothing is known to fail, but it depends on what is loaded before a library.
	Fails   Verdict = "fails"
	NoCUDA  Verdict = "no-cuda"
	Unknown Verdict = "unknown" // A file could not be read, and nothing else fails.
)

// OK reports whether the verdict gives the exit status 0.
func (v Verdict) OK() bool { return v == Runs || v == MayRun || v == NoCUDA }

// LeastDriver is the oldest driver that will do. It is empty if the files do not tell.
type LeastDriver struct {
	CUDA   string `json:"cuda"`   // "12" for any driver of that major, or "12.4" where PTX needs that release.
	Number string `json:"number"` // Such as "550.54.14", if our table has it.
}

// File is one compiled file that uses CUDA.
type File struct {
	Path        string      `json:"path"`
	Kind        object.Kind `json:"kind"`
	Verdict     Verdict     `json:"verdict"`
	Targets     []Target    `json:"targets"`
	GPUs        []GPUResult `json:"gpus"` // For the file's own kernels, not those of its libraries.
	LeastDriver LeastDriver `json:"least_driver"`
	Libraries   []Library   `json:"libraries"`
}

// Target is one architecture that a file has code for.
type Target struct {
	Name    string `json:"name"`    // "sm_90a", "compute_90" or "lto_90".
	ISA     string `json:"isa"`     // For PTX, the newest ISA version.
	Modules int    `json:"modules"` // How many of the file's source files were compiled for it.
}

// Mode is how kernels run on a GPU.
type Mode string

// The modes, from best to worst.
const (
	Native Mode = "native"
	JIT    Mode = "jit"
	None   Mode = "none"
)

// GPUResult says how a file's kernels run on one GPU.
type GPUResult struct {
	GPU  string `json:"gpu"`
	Mode Mode   `json:"mode"`
	// The number of modules that run in each mode.
	Native int `json:"native"`
	JIT    int `json:"jit"`
	None   int `json:"none"`
}

// Library is a CUDA library that a file needs, or a library that leads to one or has kernels.
type Library struct {
	Name     string        `json:"name"`
	State    State         `json:"state"`
	Path     string        `json:"path"`
	Source   search.Source `json:"source"`
	NeededBy string        `json:"needed_by"`
}

// The sources of a Library, besides those of package search.
const (
	fromFramework   search.Source = "framework"          // Importing the framework that the file links loads it.
	fromEnvironment search.Source = "python-environment" // Another package has it, where the loader does not look.
	fromSibling     search.Source = "sibling"            // The same package, directory tree or wheel has it, where the loader does not look.
	fromRequirement search.Source = "requirement"        // pip installs it with the wheel.
)

// State is what became of a library.
type State string

// The states.
const (
	found   State = "found"
	missing State = "missing"
	// A copy exists where the loader does not look. It works only if something has loaded it first.
	unreached State = "unreached"
	stub      State = "stub"
	unusable  State = "unusable" // Damaged, of another major, or without a symbol that is needed.
	unchecked State = "unchecked"
)

// ID is the kind of a finding.
type ID string

// The kinds of finding, in the order of reports.
const (
	Damaged        ID = "unreadable"
	CannotStart    ID = "cannot-start"
	LibraryMissing ID = "library-missing"
	LibraryStub    ID = "library-stub"
	LibraryHidden  ID = "library-hidden"
	LibraryWrong   ID = "library-wrong"
	SymbolMissing  ID = "symbol-missing"
	NoGPU          ID = "no-gpu"
	DriverTooOld   ID = "driver-too-old"
	PTXTooNew      ID = "ptx-too-new"
	KernelsMissing ID = "kernels-missing"
	OtherSystem    ID = "other-system"
)

var reportOrder = [...]ID{
	Damaged, CannotStart, LibraryMissing, LibraryStub, LibraryHidden, LibraryWrong, SymbolMissing,
	NoGPU, DriverTooOld, PTXTooNew, KernelsMissing, OtherSystem,
}

// Status is how much a finding matters.
type Status string

// The statuses.
const (
	Failure Status = "failure"
	Warning Status = "warning"
)

// Finding is one problem of one file.
type Finding struct {
	ID      ID     `json:"id"`
	Status  Status `json:"status"`
	File    string `json:"file"`
	Subject string `json:"subject"` // The library, symbol, interpreter or compute capability, where there is one.
	Summary string `json:"summary"`
	Fix     string `json:"fix"`

	doubt     bool // A warning that the file may not load. It makes the verdict MayRun.
	unreached bool // The library has the State unreached.
	certain   bool // forgiveLinked and excuseOptional must keep this finding.
	// unversioned is the missing symbol, if it has no version. Any file of the process may supply such a symbol.
	unversioned object.Import
	// object is the file with the kernels, for a finding about kernels. ordered uses it to merge the findings about one
	// library that was reached by two paths.
	object *object.File
	weight int           // Among findings of one ID, a higher weight is listed first.
	fix    func() string // Computes Fix. That may search the machine, so it is called only for the findings that are reported.
}

func isFailure(f Finding) bool { return f.Status == Failure }

// ordered sorts findings, and keeps the most serious of those about one subject of one file.
func ordered(findings []Finding) []Finding {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(a.Status, b.Status), // "failure" sorts before "warning".
			cmp.Compare(slices.Index(reportOrder[:], a.ID), slices.Index(reportOrder[:], b.ID)),
			cmp.Compare(b.weight, a.weight),
		)
	})
	type problem struct {
		id            ID
		object        *object.File
		file, subject string
	}
	seen := map[problem]bool{}
	return slices.DeleteFunc(findings, func(f Finding) bool {
		key := problem{f.ID, f.object, f.File, f.Subject}
		if f.object != nil {
			key.file = ""
		}
		isRepeat := seen[key]
		seen[key] = true
		return isRepeat
	})
}

func verdictOf(findings []Finding, usesCUDA bool) Verdict {
	switch {
	case slices.ContainsFunc(findings, func(f Finding) bool { return isFailure(f) && (f.ID != Damaged || f.Subject != "") }):
		return Fails
	case slices.ContainsFunc(findings, isFailure):
		return Unknown
	case slices.ContainsFunc(findings, func(f Finding) bool { return f.doubt }):
		return MayRun
	case usesCUDA:
		return Runs
	}
	return NoCUDA
}

// Groups returns the findings in their order, grouped by ID, status and subject. The libraries of one component, such
// as cuBLAS and cuBLASLt, count as one subject. So do all libraries with the State unreached.
func (r *Report) Groups() (groups [][]Finding) {
	index := map[[3]string]int{}
	for _, f := range r.Findings {
		key := [3]string{string(f.ID), string(f.Status), f.Subject}
		if row := needs.Identify(f.Subject).Row; row != nil {
			key[2] = string(row.Name)
		}
		if f.unreached {
			key[2] = "unreached"
		}
		if _, ok := index[key]; !ok {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], f)
	}
	return groups
}
