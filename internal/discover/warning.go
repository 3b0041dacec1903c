package discover

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// WarningKind says what a warning is about. Code tests the kind, and never the text.
type WarningKind uint8

// The kinds of warning. A "root variable" is one of RootVariables, such as CUDA_HOME.
const (
	Incomplete         WarningKind = iota // The installation cannot compile a kernel.
	Damaged                               // One of its files is unusable, or is from another CUDA version.
	VariableRepaired                      // A root variable was understood only after a correction, such as removing quotes.
	VariableStale                         // A root variable leads to no installation.
	VariableDisagrees                     // A root variable names another installation than the chosen one.
	PathDisagrees                         // The first nvcc on PATH belongs to another installation.
	PathMalformed                         // PATH has a stray quote.
	HeadersMissing                        // nvcc and a library are both required, but the library's headers are missing.
	AddOnUncertain                        // A required add-on may have been built for another CUDA.
	FrameworkDisagrees                    // The active Python's framework cannot use the installation.
)

// Warning is something that the user should know about a choice.
type Warning struct {
	Kind WarningKind
	Text string // What is wrong. String adds the fix.

	Variable string // For the three Variable kinds: the variable's name.

	// Add lists the components to install so that the warning goes away. Fix is the command or page for that. Finding
	// it reads files, so a search sets Fix only in the installations that it returns to its caller.
	Add []component.Name
	Fix *advice.Advice
	// WantsNVCC means that the user needs an nvcc, that the installation has none, and that Text says how to get
	// another toolkit. The other warnings then get no Fix, because following it would be wasted work. For example, it
	// would add wheels that complete NVRTC, and still give no nvcc.
	WantsNVCC bool
}

// String gives the text, and then the fix if there is one.
func (w Warning) String() string {
	if w.Fix == nil {
		return w.Text
	}
	return w.Text + ". " + w.Fix.Sentence()
}

// WarningTexts returns each warning's String. The result is never nil.
func (in *Installation) WarningTexts() []string {
	texts := make([]string, len(in.Warnings))
	for i, warning := range in.Warnings {
		texts[i] = warning.String()
	}
	return texts
}

// withWarnings returns a copy of the installation that has these warnings instead of its own, each with its Fix.
func (in *Installation) withWarnings(warnings []Warning) *Installation {
	result := in.clone()
	result.Warnings = slices.Clone(warnings)
	if slices.ContainsFunc(warnings, func(w Warning) bool { return w.WantsNVCC }) {
		return result
	}
	for i, warning := range warnings {
		switch {
		case len(warning.Add) == 0:
		case in.Source == SourceBundle: // Nothing that the user can install would change a bundle.
			result.Warnings[i].Text += ". " + in.Fix(warning.Add...)
		default:
			fix := in.Advice(warning.Add...)
			result.Warnings[i].Fix = &fix
		}
	}
	return result
}
