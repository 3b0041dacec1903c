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
	// Using another copy of an add-on such as cuDNN is only a warning, because that copy may suit the toolkit too.
	for _, addOn := range b.in.AddOns {
		if !addOn.Name.Row().HasTwin() {
			continue
		}
		header := addOn.Name.Row().Headers[0]
		used := b.fileNamed(header, files)
		if used != "" && addOn.Include != "" && !host.SamePath(b.machine, used, b.paths.Join(addOn.Include, header)) {
			f := warning("builds take another copy of %s", header)
			return f.because(used + " hides that of " + addOn.String()).fixedBy(b.setUp(b.in))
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

// fileNamed returns the first of files that has a base name, or "".
func (b *build) fileNamed(name string, files []string) string {
	for _, file := range files {
		if b.paths.Equal(b.paths.Base(file), name) {
			return file
		}
	}
	return ""
}

// checkExtensionHeaders warns if the build did not find the headers that an extension of the active framework includes.
func (b *build) checkExtensionHeaders(files []string) Finding {
	var lacking []string
	var components []component.Name
	for _, name := range b.forExtensions {
		header := name.Row().Headers[0]
		if b.fileNamed(header, files) == "" {
			lacking = append(lacking, header)
			components = append(components, name)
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
	linksIt := b.fileNamed("libcudart_static.a", files) != ""
	return err != nil && linksIt && !isOtherNVCC
}

// foreignFiles goes through the headers and libraries that a build read. It returns a line of evidence for each one
// that came from elsewhere than the chosen toolkit, such as /usr/include/cuda_fp16.h of an older CUDA.
func (b *build) foreignFiles(files []string) []string {
	const ccclHeader = "nv/target"
	headers := append([]string{"cuda_runtime_api.h", "crt/host_config.h", ccclHeader}, b.headers...)
	headers = slices.DeleteFunc(headers, func(header string) bool {
		row := component.OfHeader(header)
		// Skip add-ons: cuDNN has its own version, so it may be installed in any toolkit's directory.
		return row != nil && row.AddOn != nil
	})
	var foreign []string
	for _, used := range files {
		isNamed := func(name string) bool {
			return strings.HasSuffix(b.paths.Fold(filepath.ToSlash(used)), b.paths.Fold("/"+name))
		}
		var own string
		name := b.paths.Base(used)
		i := slices.IndexFunc(headers, isNamed)
		switch {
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

// describeForeign returns a line of evidence about the file used, which a build read in place of the chosen toolkit's
// file own. It returns "" if used is of the chosen CUDA release. own is "" if there is no such file to compare with.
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

// otherToolkitsNVCC detects that the build ran the nvcc of another CUDA release than the chosen toolkit's.
func (b *build) otherToolkitsNVCC() (Finding, bool) {
	owners := b.survey.Owners(b.nvcc)
	if len(owners) == 0 || slices.ContainsFunc(owners, b.isChosenRelease) {
		return Finding{}, false
	}
	return warning("builds use CUDA %s, not the chosen %s", owners[0].Version, b.in).
		because(fmt.Sprintf("%s belongs to %s", b.nvcc, owners[0])).fixedBy(b.reconcile()...), true
}

// otherToolkitsFiles detects that a failed build read another toolkit's headers, or that NVCC_PREPEND_FLAGS or
// NVCC_APPEND_FLAGS has an -I or -L option for another toolkit.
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
	// The exports remove an -I or -L option that names another toolkit. Any other option must be removed by the user.
	if variable := b.nvccVariable(); variable != "" && !b.exportsCleanFlags(variable) {
		return f.because(variable + "=" + b.machine.Getenv(variable)).fixedBy(b.unsetOptions(variable))
	}
	return f.fixedBy(b.reconcile()...)
}

// nvccVariable returns the name of the first of nvcc's flag variables that holds an option other than -ccbin, or "".
func (b *build) nvccVariable() string {
	isOtherOption := func(word string) bool {
		namesHostCompiler := strings.HasPrefix(word, "-ccbin") || strings.HasPrefix(word, "--compiler-bindir")
		return strings.HasPrefix(word, "-") && !namesHostCompiler
	}
	for _, name := range []string{"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"} {
		words := cmdline.NVCC.Split(b.machine.Getenv(name))
		if slices.ContainsFunc(words, isOtherOption) {
			return name
		}
	}
	return ""
}

func (b *build) unsetOptions(variable string) string {
	return commented(b.unset(variable), "or remove only the option at fault")
}
