package exports

import (
	"fmt"
	"slices"
	"strings"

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
	switch {
	case len(p.Programs) == 0:
		p.rewrite("PATH", nil, nil)
	case p.paths.Windows:
		p.rewrite("PATH", p.Programs, nil)
	case p.env.Getenv("PATH") == "": // Without a PATH, shells search these directories. With one, they no longer do.
		p.rewrite("PATH", p.Programs, []string{"/usr/local/bin", "/usr/bin", "/bin"})
	case p.pathHasPrograms():
		// Leave our directories where they are. Moving them to the front would bypass ccache's nvcc,
		// or put a conda environment's python before a virtual environment's.
		p.alwaysPrinted = append(p.alwaysPrinted, "PATH")
		p.rewrite("PATH", nil, nil)
	default:
		p.rewrite("PATH", p.Programs, nil)
	}
}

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
		// A link to a launcher such as ccache runs the next nvcc on PATH.
		isLauncher := !strings.Contains(p.paths.Fold(p.paths.Base(p.survey.RealPath(match.File))), "nvcc")
		if !isLauncher && !p.isRival(p.paths.Dir(match.File)) {
			return match.File
		}
	}
	return ""
}

// cmakeFindsOtherCompiler reports whether CMAKE_PREFIX_PATH, which CMake searches before PATH, leads
// to another nvcc. The activation of conda's compilers puts the environment there.
func (p *planner) cmakeFindsOtherCompiler() bool {
	for _, prefix := range p.lists.Split(p.env.Getenv("CMAKE_PREFIX_PATH")) {
		nvcc := p.paths.Join(prefix, "bin", p.paths.Base(p.NVCC))
		if p.paths.IsAbs(prefix) && host.Exists(p.files, nvcc) && !p.isRival(prefix) {
			return !p.sameFile(p.paths.Dir(nvcc), p.paths.Dir(p.NVCC))
		}
	}
	return false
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
	if strings.Contains(old, " -") && !host.Exists(p.files, old) {
		compiler, _, _ = strings.Cut(old, " -")
		options = old[len(compiler):]
	}
	if old != "" && !strings.Contains(strings.ToLower(compiler), "nvcc") {
		return // The user has chosen another compiler, such as clang.
	}
	p.displace(p.namedBy(compiler))
	switch {
	case p.NVCC == "" && old != "":
		p.env.Unset("CUDACXX")
	case p.NVCC != "" && (old != "" || !isOurs || p.cmakeFindsOtherCompiler()):
		p.set("CUDACXX", p.NVCC+options)
	}
}
