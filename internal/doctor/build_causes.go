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

// buildCauses lists the known causes of a failed build. The first that matches is reported, so the order
// matters: an nvcc that is started through a link finds no header, so noProfile must come before missingHeader.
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

// captures returns what a pattern's groups match in the compiler's output, without repeats.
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

func (b *build) printed(parts ...string) bool { return containsAny(string(b.result.Output), parts...) }

func (b *build) badTempDir() (Finding, bool) {
	problem := b.result.TempError
	switch {
	case b.printed("No space left on device", "Disk quota exceeded"):
		problem = "it is full"
	case problem == "" && strings.ContainsAny(b.machine.Getenv("TMPDIR"), ",$`\"\\") && b.printed("tmpxft"):
		// nvcc puts the path in shell commands and in comma-separated options.
		return warning("nvcc cannot use TMPDIR=%s, because of a special character in it", b.machine.Getenv("TMPDIR")).fixedBy(b.unset("TMPDIR")), true
	case problem == "" || !b.result.NoWorkDir && !b.printed("tmpxft", "temporary"):
		return Finding{}, false
	}
	if b.paths.Windows {
		const usual = `"$env:LOCALAPPDATA\Temp"`
		return warning("nvcc cannot write to its temporary directory, TEMP=%s: %s", b.machine.Getenv("TEMP"), problem).
			fixedBy("$env:TEMP = $env:TMP = " + usual), true
	}
	if dir, isSet := host.Lists(b.machine).LookupEnv(b.machine.Environ(), "TMPDIR"); isSet && b.paths.Clean(dir) != "/tmp" {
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

// noProfile finds an nvcc that is apart from its toolkit. nvcc learns where everything is from the
// nvcc.profile in the directory that it was started from, and does not follow links to get there.
func (b *build) noProfile() (Finding, bool) {
	dir, target := b.paths.Dir(b.nvcc), host.RealPath(b.machine, b.nvcc)
	info, err := b.machine.Binary(target)
	isWrapper := err != nil || info.Format == binfile.Script || info.Format == binfile.Other || !strings.Contains(b.paths.Base(target), "nvcc")
	// A link to nvcc.profile beside the link to nvcc does not help: the profile's paths are relative to where nvcc was started.
	profile := b.paths.Join(dir, "nvcc.profile")
	_, notLink := b.machine.Readlink(profile)
	if isWrapper || host.Exists(b.machine, profile) && (notLink != nil || !b.printed("cuda_runtime.h: No such", "cicc: ")) {
		return Finding{}, false
	}
	if b.in.NVCC == "" || host.SamePath(b.machine, dir, b.paths.Dir(b.in.NVCC)) {
		return warning("%s has no nvcc.profile beside it, so it cannot find its headers and tools", b.nvcc).fixedBy(b.reinstall(component.NVCC)), true
	}
	f := warning("%s is a copy of nvcc outside its toolkit, so it cannot find its headers and tools", b.nvcc)
	if _, err := b.machine.Readlink(b.nvcc); err == nil {
		f = warning("%s is a lone link to %s, and nvcc does not work through a link", b.nvcc, target)
	}
	if b.named {
		return f.fixedBy(b.set(compilerVariable, b.in.NVCC)), true
	}
	return f.because("nvcc looks for nvcc.profile in " + dir + ": the toolkit's own bin must come first on PATH").fixedBy(b.setUp(b.in)), true
}

// rejectedHostCompiler covers the compilers that the host-compiler check does not know. The message is crt/host_config.h's.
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
	return warning("nvcc cannot run %s, which is a part of the compiler", names[0]).fixedBy(b.reinstall(component.NVCC, component.Libdevice)), true
}

func (b *build) missingHeader() (Finding, bool) {
	name := missingHeaderIn(string(b.result.Output))
	if name == "" {
		return Finding{}, false
	}
	if file, err := b.in.Header(name); err == nil {
		return warning("%s is installed, but is not on nvcc's include path", name).because("it is " + file).fixedBy(b.setUp(b.in)), true
	}
	switch top, _, _ := strings.Cut(name, "/"); {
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

// newGlibc finds the C library's headers at odds with the toolkit.
func (b *build) newGlibc() (Finding, bool) {
	f := warning("this system's glibc is too new for CUDA %s", b.in.Version)
	// glibc 2.41 declares sinpi and cospi, and 2.42 rsqrt, as noexcept. Earlier toolkits declare them without.
	functions := b.captures(`exception specification is incompatible with that of previous function "(\w+)"`)
	if len(functions) > 0 && b.printed("mathcalls") {
		slices.Sort(functions)
		return f.because("glibc now declares " + strings.Join(functions, ", ") + " as noexcept. The exports make CUDA's headers system headers, which may disagree").
			fixedBy(b.setUp(b.in)), true
	}
	// Otherwise glibc uses a type, built-in function or attribute that nvcc's front end does not know yet.
	if len(b.captures(`(/bits/[\w-]+\.h|/(?:stdlib|stdio|wchar|math)\.h)\(\d+\): error.*(?:_Float\d|__Float\d|__SV|__builtin_|__malloc__|floating-point|combination of type)`)) == 0 {
		return Finding{}, false
	}
	newer := resolve.Need{Version: ">" + b.in.Version.String(), Require: []component.Name{component.NVCC}}
	fix := b.fix(newer)
	if fix.Kind != resolve.Use { // Of the releases to download, one of the same major changes the least for the user's code.
		newer.Version += "," + strconv.Itoa(b.in.Version.Major)
		if sameMajor := b.fix(newer); sameMajor.Kind != resolve.Impossible {
			fix = sameMajor
		}
	}
	return b.withToolkit(f, fix), true
}

// mixedNVVM finds a cicc of another release than ptxas, as pip gives unless both wheels are pinned. The symptoms vary:
// PTX that ptxas cannot read, an option that cicc does not know, or stubs that the headers do not match.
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
	for _, name := range append(names, "cudart") { // libcudart.so tells the libraries' directory, even if the static ones are all missing.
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
		static := warning("the static run-time library is missing: %s", strings.Join(missing, ", ")).fixedBy(b.reinstall(component.CUDARTStatic))
		if lacksLib64 && b.in.Traits.SonamesOnly && b.paths.Equal(b.nvcc, b.in.NVCC) && b.onPath {
			static = static.because("also: " + f.Summary).fixedBy(b.then(static.Fix, b.setUp(b.in)))
		}
		return static, true
	case !lacksLib64:
		return warning("the linker does not search %s", dir).fixedBy(b.setUp(b.in)), true
	}
	if b.in.Traits.SonamesOnly { // Do not add a link inside a wheel, where pip would leave it behind. The exports' view has lib64.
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
