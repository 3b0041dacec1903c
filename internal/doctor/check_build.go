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

// buildKernel follows the #include lines. cuda_fp16.h makes the build reach CCCL's headers too.
const buildKernel = `__global__ void twice(__half *x) { *x = __float2half(2 * __half2float(*x)); }
int main() { twice<<<1, 1>>>(0); }
`

const noNVCC = "this toolkit has no nvcc"

// build is one trial run of nvcc.
type build struct {
	*exam
	in           *discover.Installation
	nvcc         string
	onPath       bool     // False if neither CUDACXX nor PATH has an nvcc, so that the build uses the chosen toolkit's.
	named        bool     // CUDACXX names the compiler.
	namedOptions []string // Those that follow the compiler in CUDACXX.
	// forExtensions are the components whose headers the kernel includes if the compiler finds them.
	forExtensions []component.Name
	headers       []string // What the kernel includes.
	result        child.Result
}

// checkBuild starts nvcc, and leaves it running while the GPU checks go on.
func (e *exam) checkBuild() Finding {
	b := &build{exam: e, in: e.found.Chosen, headers: []string{"cuda_fp16.h"}}
	b.nvcc, b.onPath = e.nvccToRun()
	if words := e.namedCompiler(); len(words) > 0 {
		b.nvcc, b.namedOptions, b.named, b.onPath = words[0], words[1:], true, true
	}
	if b.nvcc == "" {
		return skipped(noNVCC)
	} else if e.results["host-compiler"].isProblem() && !b.isClang() {
		return skipped("fix host-compiler first")
	}
	// With a toolkit of another major, no extension builds at all, and the check python says so.
	if _, refuses := e.refusingFramework(); len(e.frameworks) > 0 && !refuses && b.listsIncludes() {
		b.forExtensions = e.frameworks[0].ExtensionHeaders()
	}
	for _, name := range e.required() {
		if name.IsDev() {
			b.headers = append(b.headers, name.Row().Headers[0])
		}
	}
	command, done := b.command(), make(chan error, 1)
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

// listsIncludes reports whether the compiler knows -MD. The nvcc of CUDA 10 may not.
func (b *build) listsIncludes() bool { return b.in.Version.Major >= 11 }

// nvccToRun returns the nvcc that the user's shell would run or, with none on PATH, the one that the exports would add.
func (e *exam) nvccToRun() (nvcc string, onPath bool) {
	in := e.found.Chosen
	match, err := e.onPath().First("nvcc")
	switch {
	case err != nil:
		return in.NVCC, false
	case in.NVCC == "" && slices.ContainsFunc(e.survey.Owners(match.File), func(owner *discover.Installation) bool { return !in.Is(owner) }):
		return "", false // The chosen toolkit has no nvcc, and building with another toolkit's would say nothing about it.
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
	for _, name := range b.forExtensions {
		fmt.Fprintf(&text, "#if __has_include(<%s>)\n#include <%[1]s>\n#endif\n", name.Row().Headers[0])
	}
	command := child.Command{
		Program: b.nvcc, Args: append(b.options(), source, "-o", "check"),
		Inputs: map[string]string{source: text.String() + buildKernel},
	}
	if b.listsIncludes() {
		command.Args, command.OutputFile = append(command.Args, "-MD", "-MF", dependencies), dependencies
	}
	if b.isClang() { // Unlike nvcc, it does not link the run-time library by itself.
		command.Args = append(command.Args, "-c")
		return command
	}
	command.Args = append(command.Args, "-Wno-deprecated-gpu-targets")
	if !b.paths.Windows {
		command.Args = append(command.Args, "-Xlinker", "--trace") // The linker then lists the files that it reads.
	}
	return command
}

// options returns what a user would have to add for this build.
func (b *build) options() []string {
	options := slices.Clone(b.namedOptions)
	if b.isClang() {
		return append(options, "--cuda-gpu-arch=sm_75", "--cuda-path="+b.in.Root) // Every release from CUDA 10 to 13 has that GPU.
	}
	if len(b.headers) > 1 && b.in.Version.Major >= 10 && b.in.Version.Major < 13 {
		options = append(options, "-arch=sm_75") // NVSHMEM's header does not compile for these releases' default GPU.
	}
	if b.onPath {
		return options
	}
	// With no nvcc on PATH, the user would apply the exports first. Doctor must change nothing, and the exports
	// can create a view in the store, so it passes their directories as options instead.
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
