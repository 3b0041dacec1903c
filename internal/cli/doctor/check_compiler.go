package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/pathsearch"
)

func (e *exam) checkHostCompiler() Finding {
	in := e.found.Chosen
	if in.NVCC == "" {
		return skipped("there is no nvcc, and NVRTC needs no host compiler")
	} else if e.paths.Windows {
		return skipped("Visual Studio is not checked")
	}
	compiler, limit := e.hostCompiler(), e.newestGCC()
	if limit == 0 || strings.Contains(e.paths.Base(compiler), "clang") {
		return skipped("only gcc is checked, against the limit in crt/host_config.h")
	}
	var f Finding
	major := e.gccMajor(compiler)
	switch {
	case major == 0:
		f = failure("nvcc needs gcc %d or older, and %s does not run", limit, compiler)
	case major > limit:
		f = failure("%s is gcc %d, and this nvcc takes none newer than %d", compiler, major, limit)
	case !e.compilesCPlusPlus(compiler):
		f = failure("%s cannot compile C++, which nvcc needs", compiler)
	default:
		return ok("gcc %d, and this nvcc takes up to %d", major, limit)
	}
	if f = f.because("only nvcc is affected: NVRTC needs no host compiler"); in.Has(component.NVRTC) {
		f.Status = Warning
	}
	if fitting := e.installedGCC(limit); fitting != "" {
		return f.because(fitting + " is installed, and fits").fixedBy(e.useCompiler(fitting))
	}
	return f.fixedBy(e.installGCC(limit, major <= limit && compiler == cmp.Or(e.onPath("gcc"), "gcc")))
}

// useCompiler keeps the options that the variable has. Of two -ccbin, nvcc takes the last.
func (e *exam) useCompiler(compiler string) string {
	const name = "NVCC_APPEND_FLAGS"
	return e.set(name, strings.TrimSpace(e.machine.Getenv(name)+" -ccbin "+compiler))
}

// newestGCC reads "#if __GNUC__ > 13" in the toolkit's own header.
func (e *exam) newestGCC() (limit int) {
	header, err := e.found.Chosen.Header("crt/host_config.h")
	if err == nil {
		e.firstLine(header, func(line string) bool {
			_, err := fmt.Sscanf(line, "#if __GNUC__ > %d", &limit)
			return err == nil
		})
	}
	return limit
}

// hostCompiler returns the program that nvcc would run.
func (e *exam) hostCompiler() string {
	in := e.found.Chosen
	named := ""
	if in.Version.Compare(version.Version{Major: 12, Minor: 4}) > 0 { // 12.4 does not read it yet.
		named = e.machine.Getenv("NVCC_CCBIN")
	}
	options := strings.Fields(strings.ReplaceAll(e.machine.Getenv("NVCC_PREPEND_FLAGS")+" "+e.machine.Getenv("NVCC_APPEND_FLAGS"), "=", " "))
	for i, option := range options[:max(1, len(options))-1] {
		if option == "-ccbin" || option == "--compiler-bindir" {
			named = options[i+1]
		}
	}
	if info, err := e.machine.Stat(named); err == nil && info.IsDir() {
		return e.paths.Join(named, "gcc")
	}
	if wrapper := discover.DebianHome + "/bin/gcc"; named == "" && in.Layout == discover.Distribution && host.Exists(e.machine, wrapper) {
		return wrapper // It picks an installed gcc that fits.
	}
	named = cmp.Or(named, "gcc")
	return cmp.Or(e.onPath(named), named)
}

func (e *exam) onPath(name string) string {
	if strings.Contains(name, "/") {
		return ""
	}
	match, _ := pathsearch.Search{Syntax: host.Lists(e.machine), Program: true, Getenv: e.machine.Getenv, Stat: e.machine.Stat}.First(name)
	return match.File
}

func (e *exam) askCompiler(compiler string, options ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), e.Limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, compiler, options...)
	cmd.Env, cmd.WaitDelay = e.machine.Environ(), time.Second
	output, err := cmd.Output()
	return strings.TrimSpace(string(output)), err
}

// compilesCPlusPlus tells a gcc that was installed without g++.
func (e *exam) compilesCPlusPlus(compiler string) bool {
	_, err := e.askCompiler(compiler, "-x", "c++", "-E", os.DevNull)
	return err == nil
}

// gccMajor asks a compiler for its version, and gives 0 if it does not answer.
func (e *exam) gccMajor(compiler string) int {
	if !e.paths.IsAbs(compiler) {
		return 0
	}
	output, _ := e.askCompiler(compiler, "-dumpversion")
	first, _, _ := strings.Cut(output, ".")
	major, _ := strconv.Atoi(first)
	return major
}

func (e *exam) installedGCC(limit int) string {
	const oldest = 5
	for major := min(limit, 99); major >= oldest; major-- {
		if file := e.onPath("g++-" + strconv.Itoa(major)); file != "" && e.gccMajor(file) == major {
			return file
		}
	}
	return ""
}

// installGCC names the system's usual compiler if that may fit: a distribution may have no package of the limit's number.
func (e *exam) installGCC(limit int, usualMayFit bool) string {
	numbered := fmt.Sprint("g++-", limit)
	switch {
	case e.found.Chosen.Layout == discover.Conda:
		return fmt.Sprintf("conda install -c conda-forge gxx=%d", limit)
	case e.usesDNF() && usualMayFit:
		return "sudo dnf install gcc-c++"
	case e.usesDNF():
		return fmt.Sprintf("sudo dnf install gcc%d-c++ && %s", limit, e.useCompiler(numbered))
	case usualMayFit:
		return "sudo apt install g++"
	}
	return fmt.Sprintf("sudo apt install %s && %s", numbered, e.useCompiler(numbered))
}
