// Package hostcc says which host compiler an nvcc would run, and which installed one it would accept.
// It knows gcc on Unix. Versions are read from file names wherever possible, because the exports
// run at the start of every shell and should not start a compiler.
package hostcc

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cmdline"
)

// Machine is the part of host.Machine that this package needs.
type Machine interface {
	Arch() string
	Live() bool
	Getenv(name string) string
	Environ() []string
	Stat(path string) (fs.FileInfo, error)
	Resolve(path string) (string, error)
	Binary(path string) (binfile.Info, error)
	List(dir string, keep func(name string) bool) ([]string, error)
}

// NVCC is one toolkit's compiler in one environment.
type NVCC struct {
	Machine   Machine
	Version   version.Version
	Dir       string        // The directory of the real nvcc, which nvcc.profile puts first on PATH.
	NewestGCC int           // From ParseLimit. It is 0 if unknown.
	Timeout   time.Duration // For a compiler that has to be run. The default is two seconds.
}

// ParseLimit reads a line of crt/host_config.h such as "#if __GNUC__ > 13".
func ParseLimit(line string) (newest int, ok bool) {
	number, ok := strings.CutPrefix(line, "#if __GNUC__ > ")
	if !ok {
		return 0, false
	}
	newest, _ = leadingNumber(number)
	return newest, newest > 0
}

// Compiler is the host compiler that nvcc would run.
type Compiler struct {
	File    string // An absolute path, or the name as given if there is no such program.
	NamedBy string // The variable that names it. It is empty for the default.
}

// IsGCC reports whether NewestGCC applies to the compiler.
func (c Compiler) IsGCC() bool {
	name := path.Base(c.File)
	return !strings.Contains(name, "clang") && !slices.Contains([]string{"nvc", "nvc++", "icc", "icpc", "icx", "icpx"}, name)
}

// optionVariables hold options that nvcc adds to every command line, in that order.
func optionVariables() []string { return []string{"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"} }

// ReadsCCBIN reports whether nvcc reads the variable NVCC_CCBIN.
func (n NVCC) ReadsCCBIN() bool { return n.Version.Compare(version.Version{Major: 12, Minor: 4}) > 0 }

// Current returns the compiler that nvcc runs when its command line names none.
func (n NVCC) Current() Compiler {
	var named Compiler
	if file := n.Machine.Getenv("NVCC_CCBIN"); file != "" && n.ReadsCCBIN() {
		named = Compiler{file, "NVCC_CCBIN"}
	}
	for _, variable := range optionVariables() {
		if file := cmdline.NVCC.HostCompiler(n.Machine.Getenv(variable)); file != "" {
			named = Compiler{file, variable}
		}
	}
	switch {
	case named.File == "":
		named.File = n.find("gcc")
	case !strings.Contains(named.File, "/"):
		named.File = n.find(named.File)
	default:
		if info, err := n.Machine.Stat(named.File); err == nil && info.IsDir() {
			named.File = path.Join(named.File, "gcc")
		}
	}
	return named
}

// Spelling returns the value of -ccbin that names a compiler in NVCC_PREPEND_FLAGS or NVCC_APPEND_FLAGS.
// Those variables cannot hold a path with a space, even in quotes, so such a compiler gets its bare name.
// needsPath is true if that name leads to the compiler only once its directory is put first on PATH.
func (n NVCC) Spelling(compiler string) (value string, needsPath bool) {
	if !strings.ContainsAny(compiler, cmdline.WhiteSpace+`"`) {
		return compiler, false
	}
	name := path.Base(compiler)
	return name, n.find(name) != compiler
}

// AllowsUnsupported reports whether the user has turned off nvcc's check of the compiler's version.
func (n NVCC) AllowsUnsupported() bool {
	return slices.ContainsFunc(optionVariables(), func(variable string) bool {
		return strings.Contains(n.Machine.Getenv(variable), "-allow-unsupported-compiler")
	})
}

// TooNew returns the major version of a gcc if nvcc refuses it, and otherwise 0. It runs the compiler
// only if the files around it do not show that it fits, and its name does not give its version.
func (n NVCC) TooNew(c Compiler) int {
	if n.NewestGCC == 0 || !c.IsGCC() || n.AllowsUnsupported() || n.isSelector(c.File) {
		return 0
	}
	if majors := n.possibleMajors(c.File); len(majors) > 0 && slices.Max(majors) <= n.NewestGCC {
		return 0
	}
	if major := n.Major(c.File); major > n.NewestGCC {
		return major
	}
	return 0
}

// isSelector recognises Debian's script beside nvcc, which picks an installed gcc that fits.
func (n NVCC) isSelector(file string) bool {
	return path.Dir(file) == n.Dir && strings.HasSuffix(n.Dir, "/nvidia-cuda-toolkit/bin")
}

// Fitting returns the newest installed g++ that nvcc accepts, or "". It looks for g++ because a
// gcc can be installed without its C++ compiler.
func (n NVCC) Fitting() string {
	const oldest = 5
	best, bestMajor := "", oldest-1
	for _, dir := range slices.Concat(n.searchPath(), n.toolsets()) {
		names, _ := n.Machine.List(dir, n.isCPlusPlusName)
		for _, name := range names {
			file := path.Join(dir, name)
			if !n.isProgram(file) {
				continue
			}
			if major := n.Major(file); bestMajor < major && major <= n.NewestGCC {
				best, bestMajor = file, major
			}
		}
	}
	return best
}

// isCPlusPlusName accepts g++, g++-13, cuda-g++ of negativo17's packages for Fedora, and conda's
// compiler for this processor.
func (n NVCC) isCPlusPlusName(name string) bool {
	if processor, ok := strings.CutSuffix(name, "-conda-linux-gnu-g++"); ok {
		return processor == "x86_64" && n.Machine.Arch() == "amd64" || processor == "aarch64" && n.Machine.Arch() == "arm64"
	}
	suffix, ok := strings.CutPrefix(name, "g++")
	return name == "cuda-g++" || ok && strings.Trim(suffix, "-.0123456789") == ""
}

// toolsets returns the directories of Red Hat's further compilers, which are not on PATH.
func (n NVCC) toolsets() []string {
	names, _ := n.Machine.List("/opt/rh", func(name string) bool {
		return strings.HasPrefix(name, "gcc-toolset-") || strings.HasPrefix(name, "devtoolset-")
	})
	for i, name := range names {
		names[i] = path.Join("/opt/rh", name, "root/usr/bin")
	}
	return names
}

// searchPath returns the absolute directories in which nvcc looks for a program.
func (n NVCC) searchPath() []string {
	dirs := append([]string{n.Dir}, strings.Split(n.Machine.Getenv("PATH"), ":")...)
	return slices.DeleteFunc(dirs, func(dir string) bool { return !path.IsAbs(dir) })
}

// find returns the program that nvcc gets for a name, or the name if there is none.
func (n NVCC) find(name string) string {
	for _, dir := range n.searchPath() {
		if file := path.Join(dir, name); n.isProgram(file) {
			return file
		}
	}
	return name
}

func (n NVCC) isProgram(file string) bool {
	info, err := n.Machine.Stat(file)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// leadingNumber reads the 13 of "13.2.0".
func leadingNumber(text string) (int, bool) {
	number, err := strconv.Atoi(text[:len(text)-len(strings.TrimLeft(text, "0123456789"))])
	return number, err == nil
}
