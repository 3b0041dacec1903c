// Package bundle copies the CUDA files that a program needs into the program's own directory, so that it runs on a
// machine that has only a driver.
//
//	bundle.go     the request, and the choice of a toolkit
//	libraries.go  which libraries to copy
//	headers.go    which headers
//	licences.go   where each package keeps its licence
//	target.go     the program's directory, and what earlier runs put there
//	update.go     changing the directory without harming the user's files
package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/bundlefile"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

// Options say what to bundle.
type Options struct {
	// The embedded Options choose the toolkit. Their Require lists components to copy in addition to those that the
	// directory's files link.
	resolve.Options
	// AllHeaders copies every header of the toolkit, and not only those that NVIDIA lets an application carry.
	AllHeaders bool
}

// Result is what a bundle holds after Make.
type Result struct {
	Toolkit  *discover.Installation // Where the files came from. Nil if the directory needs none.
	Parts    []Part
	Removed  int // The files of an earlier run that were no longer needed.
	Warnings []string
}

// Part is a component, the headers or the licences.
type Part struct {
	Name  string
	Files int
	Size  int64
}

// item is one file of a bundle.
type item struct {
	path   string // Where it goes: relative to the program's directory, with forward slashes.
	source string
	part   string
	row    *component.Row // The component whose licence covers it. Nil for a licence.
}

// plan collects a bundle's files.
type plan struct {
	toolkit    *discover.Installation
	libraryDir string // Relative to the program's directory.
	items      []item
	planned    map[string]bool // The paths of items.
	warnings   []string
}

// add adds an item, unless its place is taken, and reports whether it did.
func (p *plan) add(it item) bool {
	if p.planned[fold(it.path)] {
		return false
	}
	p.planned[fold(it.path)] = true
	p.items = append(p.items, it)
	return true
}

func (p *plan) has(name component.Name) bool {
	return slices.ContainsFunc(p.items, func(it item) bool { return it.row == name.Row() })
}

func (p *plan) warn(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

// Make creates or updates the bundle in dir. Until every new file has been copied it changes nothing that a program
// would use, so after an error an earlier bundle is still whole.
func Make(ctx context.Context, dir string, options Options) (*Result, error) {
	required, err := checkRequired(options.Require)
	if err != nil {
		return nil, err
	}
	target, err := openTarget(dir)
	if err != nil {
		return nil, err
	}
	defer target.close()

	linked, err := needs.Of(options.Machine, dir, target.isOurs)
	if err != nil {
		return nil, fmt.Errorf("cannot tell what %s needs: %w", dir, err)
	}
	p := &plan{planned: map[string]bool{}}
	if len(linked.Missing()) > 0 || len(required) > 0 || options.AllHeaders {
		options.Require = required
		if err := p.fill(target, &resolve.File{Path: dir, CUDA: linked, ToShip: true}, options); err != nil {
			return nil, err
		}
	}
	removed, err := target.update(ctx, p)
	if err != nil {
		return nil, err
	}
	return p.result(target.dir, removed), nil
}

// checkRequired parses the components, and refuses those that a bundle must not hold.
func checkRequired(names []component.Name) ([]component.Name, error) {
	required, err := component.Parse(names)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", discover.ErrInvalid, err)
	}
	for _, name := range required {
		row := name.Row()
		switch {
		case row.FromDriver:
			return nil, fmt.Errorf("%w: %s comes with the driver, and must match it, so a bundle cannot hold it", discover.ErrInvalid, name)
		case len(row.Libraries) == 0 && !isHeaders(name) && name != component.Libdevice:
			return nil, fmt.Errorf("%w: a bundle holds shared libraries and NVRTC's headers, and %s is neither: "+
				"to compile kernels on another machine, require nvrtc", discover.ErrInvalid, name)
		}
	}
	return required, nil
}

func isHeaders(name component.Name) bool {
	return len(name.Row().Libraries) == 0 && len(name.Row().Static) == 0 && len(name.Row().Headers) > 0
}

// fill chooses a toolkit, and adds all that is needed of it.
func (p *plan) fill(target *target, file *resolve.File, options Options) (err error) {
	if file.OS != "" && (file.OS != runtime.GOOS || file.Arch != runtime.GOARCH) {
		return fmt.Errorf("%w: the files in %s are for %s/%s, so make their bundle on such a machine", discover.ErrInvalid, file.Path, file.OS, file.Arch)
	}
	asked := slices.Concat(options.Require, file.Components())
	wantsHeaders := options.AllHeaders || slices.ContainsFunc(asked, func(name component.Name) bool {
		return isHeaders(name) || name.Row().Name == component.NVRTC
	})
	if err := p.chooseToolkit(target, file, options.Options, wantsHeaders); err != nil {
		return err
	}
	p.libraryDir, err = libraryDir(target)
	if err != nil {
		return err
	}
	if err := p.addLibraries(file.Missing(), options.Require); err != nil {
		return err
	}
	// The plan may have NVRTC although nobody asked for it, because cuDNN opens it. Add the headers then too, if the
	// toolkit has them, since the program can use that NVRTC as well.
	hasHeaders := len(p.toolkit.Check(headerComponents...)) == 0
	if wantsHeaders || p.has(component.NVRTC) && hasHeaders {
		if err := p.addHeaders(options.AllHeaders); err != nil {
			return err
		}
	}
	p.addLicences()
	return nil
}

func (p *plan) chooseToolkit(target *target, file *resolve.File, options resolve.Options, wantsHeaders bool) error {
	options.File = file
	if wantsHeaders {
		options.Require = slices.Concat(options.Require, headerComponents)
	}
	options.Accept = func(in *discover.Installation) error {
		if needs.IsWithin(in.Root, target.path(bundlefile.Dir)) {
			return errors.New("it is the bundle that is being made")
		}
		return nil
	}
	request, err := resolve.Resolve(options)
	if err != nil {
		return err
	}
	p.toolkit, err = request.Find()
	if err != nil {
		return err
	}
	p.warnings = slices.Clone(request.Warnings)
	for _, warning := range p.toolkit.Warnings {
		if warning.Kind != discover.Incomplete {
			// A bundle does not need a toolkit that can compile, so omit that warning. Find has checked that the
			// components to copy exist.
			p.warnings = append(p.warnings, warning.String())
		}
	}
	if target.isShared() {
		p.warn("every user can write to %s, so a Go program will not trust a bundle until it is moved elsewhere", target.dir)
	}
	return nil
}

// record returns the description of the bundle for its marker. The caller adds the files.
func (p *plan) record() bundlefile.Record {
	record := bundlefile.Record{Libraries: cmp.Or(p.libraryDir, "."), AddOns: map[string]string{}}
	if p.toolkit == nil {
		return record
	}
	record.CUDA = p.toolkit.Version
	for _, addOn := range p.toolkit.FindAddOns(false) {
		if p.has(addOn.Name) && addOn.Version != "" {
			record.AddOns[string(addOn.Name)] = addOn.Version
		}
	}
	return record
}

func (p *plan) result(dir string, removed int) *Result {
	result := &Result{Toolkit: p.toolkit, Removed: removed, Warnings: p.warnings}
	for _, it := range p.items {
		at := slices.IndexFunc(result.Parts, func(part Part) bool { return part.Name == it.part })
		if at < 0 {
			at = len(result.Parts)
			result.Parts = append(result.Parts, Part{Name: it.part})
		}
		result.Parts[at].Files++
		if info, err := os.Stat(filepath.Join(dir, it.path)); err == nil {
			result.Parts[at].Size += info.Size()
		}
	}
	return result
}
