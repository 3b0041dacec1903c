package discover

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// addOnChoice is the outcome of looking for an add-on that goes with one installation.
type addOnChoice struct {
	found  bool
	chosen AddOn
	// rejected are the copies that come before the chosen one in the search, or all copies if none was found.
	rejected []rejection
}

// rejection is a copy of an add-on that cannot be used.
type rejection struct {
	AddOn
	reason string // A sentence that names the copy.
}

func (c addOnChoice) reasons() []string {
	var reasons []string
	for _, rejected := range c.rejected {
		reasons = append(reasons, rejected.reason)
	}
	return reasons
}

// addOn returns the first copy of an add-on that goes with the installation. For a "-dev" name it must have headers.
// If the query required the add-on, only the copy that was chosen then counts, so that all answers are about one copy.
func (l lookup) addOn(name component.Name) addOnChoice {
	copies := l.addOnSearch().copies(name.Row(), true)
	if required, ok := l.in.requiredAddOn(name.Row()); ok {
		copies = slices.Values([]AddOn{required})
	}
	var choice addOnChoice
	toolkitHasCopy := false
	for c := range copies {
		reason := l.objectionTo(c, name)
		if reason == "" && toolkitHasCopy && !c.Inside {
			// The toolkit has a copy without headers. A build would link that copy's library, because the toolkit's
			// directories come first, but compile with the headers of c. So c cannot be used either.
			reason = c.String() + " has headers, but is not used until the toolkit's own copy is removed"
		}
		if reason == "" {
			choice.found, choice.chosen = true, c
			break
		}
		choice.rejected = append(choice.rejected, rejection{c, reason})
		lacksOnlyHeaders := l.objectionTo(c, name.Base().WithVersion(name.Version())) == ""
		toolkitHasCopy = toolkitHasCopy || c.Inside && lacksOnlyHeaders
	}
	return choice
}

// objectionTo says why a copy of an add-on does not provide the component with this name, or returns "".
func (l lookup) objectionTo(c AddOn, name component.Name) string {
	switch major := l.in.Version.Major; {
	case c.Fault != "":
		return c.Library + ": " + c.Fault
	case !c.Fits(major):
		return fmt.Sprintf("%s does not fit CUDA %d", c, major)
	case !name.Accepts(c.Version):
		if numbers, _ := version.Numbers(c.Version); len(numbers) < 2 {
			return fmt.Sprintf("%s is not known to be version %s", c, name.Version())
		}
		return fmt.Sprintf("%s is not version %s", c, name.Version())
	case name.IsDev() && c.Include == "":
		return c.String() + " has no headers"
	}
	// Accept a copy that is only meant for a later minor release of this CUDA major. addOnWarnings warns about it. It
	// may well work, because it has the right sonames, and a framework's wheels may have installed it on purpose.
	if err := l.checkLimits(c); err != nil && !errors.Is(err, compat.ErrAddOnNeedsLaterMinor) {
		return fmt.Sprintf("%s cannot be used: %v", c, err)
	}
	return ""
}

func (l lookup) checkLimits(c AddOn) error {
	return compat.CheckAddOn(c.Name, c.Version, l.in.Version, l.in.gpus)
}

func (l lookup) addOnSearch() addOnSearch {
	return addOnSearch{disk: l.disk, toolkit: l.in.dirs, release: l.in.Version.String()}
}

func (in *Installation) requiredAddOn(row *component.Row) (AddOn, bool) {
	at := slices.IndexFunc(in.AddOns, func(c AddOn) bool { return c.Name == row.Name })
	if at < 0 {
		return AddOn{}, false
	}
	return in.AddOns[at], true
}

// AddOnWarnings returns the warnings about the copy of an add-on that Library would give, such as that its CUDA
// version is unknown. If the query required the add-on, the result is empty, because Warnings has them already.
func (in *Installation) AddOnWarnings(row *component.Row) []Warning {
	if _, required := in.requiredAddOn(row); required {
		return nil
	}
	l := in.newLookup()
	if choice := l.addOn(row.Name); choice.found {
		return l.addOnWarnings(choice)
	}
	return nil
}

func (l lookup) addOnWarnings(choice addOnChoice) (warnings []Warning) {
	chosen, major := choice.chosen, l.in.Version.Major
	row := chosen.Name.Row()
	warn := func(format string, args ...any) {
		warnings = append(warnings, Warning{Kind: AddOnUncertain, Text: fmt.Sprintf(format, args...)})
	}
	if chosen.CUDA == 0 && !chosen.Inside && !row.AddOn.AnyCUDA {
		warn("cannot tell which CUDA version %s was built for: check that it is for CUDA %d", chosen, major)
	}
	if err := l.checkLimits(chosen); err != nil {
		warn("%s may not work: %v", chosen, err)
	}
	for _, text := range staleAddOnVariables(l.disk, row) {
		warn("%s. Correct it or unset it", text)
	}
	for _, other := range choice.rejected {
		switch {
		case other.Inside && !chosen.Inside:
			warn("%s is in the toolkit's own directory, where builds may take it instead of %s: remove it", other.AddOn, chosen)
		case other.byVariable && other.Source != chosen.Source && (!other.Fits(major) || other.Version != chosen.Version):
			warn("%s was ignored: %s. Builds may take it instead of %s: correct it or unset it", other.Source, other.reason, chosen)
		}
	}
	return warnings
}

// FindAddOns returns one copy of each add-on that goes with the installation: those that were required or
// are inside it. With everywhere, it searches the whole machine for the other add-ons too.
func (in *Installation) FindAddOns(everywhere bool) []AddOn {
	l := lookup{in, in.read.Clone().KeepWholeListings()}
	search := l.addOnSearch()
	var found []AddOn
	for i := range component.Table {
		row := &component.Table[i]
		if row.AddOn == nil {
			continue
		}
		if required, ok := in.requiredAddOn(row); ok {
			found = append(found, required)
			continue
		}
		for c := range search.copies(row, everywhere) {
			if l.objectionTo(c, row.Name) == "" {
				found = append(found, c)
				break
			}
		}
	}
	return found
}

// withoutForeignAddOns returns the installation without each cuDNN or NCCL that lies inside it, but cannot be used
// with it, for example because it was built for another CUDA major.
//
// verify counts those libraries by their file names, and a name like libcudnn.so.9 does not show the CUDA major.
// Finding the major may mean reading megabytes of the library. So a search calls this only for the installations that
// it returns to its caller.
func (in *Installation) withoutForeignAddOns() *Installation {
	l := lookup{in, in.read}
	search := l.addOnSearch()
	search.skipHeaders = true
	result := in
	for _, name := range in.Components {
		row := name.Row()
		if _, required := in.requiredAddOn(row); row.AddOn == nil || name.IsDev() || required {
			continue
		}
		fits := false
		for c := range search.copies(row, false) {
			fits = fits || l.objectionTo(c, name) == ""
		}
		if !fits {
			result = result.clone()
			result.Components = filter(result.Components, func(c component.Name) bool { return c.Base() != name })
			delete(result.Libraries, row.Stem())
		}
	}
	return result
}
