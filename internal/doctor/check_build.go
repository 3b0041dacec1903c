package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/child"
	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// buildKernel is the source of the trial build, without the #include lines that build.command puts before it. It uses
// cuda_fp16.h because that header includes CCCL's nv/target, so the build tests those headers too.
const buildKernel = `__global__ void twice(__half *x) { *x = __float2half(2 * __half2float(*x)); }
int main() { twice<<<1, 1>>>(0); }
`

const noNVCC = "this toolkit has no nvcc"

// build is one trial run of nvcc.
type build struct {
	*exam
	in   *discover.Installation // The chosen toolkit.
	nvcc string                 // The compiler to run.
	// onPath is true if CUDACXX or PATH gave the compiler. Otherwise it is the chosen toolkit's nvcc.
	onPath       bool
	named        bool     // CUDACXX gave the compiler.
	namedOptions []string // The options that follow the compiler in CUDACXX.
	// forExtensions are the components whose headers an extension of the active framework includes, such as cuSPARSE.
	// The trial source includes each of them only if it exists, so that one build reveals all that are missing.
	forExtensions []component.Name
	headers       []string // The headers that the trial source always includes.
	result        child.Result
}

// checkBuild starts nvcc, and leaves it running while the GPU checks go on.
func (e *exam) checkBuild() Finding {
	b := &build{exam: e, in: e.found.Chosen, headers: []string{"cuda_fp16.h"}}
	b.nvcc, b.onPath = e.nvccToRun()
	if words := e.namedCompiler(); len(words) > 0 {
		b.nvcc, b.namedOptions = words[0], words[1:]
		b.named, b.onPath = true, true
	}
	if b.nvcc == "" {
		return skipped(noNVCC)
	}
	if e.results["host-compiler"].isProblem() && !b.isClang() {
		return skipped("fix host-compiler first")
	}
	// If the toolkit's CUDA major is not the framework's, no extension builds, whatever headers exist. checkPython reports that.
	_, refuses := e.refusingFramework()
	if len(e.frameworks) > 0 && !refuses && b.listsIncludes() {
		b.forExtensions = e.frameworks[0].ExtensionHeaders()
	}
	for _, name := range e.required() {
		if name.IsDev() {
			b.headers = append(b.headers, name.Row().Headers[0])
		}
	}
	command := b.command()
	done := make(chan error, 1)
	go func() {
		var err error
		b.result, err = e.runChild(command, e.machine.Environ(), e.Limit)
		done <- err
	}()
	return Finding{wait: func() Finding { return b.judge(<-done) }}
}

// compilerVariable is how users tell CMake which CUDA compiler to run. It may have options after the program.
const compilerVariable = "CUDACXX"

// namedCompiler returns the program and the options in compilerVariable, or none if it is not set.
func (e *exam) namedCompiler() []string {
	value := strings.TrimSpace(e.machine.Getenv(compilerVariable))
	words := []string{disk.Unquote(value)}
	if !host.Exists(e.machine, words[0]) { // Like CMake, take the whole value for a path with spaces if that file exists.
		words = cmdline.OfVariable(compilerVariable, e.paths.Windows).Split(value)
	}
	if len(words) == 0 || words[0] == "" {
		return nil
	}
	if file, err := e.findCommand(words[0]); err == nil {
		words[0] = file
	}
	return words
}

// isClang reports whether CUDACXX names clang, which compiles CUDA without nvcc and takes other options.
func (b *build) isClang() bool { return b.named && strings.Contains(b.paths.Base(b.nvcc), "clang") }

// listsIncludes reports whether the compiler can list the headers that it read, with -MD. The nvcc of CUDA 10 may not.
func (b *build) listsIncludes() bool { return b.in.Version.Major >= 11 }

// nvccToRun returns the nvcc that the user's shell would run or, with none on PATH, the one that the exports would add.
func (e *exam) nvccToRun() (nvcc string, onPath bool) {
	in := e.found.Chosen
	match, err := e.onPath().First("nvcc")
	if err != nil {
		return in.NVCC, false
	}
	isOtherToolkit := func(owner *discover.Installation) bool { return !in.Is(owner) }
	if in.NVCC == "" && slices.ContainsFunc(e.survey.Owners(match.File), isOtherToolkit) {
		return "", false // The chosen toolkit has no nvcc, and building with another toolkit's would say nothing about it.
	}
	return match.File, true
}

// nvccStatus is the status of a problem that affects only nvcc. It is a warning if NVRTC can still compile kernels and
// the user did not require nvcc.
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
	for _, name := range b.forExtensions {
		fmt.Fprintf(&text, "#if __has_include(<%s>)\n#include <%[1]s>\n#endif\n", name.Row().Headers[0])
	}
	command := child.Command{
		Program: b.nvcc, Args: append(b.options(), source, "-o", "check"),
		Inputs: map[string]string{source: text.String() + buildKernel},
	}
	if b.listsIncludes() {
		command.Args = append(command.Args, "-MD", "-MF", dependencies)
		command.OutputFile = dependencies
	}
	if b.isClang() {
		// Unlike nvcc, clang does not link cudart by itself, so only compile.
		command.Args = append(command.Args, "-c")
		return command
	}
	command.Args = append(command.Args, "-Wno-deprecated-gpu-targets")
	if !b.paths.Windows {
		command.Args = append(command.Args, "-Xlinker", "--trace") // The linker then lists the files that it reads.
	}
	return command
}

// options returns the compiler options that a user would also have to give for this build.
func (b *build) options() []string {
	options := slices.Clone(b.namedOptions)
	if b.isClang() {
		// clang's default GPU is too old for recent toolkits. Every release from CUDA 10 to 13 supports sm_75.
		return append(options, "--cuda-gpu-arch=sm_75", "--cuda-path="+b.in.Root)
	}
	if len(b.headers) > 1 && b.in.Version.Major >= 10 && b.in.Version.Major < 13 {
		// An add-on's header may not compile for the default GPU of these releases. NVSHMEM's does not.
		options = append(options, "-arch=sm_75")
	}
	if b.onPath {
		return options
	}
	// With no nvcc on PATH, the user would apply the exports first. Computing the exports can write a directory of
	// links into the store, and doctor must change nothing. So pass the toolkit's directories as options instead.
	for _, dir := range b.in.IncludePaths {
		if len(b.headers) > 1 || len(b.forExtensions) > 0 {
			options = append(options, "-I"+dir)
		}
	}
	for _, dir := range b.in.LibraryPaths {
		if b.in.Traits.SonamesOnly && !b.paths.Windows { // Wheels have lib, where nvcc wants lib64.
			options = append(options, "-L"+dir)
		}
	}
	return options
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
		return b.checkFilesUsed()
	}
	if b.named {
		f.Summary += " (" + compilerVariable + " names this compiler)"
	}
	f.Status = b.nvccStatus()
	return f
}

func (b *build) explainFailure() Finding {
	messages := errorLines(string(b.result.Output))
	if len(messages) == 0 {
		messages = []string{b.result.Failure}
	}
	for _, cause := range buildCauses() {
		if f, found := cause(b); found {
			// The text report shows only maxEvidence lines. Put the explanation after the compiler's first line, so
			// that it is shown.
			f.Evidence = slices.Concat(messages[:1], f.Evidence, messages[1:])
			return f
		}
	}
	return warning("%s cannot build a small kernel", b.nvcc).because(messages...).fixedBy(b.rerunVerbosely())
}

// rerunVerbosely returns a command that shows each step of a similar build.
func (b *build) rerunVerbosely() string {
	const file = "cuda-env-check.cu"
	var lines []string
	for _, header := range b.headers {
		lines = append(lines, b.word("#include <"+header+">"))
	}
	lines = append(lines, b.word("int main() {}"))
	command := fmt.Sprintf("printf '%%s\\n' %s >%s && %s", strings.Join(lines, " "), file, b.word(b.nvcc))
	if b.paths.Windows {
		command = fmt.Sprintf("Set-Content %s %s; & %s", file, strings.Join(lines, ", "), b.word(b.nvcc))
	}
	for _, option := range b.options() {
		command += " " + b.word(option)
	}
	return commented(command+" -v "+file+" -o cuda-env-check", "shows the step that fails")
}
