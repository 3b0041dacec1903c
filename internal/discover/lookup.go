package discover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
)

// Header returns the file of a header such as "cuda_fp16.h" or "cub/cub.cuh".
func (in *Installation) Header(name string) (string, error) {
	d := newDisk(in.Machine)
	return in.firstIn("header", name, in.IncludePaths, d.checkFile)
}

// Tool returns the file of a program such as "ptxas".
func (in *Installation) Tool(name string) (string, error) {
	d := newDisk(in.Machine)
	if d.Equal(d.program(name), d.program("nvcc")) {
		if in.NVCC == "" {
			return "", NotFound("%s has no working nvcc. To add it: %s", in, in.InstallCommand(component.NVCC))
		}
		return in.NVCC, nil
	}
	return in.firstIn("tool", d.program(name), in.toolDirs, d.checkProgram)
}

// Library returns the file of a library: "cublas" or "libcublas" for the shared one, under its
// soname where that exists; "cudart_static" for a static one; or a whole file name.
func (in *Installation) Library(name string) (string, error) {
	d := newDisk(in.Machine)
	dirs := in.LibraryPaths
	if d.Windows {
		dirs = slices.Concat(dirs, in.StubPaths)
	}
	if _, whole := cudalib.Parse(name); whole || name == "" || strings.ContainsAny(name, `./\`) {
		return in.firstIn("library", name, dirs, d.checkLibrary)
	}
	stem := LibraryStem(name)
	if stem == cudalib.Driver {
		return "", NotFound("%s is the driver's library, which is no part of a toolkit: ask for the driver", cudalib.DriverName(d.Windows))
	}
	if file := in.libraries[stem]; file != "" {
		return file, nil
	}
	if slices.Contains(component.Names()[:16], component.Name(stem)) && isKnownStem(stem) {
		return "", NotFound("%s has no library %s in %s. To add it: %s", in, name, listOrNone(in.LibraryPaths), in.InstallCommand(component.Name(stem)))
	}
	for _, dir := range in.LibraryPaths {
		files, _ := in.Machine.List(dir, func(file string) bool { parsed, ok := cudalib.Parse(file); return ok && parsed.Stem == stem })
		if file, _ := d.pickLibrary(d.libraryFiles(dir, files, stem), in.Version.Major); file != "" {
			return file, nil
		}
	}
	static := "lib" + strings.TrimPrefix(name, "lib") + ".a"
	if d.Windows {
		static = name + ".lib"
	}
	if file, err := in.firstIn("library", static, dirs, d.checkFile); err == nil {
		return file, nil
	}
	return "", NotFound("%s has no library %s in %s", in, quote(name), listOrNone(dirs))
}

// LibraryStem returns the stem of a library that is named as Library takes it.
func LibraryStem(name string) string {
	if parsed, ok := cudalib.Parse(name); ok {
		return parsed.Stem
	}
	return strings.ToLower(strings.TrimPrefix(name, "lib"))
}

func (in *Installation) firstIn(kind, name string, dirs []string, check func(string) error) (string, error) {
	d := newDisk(in.Machine)
	elements := strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '\\' })
	if len(elements) == 0 || slices.Contains(elements, "..") || d.IsAbs(name) || kind != "header" && len(elements) > 1 {
		return "", fmt.Errorf("%w: %.200q is not the name of a %s in a toolkit", ErrInvalid, name, kind)
	}
	var fault string
	for _, dir := range dirs {
		file := d.Join(dir, name)
		err := check(file)
		if err == nil {
			return file, nil
		}
		if !isAbsent(err) {
			fault = cmp.Or(fault, fmt.Sprintf(" (passed over %s: %s)", file, reason(err)))
		}
	}
	return "", NotFound("%s has no %s %s in %s%s", in, kind, quote(name), listOrNone(dirs), fault)
}

func listOrNone(dirs []string) string {
	return cmp.Or(strings.Join(dirs, ", "), "any directory")
}

// CheckHeaders is an error for an installation that has no headers.
func (in *Installation) CheckHeaders() error {
	if in.Has(component.Headers) {
		return nil
	}
	return NotFound("%s has no headers (cuda.h and cuda_runtime_api.h). To add them: %s", in, in.InstallCommand(in.Missing()...))
}

// CheckLibraries is an error for an installation that has no shared library.
func (in *Installation) CheckLibraries() error {
	if len(in.LibraryPaths) > 0 {
		return nil
	}
	return NotFound("%s has no libraries. To add them: %s", in, in.InstallCommand(component.CUDART))
}
