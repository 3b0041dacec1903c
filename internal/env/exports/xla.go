package exports

import (
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// XLA, the compiler of TensorFlow and JAX, reads no CUDA_HOME. It wants nvvm/libdevice below
// the directory that this option names, and looks for bin/ptxas there before it tries PATH.
const (
	xlaFlags   = "XLA_FLAGS"
	xlaDataDir = "--xla_gpu_cuda_data_dir="
)

// usesXLA reports whether XLA should get this toolkit: if the active Python has TensorFlow or JAX for the
// toolkit's major, or if it has neither and XLA_FLAGS shows that another program uses XLA.
func (p *planner) usesXLA() bool {
	if p.in.Libdevice == "" {
		return false
	}
	for _, framework := range pyenv.Frameworks(p.machine()) {
		if framework.Name == pyenv.TensorFlow || framework.Name == pyenv.JAX {
			return framework.CUDA.Major == p.in.Version.Major
		}
	}
	return p.env.Getenv(xlaFlags) != ""
}

// ownXLARoot returns the installation's directory that has nvvm/libdevice, or "" if libdevice lies elsewhere.
func (p *planner) ownXLARoot() string {
	aboveNVVM := p.paths.Dir(p.paths.Dir(p.paths.Dir(p.in.Libdevice)))
	for _, dir := range []string{p.in.Root, aboveNVVM} {
		if p.sameFile(p.paths.Join(dir, "nvvm/libdevice", p.paths.Base(p.in.Libdevice)), p.in.Libdevice) {
			return dir
		}
	}
	return ""
}

// planXLA names the toolkit in XLA_FLAGS. A directory that the user has named there stays, unless it is a rival's.
func (p *planner) planXLA() {
	old := strings.TrimSpace(p.env.Getenv(xlaFlags))
	// XLA takes a value that does not start with "-" for the name of a file of options.
	namesAFile := old != "" && old[0] != '-'
	if p.dirs.XLARoot == "" || namesAFile {
		return
	}
	syntax := cmdline.OfVariable(xlaFlags, p.paths.Windows)
	for _, word := range syntax.Split(old) {
		dir, isDataDir := strings.CutPrefix(word, xlaDataDir)
		if !isDataDir {
			continue
		}
		owners := p.survey.Owners(dir)
		if len(owners) == 0 && !p.isInView(dir) || p.isChosen(owners) {
			return
		}
	}
	p.alwaysPrinted = append(p.alwaysPrinted, xlaFlags)
	p.env.Rewrite(xlaFlags, undo.Flags, undo.Rewrite{
		Front: []string{xlaDataDir + quoteForXLA(strings.ReplaceAll(p.dirs.XLARoot, p.paths.Separator(), "/"))},
		Drop:  func(option string) bool { return strings.HasPrefix(option, xlaDataDir) },
	})
}

// quoteForXLA follows ParseArgvFromString in XLA's parse_flags_from_env.cc: a value may be in double
// quotes, in which a backslash escapes the next character.
func quoteForXLA(value string) string {
	if cmdline.IsPlain(value) {
		return value
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}
