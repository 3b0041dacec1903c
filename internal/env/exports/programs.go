package exports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/pathsearch"
)

func (p *planner) planPath() {
	p.Programs = slices.Clone(p.dirs.Bin)
	if p.paths.Windows && p.options.LDPath != LDNever { // Windows finds DLLs on PATH.
		for _, dir := range p.in.LibraryPaths {
			if !slices.Contains(p.Programs, dir) {
				p.Programs = append(p.Programs, dir)
			}
		}
	}
	p.Programs = append(p.Programs, p.toolsetPrograms()...)

	front, back := p.Programs, p.hostCompilerPrograms()
	switch {
	case len(front) == 0 || p.paths.Windows:
	case p.env.Getenv("PATH") == "":
		back = append(defaultPath(), back...)
	case p.pathHasPrograms():
		// Leave our directories where they are. Moving them to the front would bypass ccache's nvcc,
		// or put a conda environment's python before a virtual environment's.
		p.alwaysPrinted = append(p.alwaysPrinted, "PATH")
		front = nil
	}
	p.rewrite("PATH", front, back)
	// A CI service adds only the directories of p.Programs to PATH, so those must include conda's binutils.
	p.Programs = slices.Concat(p.Programs, p.hostCompilerPrograms())
}

// defaultPath returns the directories that are searched while PATH is unset. Setting PATH turns that search off.
func defaultPath() []string { return []string{"/usr/local/bin", "/usr/bin", "/bin"} }

// pathHasPrograms reports whether our directories are on PATH already, and no other nvcc will stay before them.
func (p *planner) pathHasPrograms() bool {
	entries := slices.DeleteFunc(p.lists.Split(p.env.Getenv("PATH")), isSystem)
	for _, dir := range p.Programs {
		if !p.hasSameFile(entries, dir) {
			return false
		}
	}
	return p.NVCC == "" || p.sameFile(p.paths.Dir(p.pathCompiler()), p.paths.Dir(p.NVCC))
}

// pathCompiler returns the nvcc that the new PATH runs, or "".
func (p *planner) pathCompiler() string {
	onPath := pathsearch.Search{Syntax: p.lists, Program: true, Getenv: p.env.Getenv, Stat: p.files.Stat}
	for match := range onPath.All("nvcc") {
		if match.File == p.NVCC {
			return match.File
		}
		if !p.isLauncher(match.File) && !p.isRival(p.paths.Dir(match.File)) {
			return match.File
		}
	}
	return ""
}

// cmakeFindsOtherCompiler reports whether CMake could take another nvcc than the first on PATH. Before PATH,
// it looks beside the project's C and C++ compilers, and then in CMAKE_PREFIX_PATH, where the activation of
// conda's compilers puts their environment. See _cmake_find_compiler in CMakeDetermineCompiler.cmake.
func (p *planner) cmakeFindsOtherCompiler() bool {
	// We do not know the project's C++ compiler. It may be in any directory of PATH, or in /usr/bin.
	dirs := append(p.lists.Split(p.env.Getenv("PATH")), "/usr/bin")
	for _, variable := range []string{"CC", "CXX", "FC"} {
		for _, word := range cmdline.OfVariable(variable, p.paths.Windows).Split(p.env.Getenv(variable)) {
			dirs = append(dirs, p.paths.Dir(word))
		}
	}
	for _, prefix := range p.lists.Split(p.env.Getenv("CMAKE_PREFIX_PATH")) {
		if !p.isRival(prefix) { // planBuild will remove a rival's prefix from the variable.
			dirs = append(dirs, p.paths.Join(prefix, "bin"))
		}
	}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		nvcc := p.paths.Join(dir, p.paths.Base(p.NVCC))
		if !p.paths.IsAbs(dir) || !host.Exists(p.files, nvcc) || p.isLauncher(nvcc) {
			return false
		}
		return !p.sameFile(dir, p.paths.Dir(p.NVCC))
	})
}

// isLauncher recognises a link from nvcc to a program such as ccache, which runs the next nvcc on PATH.
func (p *planner) isLauncher(nvcc string) bool {
	return !strings.Contains(p.paths.Fold(p.paths.Base(p.survey.RealPath(nvcc))), "nvcc")
}

// planCompiler sets CUDACXX only where it must: CMake obeys it even when it is given another
// CUDAToolkit_ROOT, and then mixes two toolkits.
func (p *planner) planCompiler() {
	onPath := p.pathCompiler()
	isOurs := onPath != "" && (onPath == p.NVCC || p.isChosen(p.survey.Owners(onPath)))
	switch {
	case isOurs || onPath == "":
	case p.NVCC == "":
		p.Warnings.Add(OtherNVCC, fmt.Sprintf("%s has no nvcc, and the one on PATH, %s, belongs to another toolkit", p.in, onPath), "")
	default:
		p.Warnings.Add(OtherNVCC, fmt.Sprintf("the first nvcc on PATH is still %s, not %s", onPath, p.NVCC),
			"CMake will use CUDACXX, but give other tools the full path")
	}

	old := p.env.Getenv("CUDACXX")
	compiler, options := old, ""
	if !host.Exists(p.files, old) { // CMake takes the whole value for a path if that file exists.
		compiler, options = cmdline.OfVariable("CUDACXX", p.paths.Windows).CutOptions(old)
	}
	if old != "" && !strings.Contains(strings.ToLower(compiler), "nvcc") {
		return // The user has chosen another compiler, such as clang.
	}
	p.displace(p.namedBy(compiler))
	switch {
	case p.NVCC == "" && old != "":
		p.env.Unset("CUDACXX")
	case p.NVCC != "" && (old != "" || !isOurs || p.cmakeFindsOtherCompiler()):
		program := p.NVCC
		if options != "" { // CMake then splits the value into words, so a path with a space needs quotes.
			program = cmdline.QuoteForAnyShell(program, p.paths.Windows)
		}
		p.set("CUDACXX", program+options)
	}
}
