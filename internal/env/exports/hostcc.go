package exports

import (
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/cuda/hostcc"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host"
)

// HostCompilers returns the rule for the host compiler of an installation's nvcc, in the environment of in.Machine.
func HostCompilers(in *discover.Installation) hostcc.NVCC { return hostCompilers(in, in.Machine) }

func hostCompilers(in *discover.Installation, machine host.Machine) hostcc.NVCC {
	nvcc := hostcc.NVCC{Machine: machine, Version: in.Version, Dir: host.Paths(machine).Dir(in.NVCC)}
	if debian := layout.DebianHome + "/bin"; in.NVCC == "/usr/bin/nvcc" && host.Exists(machine, debian+"/nvcc") {
		nvcc.Dir = debian
	}
	for _, dir := range in.IncludePaths {
		lines, _ := machine.Lines(host.Paths(machine).Join(dir, "crt/host_config.h"), 1, func(line string) bool { _, ok := hostcc.ParseLimit(line); return ok })
		if len(lines) > 0 {
			nvcc.NewestGCC, _ = hostcc.ParseLimit(lines[0].Text)
			break
		}
	}
	return nvcc
}

// HostCompiler returns the g++ that the exports name for nvcc and CMake. It returns "" if the default
// compiler fits, if the user has named one, or if no installed one fits.
func HostCompiler(in *discover.Installation) string {
	compiler, _ := newPlanner(in, in.Machine.Environ()).chooseHostCompiler()
	return compiler
}

func (p *planner) chooseHostCompiler() (compiler string, nvcc hostcc.NVCC) {
	if p.in.NVCC == "" || p.paths.Windows || p.env.Getenv("CUDAHOSTCXX") != "" ||
		cmdline.POSIX.HostCompiler(p.env.Getenv("CUDACXX")+" "+p.env.Getenv("CUDAFLAGS")) != "" {
		return "", nvcc
	}
	nvcc = hostCompilers(p.in, p.machine())
	current := nvcc.Current()
	if current.NamedBy != "" && !p.isCondaCompiler(current) {
		return "", nvcc
	}
	major := nvcc.TooNew(current)
	if major == 0 {
		return "", nvcc
	}
	if compiler = nvcc.Fitting(); compiler == "" {
		p.Warnings.Add(HostCompilerFit, fmt.Sprintf("nvcc will refuse %s, which is gcc %d. CUDA %s needs gcc %d or older, and none is installed",
			current.File, major, p.in.Version, nvcc.NewestGCC), "run `cuda-env doctor` for the fix")
	}
	return compiler, nvcc
}

// isCondaCompiler reports whether it was not the user who named the compiler, but the activation of
// conda's cuda-nvcc, which does so for the environment's own nvcc and keeps the earlier options in a backup.
func (p *planner) isCondaCompiler(current hostcc.Compiler) bool {
	backup, isActive := p.lists.LookupEnv(p.env.Environ(), "NVCC_PREPEND_FLAGS_BACKUP")
	return isActive && current.NamedBy == "NVCC_PREPEND_FLAGS" && cmdline.NVCC.HostCompiler(backup) == "" &&
		cmdline.NVCC.HostCompiler(p.env.Getenv("NVCC_PREPEND_FLAGS")) == p.env.Getenv("CXX")
}

// planHostCompiler sets defaults, which a -ccbin on the command line overrides.
func (p *planner) planHostCompiler() {
	compiler, nvcc := p.chooseHostCompiler()
	if compiler == "" {
		return
	}
	p.set("CUDAHOSTCXX", compiler)
	spelling, needsPath := nvcc.Spelling(compiler)
	switch {
	case nvcc.ReadsCCBIN() && nvcc.Current().NamedBy == "":
		p.set("NVCC_CCBIN", compiler)
	case needsPath:
		p.Warnings.Add(HostCompilerFit, fmt.Sprintf("NVCC_PREPEND_FLAGS cannot hold the white space in %q", compiler), `run nvcc with -ccbin "$CUDAHOSTCXX"`)
	default:
		p.alwaysPrinted = append(p.alwaysPrinted, "NVCC_PREPEND_FLAGS")
		p.env.Rewrite("NVCC_PREPEND_FLAGS", undo.Flags, undo.Rewrite{
			Front: []string{"-ccbin=" + spelling},
			Drop:  func(option string) bool { return strings.HasPrefix(option, "-ccbin=") },
		})
	}
}
