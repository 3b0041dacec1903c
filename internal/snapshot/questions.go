package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/pyenv"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/toolkit"
)

// candidates returns every installation on the machine, and the one at root.
func candidates(machine host.Machine, root string) []discover.Candidate {
	var all []discover.Candidate
	for _, root := range slices.Compact([]string{"", root}) {
		// A query that has only a root cannot be invalid, and finding nothing is a result too.
		result, _ := discover.FindAll(discover.Query{Machine: machine, Root: root})
		all = append(all, result.Candidates...)
	}
	return all
}

func (c Choice) finder(machine host.Machine) toolkit.Finder {
	finder := toolkit.Finder{Host: host.NewSeal(machine), Root: c.Root}
	for _, name := range c.Require {
		finder.Require = append(finder.Require, toolkit.Component(name))
	}
	return finder
}

// choices returns the default search, and a search for each installation, without and with its add-ons.
func choices(machine host.Machine, root string) []Choice {
	all := []Choice{{}}
	if root != "" {
		all = append(all, Choice{Root: root})
	}
	for _, in := range candidates(machine, root) {
		all = append(all, Choice{Root: in.Root})
		if addOns := readComponents(in.Installation); len(addOns) > 0 {
			all = append(all, Choice{Root: in.Root, Require: addOns})
		}
	}
	return all
}

// readComponents looks up every component of an installation, and asks for the advice for the missing ones. It
// ignores the answers: the purpose is that the recorder sees the files that are read. It returns the add-ons that
// were found outside the toolkit.
func readComponents(in *discover.Installation) []component.Name {
	lacking := in.Check(component.Names()...)
	in.Advice(lacking...)
	in.Release()
	var found []component.Name
	for _, name := range component.Names() {
		row := name.Row()
		switch {
		case slices.Contains(lacking, name):
			continue
		case row.AddOn != nil && !slices.Contains(in.Components, name):
			found = append(found, name)
		}
		if name.IsDev() {
			continue
		}
		// in.Check has read only one file of the component. Read the others too, because a replay may be asked for
		// them.
		for _, library := range row.Libraries {
			_, _ = in.LoadOrder(library.Name)
		}
		for _, header := range row.Headers {
			_, _ = in.Header(header)
		}
		for _, tool := range row.Tools {
			_, _ = in.Tool(tool)
		}
	}
	return found
}

// hasPin reports whether there is a pin file, valid or not, in a directory or above it.
func hasPin(machine host.Machine, dir string) bool {
	request, err := resolve.Resolve(resolve.Options{Machine: machine, PinDir: dir})
	return err != nil || request.Pin != nil
}

// libraryQuestion makes a choice as a Go program would, and asks for the driver and the exports.
func libraryQuestion(choice Choice, projectDir string) Question {
	return func(machine host.Machine) string {
		finder := choice.finder(machine)
		if choice.Pinned {
			finder.ProjectDir = projectDir
		}
		driver, driverErr := finder.Driver()
		found, err := finder.Find()
		if err != nil {
			return fmt.Sprint(driver, driverErr, err)
		}
		before := machine.Environ()
		after, err := found.Environ(before)
		return fmt.Sprint(driver, driverErr, found.Root, found.Warnings, onlyIn(after, before), onlyIn(before, after), err)
	}
}

// onlyIn returns the sorted elements of list that other lacks.
func onlyIn(list, other []string) []string {
	rest := slices.DeleteFunc(slices.Clone(list), func(s string) bool { return slices.Contains(other, s) })
	slices.Sort(rest)
	return rest
}

// foundPaths returns the paths that a search finds. anonymize compares them before and after it hides the user's
// name, to see that it has broken nothing. The number of each installation's components is included as a row of "+"
// signs, because replacing a name cannot change those.
func foundPaths(machine host.Machine, root string) []string {
	var found []string
	for _, in := range candidates(machine, root) {
		found = slices.Concat(found, []string{in.Root, in.NVCC, strings.Repeat("+", len(in.Components))}, in.IncludePaths, in.LibraryPaths)
	}
	for _, driver := range discover.DriverFiles(machine) {
		found = append(found, driver.Path)
	}
	for _, framework := range pyenv.Frameworks(machine) {
		found = append(found, framework.Dir)
	}
	return found
}
