package toolkit

import (
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
)

// Toolkit is one CUDA installation. Each path in it is absolute, exists, and is listed once.
// Changing its fields does not affect its methods.
type Toolkit struct {
	// Root is the installation's directory, with links resolved. Given as Finder.Root, it finds this installation
	// again. For conda it is the environment, for a distribution's package /usr, and for wheels nvidia/cu13 or
	// nvidia/cuda_runtime in site-packages. Wheels of CUDA 11 and 12 overwrite each other's headers; for the one that
	// has lost them, Root is the directory of its libraries.
	Root string

	// Version comes from the headers, else from the libraries' real file names.
	Version Version

	Layout Layout

	// Source says how the search first came to the installation. It is the name of a variable, such as "CUDA_HOME" or
	// "PATH", or one of "root", "bundle", "loaded", "ld.so.cache", "loader", "driver", "registry", "usual place", "user
	// site-packages", "system site-packages", "pyenv", "environments.txt" and "store".
	Source string

	// IncludePaths and LibraryPaths end with the directories of the add-ons in Finder.Require.
	IncludePaths []string
	LibraryPaths []string // The directories of shared libraries or DLLs. Never a "stubs" or "compat" directory.
	BinPaths     []string

	NVCC      string // The toolkit's own nvcc, or "". Never a wrapper script or a link from elsewhere.
	Libdevice string // The file libdevice.10.bc, or "".

	// Components has the libraries, headers and compiler. Other tools, static libraries and add-ons
	// outside the toolkit are listed only if the Finder required them.
	Components []Component
	Warnings   []string // None on a healthy machine.

	found *discover.Installation
}

func newToolkit(in *discover.Installation) *Toolkit {
	return &Toolkit{
		Root:         in.Root,
		Version:      Version(in.Version),
		Layout:       Layout(in.Layout),
		Source:       in.Source,
		IncludePaths: slices.Clone(in.IncludePaths),
		LibraryPaths: slices.Clone(in.LibraryPaths),
		BinPaths:     slices.Clone(in.BinPaths),
		NVCC:         in.NVCC,
		Libdevice:    in.Libdevice,
		Components:   convert[Component](in.Components),
		Warnings:     in.WarningTexts(),
		found:        in,
	}
}

// Has reports whether a component is on disk. An add-on that is outside the toolkit counts only if the Finder required it.
func (t *Toolkit) Has(c Component) bool {
	names, err := component.Parse([]component.Name{component.Name(c)}) // The group "libraries" gives several.
	if err != nil || t.check() != nil {
		return false
	}
	return !slices.ContainsFunc(names, func(name component.Name) bool { return !t.has(name) })
}

func (t *Toolkit) has(name component.Name) bool {
	if t.found.Has(name) {
		return true
	}
	if name.Row().AddOn == nil {
		return len(t.found.Check(name)) == 0
	}
	return slices.ContainsFunc(t.found.FindAddOns(false), func(addOn discover.AddOn) bool {
		hasHeaders := addOn.Include != ""
		return addOn.Name == name.Base() && name.Accepts(addOn.Version) && (hasHeaders || !name.IsDev())
	})
}

// Complete reports whether the installation can compile a kernel: it has [Headers], [CRT], [CCCL] (from CUDA 11 on),
// and [NVRTC] or [NVCC].
func (t *Toolkit) Complete() bool { return t.check() == nil && t.found.Complete() }

// Header returns the file of a header, such as "cuda_fp16.h" or "cub/cub.cuh". If the machine has several copies of an
// add-on, its header, such as "cudnn.h", comes from the same copy as [Toolkit.Library] gives.
func (t *Toolkit) Header(name string) (string, error) {
	if err := t.check(); err != nil {
		return "", err
	}
	return t.found.Header(name)
}

// Library returns the file of a library. "cublas" gives the shared library, under its soname where
// that exists. A static one ("cudart_static") and a whole file name ("libcudart.so") work too.
// An add-on such as "cudnn" is searched for outside the toolkit too, and must be for the same
// CUDA major. "nvml" comes from the driver.
func (t *Toolkit) Library(name string) (string, error) {
	if err := t.check(); err != nil {
		return "", err
	}
	return t.found.Library(name)
}

// Tool returns the file of a program, such as "ptxas".
func (t *Toolkit) Tool(name string) (string, error) {
	if err := t.check(); err != nil {
		return "", err
	}
	return t.found.Tool(name)
}

func (t *Toolkit) check() error {
	if t == nil || t.found == nil {
		return fmt.Errorf("%w: this Toolkit did not come from a search: get one from Find", ErrInvalid)
	}
	return nil
}
