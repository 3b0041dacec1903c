// Package hostcc says which host compiler an nvcc would run, and which installed one it would accept.
// It knows gcc on Unix, and Visual Studio on Windows. Versions are read from file names wherever possible, because the exports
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
	Dir       string   // The directory of the real nvcc, which nvcc.profile puts first on PATH.
	NewestGCC int      // From ParseLimit. It is 0 if unknown.
	MSVCLimit int      // From ParseMSVCLimit. It is 0 if unknown.
	Installed []string // The conda prefixes of the compilers that cuda-env has installed.

	FilesOnly bool          // Never run a compiler. One whose version the files do not tell is then taken to fit.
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

// ReadsCCBIN reports whether nvcc reads the variable NVCC_CCBIN. The real nvcc of CUDA 12.9 and 13.0 does, and that
// of 12.4 does not. Unconfirmed: the releases in between are taken to read it.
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

// Spelling returns the value to give -ccbin in NVCC_PREPEND_FLAGS or NVCC_APPEND_FLAGS. That is usually the
// compiler's path. But nvcc splits those variables at spaces even inside quotes, so for a path with a space it is
// only the file's name, such as "g++-13". needsPath then says whether the caller must put the compiler's directory
// first on PATH, so that nvcc finds that name.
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

// IsMissing reports whether a compiler is not installed. The default gcc counts only with a g++, because it
// can be installed without its C++ compiler.
func (n NVCC) IsMissing(c Compiler) bool {
	return !n.isProgram(c.File) || c.NamedBy == "" && !n.isProgram(n.find("g++"))
}

// HasUsable reports whether nvcc accepts the compiler that it would run, or any other that is installed.
func (n NVCC) HasUsable() bool {
	current := n.Current()
	return !n.IsMissing(current) && n.TooNew(current) == 0 || n.Fitting() != ""
}

// TooNew returns the major version of a gcc if nvcc refuses it, and otherwise 0. It avoids running the compiler if it
// can. For example, if /usr/lib/gcc has only the versions 12 and 13, and nvcc accepts both, it does not matter which
// of them /usr/bin/gcc is.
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

// isSelector reports whether a file is Debian's /usr/lib/nvidia-cuda-toolkit/bin/gcc. That is a script which runs an
// installed gcc that nvcc accepts, so it is never too new.
func (n NVCC) isSelector(file string) bool {
	return path.Dir(file) == n.Dir && strings.HasSuffix(n.Dir, "/nvidia-cuda-toolkit/bin")
}

// Fitting returns the newest installed g++ that nvcc accepts, or "". The machine's own compilers come before
// those that cuda-env has installed, which cannot see the system's headers and libraries.
func (n NVCC) Fitting() string {
	if own := n.newestFitting(slices.Concat(n.searchPath(), n.redHatDirs())); own != "" {
		return own
	}
	var dirs []string
	for _, prefix := range n.Installed {
		dirs = append(dirs, path.Join(prefix, "bin"))
	}
	return n.newestFitting(dirs)
}

func (n NVCC) newestFitting(dirs []string) string {
	const oldest = 5
	best, bestMajor := "", oldest-1
	for _, dir := range dirs {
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
	if name == "cuda-g++" || name == CondaTriplet(n.Machine.Arch())+"-g++" {
		return true
	}
	suffix, ok := strings.CutPrefix(name, "g++")
	return ok && strings.Trim(suffix, "-.0123456789") == ""
}

// CondaTriplet returns the start of the names of conda-forge's compilers and binutils for a GOARCH.
func CondaTriplet(goarch string) string {
	switch goarch {
	case "arm64":
		return "aarch64-conda-linux-gnu"
	case "ppc64le":
		return "powerpc64le-conda-linux-gnu"
	}
	return "x86_64-conda-linux-gnu"
}

// IsCondas reports whether a compiler is from conda-forge. Such a compiler uses its own copy of the C library's
// headers, and does not search /usr/include.
func IsCondas(compiler string) bool {
	return strings.Contains(path.Base(compiler), "-conda-linux-gnu-")
}

// redHatDirs returns the directories of the compilers that Red Hat packages beside the default one, as in
// gcc-toolset-13. They are not on PATH.
func (n NVCC) redHatDirs() []string {
	names, _ := n.Machine.List("/opt/rh", func(name string) bool {
		return strings.HasPrefix(name, "gcc-toolset-") || strings.HasPrefix(name, "devtoolset-")
	})
	for i, name := range names {
		names[i] = path.Join("/opt/rh", name, "root/usr/bin")
	}
	return names
}

// NewestGCC returns the newest gcc that every update of a CUDA release accepts, for a toolkit that is not
// installed yet. A release that is newer than this table gets the last known limit: limits only rise.
//
// The source is crt/host_config.h, read in 11.8, 12.4, 12.9 and 13.0, and for the other releases the table
// of host compilers in NVIDIA's installation guide.
func NewestGCC(cuda version.Version) int {
	newest := 9
	for _, step := range []struct{ major, minor, gcc int }{
		{11, 1, 10},
		{11, 6, 11}, // 11.4.1 and 11.5 accept gcc 11 too, but cannot compile the <functional> of its later updates.
		{12, 0, 12},
		{12, 4, 13},
		{12, 8, 14},
		{13, 0, 15},
	} {
		if cuda.Compare(version.Version{Major: step.major, Minor: step.minor}) >= 0 {
			newest = step.gcc
		}
	}
	return newest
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
	return err == nil && path.IsAbs(file) && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// leadingNumber reads the 13 of "13.2.0".
func leadingNumber(text string) (int, bool) {
	number, err := strconv.Atoi(text[:len(text)-len(strings.TrimLeft(text, "0123456789"))])
	return number, err == nil
}
