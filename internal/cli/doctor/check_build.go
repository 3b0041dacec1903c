package doctor

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/child"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// buildKernel follows the #include lines. cuda_fp16.h makes the build reach CCCL's headers too.
const buildKernel = `__global__ void twice(__half *x) { *x = __float2half(2 * __half2float(*x)); }
int main() { twice<<<1, 1>>>(0); }
`

// build is one trial run of nvcc.
type build struct {
	*exam
	in      *discover.Installation
	nvcc    string
	onPath  bool     // nvcc is the first on PATH, and not merely the chosen toolkit's.
	headers []string // What the kernel includes.
	result  child.Result
}

// checkBuild starts nvcc, and leaves it running while the GPU checks go on.
func (e *exam) checkBuild() Finding {
	b := &build{exam: e, in: e.found.Chosen, headers: append([]string{"cuda_fp16.h"}, e.requiredHeaders()...)}
	b.nvcc, b.onPath = e.nvccToRun()
	if b.nvcc == "" {
		return skipped(noNVCC)
	} else if e.results["host-compiler"].isProblem() {
		return skipped("fix host-compiler first")
	}
	done := make(chan error, 1)
	go func() {
		var err error
		b.result, err = e.run(b.command(), e.machine.Environ(), e.Limit)
		done <- err
	}()
	return Finding{wait: func() Finding { return b.judge(<-done) }}
}

const noNVCC = "this toolkit has no nvcc"

// nvccToRun returns the nvcc that the user's shell would run or, with none on PATH, the one that the exports would add.
func (e *exam) nvccToRun() (nvcc string, onPath bool) {
	in := e.found.Chosen
	match, err := pathsearch.Search{Syntax: host.Lists(e.machine), Program: true, Getenv: e.machine.Getenv, Stat: e.machine.Stat}.First("nvcc")
	switch {
	case err != nil:
		return in.NVCC, false
	case in.NVCC == "" && !slices.Contains(in.Damaged, component.NVCC):
		return "", false // It is another toolkit's, which says nothing about this one.
	}
	return match.File, true
}

// nvccStatus is the status of a problem that stops only nvcc.
func (e *exam) nvccStatus() Status {
	if slices.Contains(e.required(), component.NVCC) || !e.found.Chosen.Has(component.NVRTC) {
		return Failure
	}
	return Warning
}

func (b *build) command() child.Command {
	const source, dependencies = "check.cu", "check.d"
	var text strings.Builder
	for _, header := range b.headers {
		fmt.Fprintf(&text, "#include <%s>\n", header)
	}
	command := child.Command{
		Program: b.nvcc, Args: []string{"-Wno-deprecated-gpu-targets", source, "-o", "check"},
		Inputs: map[string]string{source: text.String() + buildKernel},
	}
	if b.in.Version.Major >= 11 { // Earlier releases may not know -MD.
		command.Args, command.OutputFile = append(command.Args, "-MD", "-MF", dependencies), dependencies
	}
	if !b.paths.Windows {
		command.Args = append(command.Args, "-Xlinker", "--trace") // The linker then lists the files that it reads.
	}
	return command
}

func (b *build) judge(runErr error) Finding {
	var f Finding
	switch {
	case errors.Is(runErr, child.ErrHung):
		f = warning("%s did not finish a small kernel in %v", b.nvcc, b.Limit).
			because("the machine may be overloaded, or the toolkit or TMPDIR may be on a stalled network file system").
			fixedBy(fmt.Sprintf("cuda-env doctor --timeout %v", 10*b.Limit))
	case runErr != nil:
		f = warning("%s %v", b.nvcc, runErr).fixedBy(b.rerunVerbosely())
	case b.result.Failure != "":
		f = b.explainFailure()
	default:
		if f = b.checkFilesUsed(); f.Status == OK {
			return f
		}
	}
	f.Status = b.nvccStatus()
	return f
}

// checkFilesUsed compares the headers and the library of a successful build with the chosen toolkit's.
func (b *build) checkFilesUsed() Finding {
	var foreign []string
	compare := func(used, name string, own func(string) (string, error)) {
		if !strings.HasSuffix(b.paths.Fold(filepath.ToSlash(used)), b.paths.Fold("/"+name)) {
			return
		}
		ownFile, _ := own(name)
		if problem := b.describeForeign(used, ownFile); problem != "" && !slices.Contains(foreign, problem) {
			foreign = append(foreign, problem)
		}
	}
	for _, used := range includedFiles(string(b.result.OutputFile)) {
		for _, name := range append([]string{"cuda_runtime_api.h", "crt/host_config.h"}, b.headers...) {
			compare(used, name, b.in.Header)
		}
	}
	for _, used := range linkedFiles(string(b.result.Output)) {
		if name := b.paths.Base(used); strings.HasPrefix(name, "libcudart") {
			compare(used, name, b.in.Library)
		}
	}
	if other := b.nvccOwner(); other != nil && len(foreign) > 0 {
		return b.wrongNVCC(other)
	} else if len(foreign) > 0 {
		return b.mixedBuild(foreign)
	}
	if !b.onPath {
		return ok("%s builds a kernel, though it is not on PATH", b.nvcc)
	}
	return ok("%s builds a kernel that includes %s", b.nvcc, strings.Join(b.headers, ", "))
}

// describeForeign says whose file a build used, or returns "" if it is of the chosen release.
func (b *build) describeForeign(used, own string) string {
	resolved, err := filepath.EvalSymlinks(used) // Unlike host.RealPath, it follows a link before a "..".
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

// nvccOwner returns the installation of the nvcc that ran, if that is of another release than the chosen one.
func (b *build) nvccOwner() *discover.Installation {
	if owners := b.survey.Owners(b.nvcc); len(owners) > 0 && !slices.ContainsFunc(owners, b.isChosenRelease) {
		return owners[0]
	}
	return nil
}

func (b *build) wrongNVCC(owner *discover.Installation) Finding {
	return warning("builds use CUDA %s, not the chosen %s", owner.Version, b.in).
		because(fmt.Sprintf("the first nvcc on PATH, %s, belongs to %s", b.nvcc, owner)).fixedBy(b.reconcile())
}

func (b *build) mixedBuild(foreign []string) Finding {
	f := warning("nvcc builds with files that are not those of %s", b.in).because(foreign...)
	for _, library := range []string{"cudart_static", "cudadevrt"} {
		if _, err := b.in.Library(library); err != nil && strings.Contains(strings.Join(foreign, " "), library) {
			return f.because("this toolkit has no " + library + " of its own").fixedBy(b.reinstall(staticRuntime))
		}
	}
	// The exports remove the options that lead to another toolkit. Others are for the user to remove.
	if variable := b.nvccVariable(); variable != "" && !b.exportsCleanFlags(variable) {
		return f.because(variable + "=" + b.machine.Getenv(variable)).fixedBy(b.unset(variable))
	}
	return f.fixedBy(b.reconcile())
}

// nvccVariable returns a variable that gives nvcc more options than a host compiler, or "".
func (b *build) nvccVariable() string {
	for _, name := range []string{"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"} {
		if slices.ContainsFunc(strings.Fields(b.machine.Getenv(name)), func(word string) bool {
			return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "-ccbin") && !strings.HasPrefix(word, "--compiler-bindir")
		}) {
			return name
		}
	}
	return ""
}

func (b *build) explainFailure() Finding {
	messages := errorLines(string(b.result.Output))
	if len(messages) == 0 {
		messages = []string{b.result.Failure}
	}
	for _, cause := range buildCauses() {
		if f, found := cause(b); found {
			// One line of the compiler's comes first, so that the text form has room for the explanation.
			f.Evidence = slices.Concat(messages[:1], f.Evidence, messages[1:])
			return f
		}
	}
	return warning("%s cannot build a small kernel", b.nvcc).because(messages...).fixedBy(b.rerunVerbosely())
}

// rerunVerbosely returns a command that shows each step of a similar build.
func (b *build) rerunVerbosely() string {
	const file = "cuda-env-check.cu"
	source := b.word("#include <" + b.headers[len(b.headers)-1] + ">")
	command := fmt.Sprintf("printf '%%s\\n' %s 'int main() {}' >%s && %s", source, file, b.word(b.nvcc))
	if b.paths.Windows {
		command = fmt.Sprintf("Set-Content %s %s, 'int main() {}'; & %s", file, source, b.word(b.nvcc))
	}
	return commented(command+" -v "+file+" -o cuda-env-check", "shows the step that fails")
}
