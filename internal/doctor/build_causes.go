package doctor

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

// buildCauses lists the known causes of a failed build. Each function reports whether its cause applies, and the first
// that does is reported. So the order matters: an nvcc that is started through a symbolic link also finds no header,
// and noProfile must therefore come before missingHeader.
func buildCauses() []func(*build) (Finding, bool) {
	return []func(*build) (Finding, bool){
		(*build).badTempDir,
		(*build).doesNotStart,
		(*build).noVisualStudio,
		(*build).noProfile,
		(*build).otherToolkitsNVCC,
		(*build).rejectedHostCompiler,
		(*build).missingProgram,
		(*build).missingHeader,
		(*build).newGlibc,
		(*build).mixedNVVM,
		(*build).missingLibrary,
		(*build).otherToolkitsFiles,
		(*build).badOption,
	}
}

// captures returns the texts that the groups of a regular expression match in the compiler's output, without repeats.
func (b *build) captures(pattern string) []string {
	var texts []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(b.result.Output), -1) {
		for _, text := range match[1:] {
			if text != "" && !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

// printed reports whether the compiler's output contains any of the parts.
func (b *build) printed(parts ...string) bool { return containsAny(string(b.result.Output), parts...) }

func (b *build) badTempDir() (Finding, bool) {
	problem := b.result.TempError
	switch {
	case b.printed("No space left on device", "Disk quota exceeded"):
		problem = "it is full"
	case problem == "" && strings.ContainsAny(b.machine.Getenv("TMPDIR"), ",$`\"\\") && b.printed("tmpxft"):
		// nvcc writes TMPDIR unquoted into shell commands and comma-separated options. Its temporary files are named
		// tmpxft_*.
		f := warning("nvcc cannot use TMPDIR=%s, because of a special character in it", b.machine.Getenv("TMPDIR"))
		return f.fixedBy(b.unset("TMPDIR")), true
	case problem == "" || !b.result.NoWorkDir && !b.printed("tmpxft", "temporary"):
		return Finding{}, false
	}
	if b.paths.Windows {
		const usual = `"$env:LOCALAPPDATA\Temp"`
		return warning("nvcc cannot write to its temporary directory, TEMP=%s: %s", b.machine.Getenv("TEMP"), problem).
			fixedBy("$env:TEMP = $env:TMP = " + usual), true
	}
	dir, isSet := host.Lists(b.machine).LookupEnv(b.machine.Environ(), "TMPDIR")
	if isSet && b.paths.Clean(dir) != "/tmp" {
		return warning("nvcc cannot write to TMPDIR=%s: %s", dir, problem).fixedBy(b.unset("TMPDIR")), true
	}
	return warning("nvcc cannot write to /tmp, and TMPDIR names no other directory: %s", problem).
		fixedBy(`mkdir -p "$HOME/tmp" && export TMPDIR="$HOME/tmp"`), true
}

func (b *build) doesNotStart() (Finding, bool) {
	if !b.result.NotStarted {
		return Finding{}, false
	}
	f := warning("%s cannot be started", b.nvcc)
	switch {
	case b.named && b.in.NVCC == "":
		return f.fixedBy(b.unset(compilerVariable)), true
	case b.named && !host.SamePath(b.machine, b.nvcc, b.in.NVCC):
		return f.fixedBy(b.set(compilerVariable, b.in.NVCC)), true
	case b.in.NVCC != "" && !host.SamePath(b.machine, b.nvcc, b.in.NVCC):
		return f.because("it comes before " + b.in.NVCC + " on PATH").fixedBy(b.setUp(b.in)), true
	case b.system().Manager == advice.Nix: // NVIDIA's programs ask for /lib64/ld-linux-x86-64.so.2, which NixOS lacks.
		return b.withToolkit(f, b.replacement(b.in, component.NVCC)), true
	}
	return f.fixedBy(b.reinstall(component.NVCC)), true
}

func (b *build) noVisualStudio() (Finding, bool) {
	if !b.printed("Cannot find compiler 'cl.exe'") {
		return Finding{}, false
	}
	f := warning("nvcc needs Visual Studio's cl.exe, which is not on PATH")
	if toolset := b.hostCompilers().ChooseToolset("").Chosen; toolset.Dir != "" {
		script := b.paths.Join(toolset.Studio(), "Common7/Tools/Launch-VsDevShell.ps1")
		return f.because("Visual Studio is installed, but this is not one of its developer shells").
			fixedBy("& " + b.word(script) + " -Arch amd64 -SkipAutomaticLocation"), true
	}
	return f.fixedBy(installBuildTools), true
}

const installBuildTools = "winget install Microsoft.VisualStudio.2022.BuildTools " +
	"--override '--passive --add Microsoft.VisualStudio.Workload.VCTools --includeRecommended'"

// noProfile detects an nvcc that is a link or a copy outside its toolkit's bin directory. nvcc finds its headers and
// tools through the file nvcc.profile. It looks for that file in the directory of the path by which it was started, and
// does not resolve symbolic links first.
func (b *build) noProfile() (Finding, bool) {
	dir, target := b.paths.Dir(b.nvcc), host.RealPath(b.machine, b.nvcc)
	info, err := b.machine.Binary(target)
	isBinary := err == nil && info.Format != binfile.Script && info.Format != binfile.Other
	if !isBinary || !strings.Contains(b.paths.Base(target), "nvcc") {
		return Finding{}, false // It is a wrapper, such as a script or ccache, which needs no profile.
	}
	// A link to nvcc.profile beside the link to nvcc does not help: the profile's paths are relative to where nvcc was started.
	profile := b.paths.Join(dir, "nvcc.profile")
	_, err = b.machine.Readlink(profile)
	isUselessLink := err == nil && b.printed("cuda_runtime.h: No such", "cicc: ")
	if host.Exists(b.machine, profile) && !isUselessLink {
		return Finding{}, false
	}
	if b.in.NVCC == "" || host.SamePath(b.machine, dir, b.paths.Dir(b.in.NVCC)) {
		f := warning("%s has no nvcc.profile beside it, so it cannot find its headers and tools", b.nvcc)
		return f.fixedBy(b.reinstall(component.NVCC)), true
	}
	f := warning("%s is a copy of nvcc outside its toolkit, so it cannot find its headers and tools", b.nvcc)
	if _, err := b.machine.Readlink(b.nvcc); err == nil {
		f = warning("%s is a lone link to %s, and nvcc does not work through a link", b.nvcc, target)
	}
	if b.named {
		return f.fixedBy(b.set(compilerVariable, b.in.NVCC)), true
	}
	f = f.because("nvcc looks for nvcc.profile in " + dir + ": the toolkit's own bin must come first on PATH")
	return f.fixedBy(b.setUp(b.in)), true
}

// rejectedHostCompiler detects the #error with which the toolkit's crt/host_config.h rejects a host compiler. It covers
// compilers such as clang, which checkHostCompiler does not examine.
func (b *build) rejectedHostCompiler() (Finding, bool) {
	names := b.captures(`unsupported (GNU|clang|Microsoft Visual Studio|ICC|ICX|nvc\+\+) (?:version|configuration)`)
	if len(names) == 0 {
		return Finding{}, false
	}
	f := warning("CUDA %s does not support this version of the host compiler (%s)", b.in.Version, names[0])
	if b.paths.Windows {
		return f.fixedBy(b.allowAnyCompiler()), true
	}
	return b.withFittingGCC(f, false), true
}

func (b *build) missingProgram() (Finding, bool) {
	names := b.captures(`(cicc|ptxas|cudafe\+\+|fatbinary|nvlink)(?:: not found|: command not found|: Permission denied|: No such file|"?' is not recognized)`)
	if len(names) == 0 {
		return Finding{}, false
	}
	f := warning("nvcc cannot run %s, which is a part of the compiler", names[0])
	return f.fixedBy(b.reinstall(component.NVCC, component.Libdevice)), true
}

func (b *build) missingHeader() (Finding, bool) {
	name := missingHeaderIn(string(b.result.Output))
	if name == "" {
		return Finding{}, false
	}
	if file, err := b.in.Header(name); err == nil {
		return warning("%s is installed, but is not on nvcc's include path", name).because("it is " + file).fixedBy(b.setUp(b.in)), true
	}
	top, _, _ := strings.Cut(name, "/")
	switch {
	case slices.Contains([]string{"nv", "cuda", "cub", "thrust"}, top):
		return warning("the CCCL header %s is missing", name).fixedBy(b.reinstall(component.CCCL)), true
	case top == "crt" || name == "fatbinary_section.h":
		return warning("the compiler's header %s is missing", name).fixedBy(b.reinstall(component.CRT)), true
	}
	if owner := component.OfHeader(name); owner != nil {
		return warning("the header %s is missing", name).fixedBy(b.reinstall(withHeaders(owner))), true
	}
	return Finding{}, false
}

// newGlibc detects a build that fails because the system's glibc headers are newer than the toolkit supports.
func (b *build) newGlibc() (Finding, bool) {
	f := warning("this system's glibc is too new for CUDA %s", b.in.Version)
	// glibc 2.41 declares sinpi and cospi as noexcept, and glibc 2.42 does the same for rsqrt. Older toolkits declare
	// these functions without noexcept. The compiler tolerates that conflict only in system headers (-isystem).
	functions := b.captures(`exception specification is incompatible with that of previous function "(\w+)"`)
	if len(functions) > 0 && b.printed("mathcalls") {
		slices.Sort(functions)
		f = f.because("glibc now declares " + strings.Join(functions, ", ") + " as noexcept, and CUDA's headers do not. " +
			"The exports mark CUDA's headers as system headers, in which the compiler allows that")
		return f.fixedBy(b.setUp(b.in)), true
	}
	// Otherwise glibc uses a type, built-in function or attribute that nvcc's front end does not know yet.
	const (
		inGlibcHeader = `(/bits/[\w-]+\.h|/(?:stdlib|stdio|wchar|math)\.h)\(\d+\): error.*`
		unknownSyntax = `(?:_Float\d|__Float\d|__SV|__builtin_|__malloc__|floating-point|combination of type)`
	)
	if len(b.captures(inGlibcHeader+unknownSyntax)) == 0 {
		return Finding{}, false
	}
	newer := resolve.Need{Version: ">" + b.in.Version.String(), Require: []component.Name{component.NVCC}}
	fix := b.fix(newer)
	if fix.Kind != resolve.Use {
		// No newer toolkit is installed. Prefer to download one of the same major, which needs the fewest changes to
		// the user's code.
		newer.Version += "," + strconv.Itoa(b.in.Version.Major)
		if sameMajor := b.fix(newer); sameMajor.Kind != resolve.Impossible {
			fix = sameMajor
		}
	}
	return b.withToolkit(f, fix), true
}

// mixedNVVM detects that nvcc's tools cicc (from the package nvvm) and ptxas are of different CUDA releases. pip
// installs such a pair unless both wheels are pinned. The symptoms vary: ptxas cannot read the PTX, cicc does not know
// an option, or the generated host code does not match the headers.
func (b *build) mixedNVVM() (Finding, bool) {
	release := func(tool string) string {
		const banner = "Cuda compilation tools, release "
		file, _ := b.in.Tool(tool)
		text, _ := b.machine.Mention(file, []string{banner})
		return strings.TrimPrefix(text, banner)
	}
	cicc, ptxas := release("cicc"), release("ptxas")
	f := warning("nvvm is of another CUDA release than ptxas")
	if cicc != "" && ptxas != "" && cicc != ptxas {
		f = f.because(fmt.Sprintf("nvvm's cicc is from CUDA %s, and ptxas from CUDA %s", cicc, ptxas))
	} else if !b.printed("Unsupported .version") {
		return Finding{}, false
	}
	return f.fixedBy(b.reinstall(component.NVCC, component.CRT, component.Libdevice)), true
}

func (b *build) missingLibrary() (Finding, bool) {
	// The messages of GNU ld, lld, mold, link.exe and nvlink.
	names := b.captures(`(?:cannot find -l|unable to find library -l|library not found: |(?:cannot|not) open (?:input )?file '(?:lib)?)(cudart\w*|cudadevrt)`)
	if len(names) == 0 {
		return Finding{}, false
	}
	var missing []string
	var dir string
	// Look up the shared cudart too: it gives the directory of the libraries even if all the static ones are missing.
	for _, name := range append(names, "cudart") {
		if file, err := b.in.Library(name); err == nil {
			dir = cmp.Or(dir, b.paths.Dir(file))
		} else if name != "cudart" {
			missing = append(missing, name)
		}
	}
	lib64 := b.paths.Join(b.paths.Dir(dir), "lib64")
	f := warning("nvcc.profile wants the libraries in lib64, but they are in %s", dir)
	lacksLib64 := b.paths.Base(dir) == "lib" && !host.Exists(b.machine, lib64)
	switch {
	case len(missing) > 0:
		static := warning("the static run-time library is missing: %s", strings.Join(missing, ", "))
		static = static.fixedBy(b.reinstall(component.CUDARTStatic))
		if lacksLib64 && b.in.Traits.SonamesOnly && b.paths.Equal(b.nvcc, b.in.NVCC) && b.onPath {
			static = static.because("also: " + f.Summary).fixedBy(b.then(static.Fix, b.setUp(b.in)))
		}
		return static, true
	case !lacksLib64:
		return warning("the linker does not search %s", dir).fixedBy(b.setUp(b.in)), true
	}
	if b.in.Traits.SonamesOnly {
		// The toolkit is a set of wheels. Do not add a lib64 link there, because "pip uninstall" would leave it behind.
		// The exports point to a directory of links to the wheels' files, which has lib64.
		return f.fixedBy(b.setUp(b.in)), true
	}
	return f.fixedBy(b.asOwnerOf(b.paths.Dir(dir), "ln -sfn lib "+b.word(lib64))), true
}

func (b *build) badOption() (Finding, bool) {
	variable := b.nvccVariable()
	if variable == "" || !b.printed("nvcc fatal", "unrecognized") {
		return Finding{}, false
	}
	return warning("nvcc rejects an option, and %s adds some to every command", variable).
		because(variable + "=" + b.machine.Getenv(variable)).fixedBy(b.unsetOptions(variable)), true
}
