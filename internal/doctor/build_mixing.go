package doctor

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

// checkFilesUsed compares the headers and the library of a successful build with the chosen toolkit's.
func (b *build) checkFilesUsed() Finding {
	files := slices.Concat(includedFiles(string(b.result.OutputFile)), linkedFiles(string(b.result.Output)))
	if foreign := b.foreignFiles(files); len(foreign) > 0 {
		f := b.mixedBuild(foreign)
		if b.borrowsStaticRuntime(files) {
			f = f.because("this toolkit has no cudart_static of its own").fixedBy(b.reinstall(component.CUDARTStatic))
		}
		f.Status = b.nvccStatus()
		return f
	}
	// Another copy of an add-on is never a failure: it may suit the toolkit just as well.
	for _, addOn := range b.in.AddOns {
		if !addOn.Name.Row().HasTwin() {
			continue
		}
		header := addOn.Name.Row().Headers[0]
		at := slices.IndexFunc(files, func(file string) bool { return b.paths.Equal(b.paths.Base(file), header) })
		if at >= 0 && addOn.Include != "" && !host.SamePath(b.machine, files[at], b.paths.Join(addOn.Include, header)) {
			return warning("builds take another copy of %s", header).because(files[at] + " hides that of " + addOn.String()).fixedBy(b.setUp(b.in))
		}
	}
	if f := b.checkExtensionHeaders(files); f.isProblem() {
		return f
	}
	if !b.onPath {
		return ok("%s builds a kernel, though it is not on PATH", b.nvcc)
	}
	return ok("%s builds a kernel that includes %s", b.nvcc, strings.Join(b.headers, ", "))
}

// checkExtensionHeaders warns if the build did not find the headers that an extension of the active framework includes.
func (b *build) checkExtensionHeaders(files []string) Finding {
	var lacking []string
	var components []component.Name
	for _, name := range b.forExtensions {
		header := name.Row().Headers[0]
		if !slices.ContainsFunc(files, func(file string) bool { return b.paths.Equal(b.paths.Base(file), header) }) {
			lacking, components = append(lacking, header), append(components, name)
		}
	}
	if len(lacking) == 0 {
		return Finding{}
	}
	f := warning("%s builds a kernel, but not an extension of %s: it does not find %s", b.nvcc, b.frameworks[0].Name, strings.Join(lacking, ", "))
	return b.withToolkit(f, b.fix(resolve.Need{ForPython: true, Require: components}))
}

// borrowsStaticRuntime reports whether the chosen toolkit's nvcc linked a libcudart_static.a although the toolkit has none.
func (b *build) borrowsStaticRuntime(files []string) bool {
	_, err := b.in.Library("cudart_static")
	_, isOtherNVCC := b.otherToolkitsNVCC()
	linksIt := slices.ContainsFunc(files, func(file string) bool { return b.paths.Base(file) == "libcudart_static.a" })
	return err != nil && linksIt && !isOtherNVCC
}

// foreignFiles takes the files that a build read, and describes each that took the place of one of the chosen toolkit's.
func (b *build) foreignFiles(files []string) []string {
	const ccclHeader = "nv/target"
	headers := slices.DeleteFunc(append([]string{"cuda_runtime_api.h", "crt/host_config.h", ccclHeader}, b.headers...), func(header string) bool {
		row := component.OfHeader(header)
		return row != nil && row.AddOn != nil // An add-on such as cuDNN has its own version, so any toolkit's directory may hold it.
	})
	var foreign []string
	for _, used := range files {
		isNamed := func(name string) bool {
			return strings.HasSuffix(b.paths.Fold(filepath.ToSlash(used)), b.paths.Fold("/"+name))
		}
		var own string
		switch i, name := slices.IndexFunc(headers, isNamed), b.paths.Base(used); {
		case strings.HasPrefix(name, "libcudart"):
			own, _ = b.in.Library(name)
		case i < 0:
			continue
		case headers[i] != ccclHeader: // NVIDIA supports a project's own, newer copy of CCCL.
			own, _ = b.in.Header(headers[i])
		}
		if problem := b.describeForeign(used, own); problem != "" && !slices.Contains(foreign, problem) {
			foreign = append(foreign, problem)
		}
	}
	return foreign
}

// describeForeign says whose file a build used in place of own, or returns "" if it is of the chosen release.
func (b *build) describeForeign(used, own string) string {
	resolved, err := filepath.EvalSymlinks(used) // nvcc reports paths like bin/../include. EvalSymlinks resolves bin before it applies the "..".
	if err != nil || own != "" && host.SamePath(b.machine, resolved, own) {
		return ""
	}
	owners := b.survey.Owners(resolved)
	switch {
	case slices.ContainsFunc(owners, b.isChosenRelease):
		return ""
	case len(owners) > 0:
		return fmt.Sprintf("%s belongs to %s", resolved, owners[0])
	case own == "":
		return ""
	}
	return fmt.Sprintf("%s hides %s", resolved, own)
}

func (b *build) isChosenRelease(other *discover.Installation) bool {
	return other.Version.Agrees(b.in.Version)
}

// otherToolkitsNVCC finds that the nvcc that ran is of another release than the chosen one.
func (b *build) otherToolkitsNVCC() (Finding, bool) {
	owners := b.survey.Owners(b.nvcc)
	if len(owners) == 0 || slices.ContainsFunc(owners, b.isChosenRelease) {
		return Finding{}, false
	}
	return warning("builds use CUDA %s, not the chosen %s", owners[0].Version, b.in).
		because(fmt.Sprintf("%s belongs to %s", b.nvcc, owners[0])).fixedBy(b.reconcile()...), true
}

// otherToolkitsFiles finds that a failed build read another toolkit's headers, or that nvcc's variables lead to them.
func (b *build) otherToolkitsFiles() (Finding, bool) {
	foreign := b.foreignFiles(includedFiles(string(b.result.OutputFile)))
	for _, rival := range exports.RivalOptions(b.in) {
		if strings.HasPrefix(rival.Variable, "NVCC_") {
			foreign = append(foreign, rival.String())
		}
	}
	if len(foreign) == 0 {
		return Finding{}, false
	}
	return b.mixedBuild(foreign), true
}

func (b *build) mixedBuild(foreign []string) Finding {
	if f, found := b.otherToolkitsNVCC(); found {
		return f
	}
	f := warning("nvcc mixes other files into builds with %s", b.in).because(foreign...)
	// The exports remove the options that lead to another toolkit. The user must remove any others.
	if variable := b.nvccVariable(); variable != "" && !b.exportsCleanFlags(variable) {
		return f.because(variable + "=" + b.machine.Getenv(variable)).fixedBy(b.unsetOptions(variable))
	}
	return f.fixedBy(b.reconcile()...)
}

// nvccVariable returns a variable that gives nvcc more options than a host compiler, or "".
func (b *build) nvccVariable() string {
	for _, name := range []string{"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"} {
		if slices.ContainsFunc(cmdline.NVCC.Split(b.machine.Getenv(name)), func(word string) bool {
			return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "-ccbin") && !strings.HasPrefix(word, "--compiler-bindir")
		}) {
			return name
		}
	}
	return ""
}

func (b *build) unsetOptions(variable string) string {
	return commented(b.unset(variable), "or remove only the option at fault")
}
