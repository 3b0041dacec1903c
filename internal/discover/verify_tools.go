package discover

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// findTools finds the compiler, the directories that belong on PATH, and libdevice.
func (i *inspection) findTools() {
	bins := i.distinct(i.shape.bin)
	for _, dir := range bins {
		own, isForeign := i.findCompiler(dir)
		if !isForeign && (own || i.checkProgram(i.Join(dir, i.program("ptxas"))) == nil) {
			i.in.BinPaths = append(i.in.BinPaths, dir)
		}
	}
	if len(i.compilers) == 0 {
		// Debian's real compiler, when something else has taken its wrapper's place.
		for _, dir := range i.shape.tools {
			if i.shape.layout == Distribution {
				i.findCompiler(dir)
			}
		}
	}
	// cicc lies beside libdevice. Only if that is not ours is it worth a look at the links.
	if i.findLibdevice(); !i.found[component.Libdevice] {
		i.shape.tools = slices.DeleteFunc(slices.Clone(i.shape.tools), func(dir string) bool { return i.checkRelease(dir, "nvvm/bin") != nil })
	}
	i.in.toolDirs = slices.Concat(i.in.BinPaths, i.shape.tools)
	if len(i.compilers) > 0 {
		i.completeCompiler(bins)
	}
	if i.Windows { // Windows finds DLLs on PATH, and CUDA 13 moved them below bin.
		for _, dir := range i.in.LibraryPaths {
			inBin := slices.ContainsFunc(bins, func(bin string) bool { _, ok := i.Within(bin, dir); return ok })
			if inBin && !slices.Contains(i.in.BinPaths, dir) {
				i.in.BinPaths = append(i.in.BinPaths, dir)
			}
		}
	}
}

// findCompiler looks at the nvcc in a directory, which may be this installation's, another's, or absent.
func (i *inspection) findCompiler(dir string) (own, isForeign bool) {
	file := i.Join(dir, i.program("nvcc"))
	if err := i.checkProgram(file); err != nil {
		i.note(component.NVCC, file, err)
		return false, false
	}
	info, err := i.binary(file)
	if err == nil {
		err = info.Check(i.machine.OS(), i.machine.Arch())
	}
	if err != nil && !errors.Is(err, binfile.ErrNotBinary) {
		i.note(component.NVCC, file, err)
		return false, false
	}
	chain := []string{file}
	if mayBeScript(info) {
		targets, broken := i.wrapperTargets(file)
		if broken && info.Format == binfile.Script {
			i.noteText(component.NVCC, file+": the compiler that this script runs is missing")
			return false, true
		}
		chain = append(chain, targets...)
	}
	if slices.ContainsFunc(chain, func(file string) bool { return !i.ownsProgram(file) }) || len(i.compilers) > 0 {
		return false, true
	}
	if err := i.checkRelease(file, "bin/nvcc"); err != nil {
		i.note(component.NVCC, file, err)
		return false, true
	}
	i.compilers = chain
	return true, false
}

// ownsProgram reports whether an nvcc is no link to another installation's, or to a shim such as ccache.
func (i *inspection) ownsProgram(file string) bool {
	isOurs := func(dir string) bool {
		return slices.ContainsFunc(slices.Concat(i.shape.bin, i.shape.tools), func(own string) bool {
			return i.Equal(own, dir) || i.Equal(i.real(own), dir)
		})
	}
	target := i.real(file)
	if !strings.Contains(i.Fold(i.Base(target)), "nvcc") {
		return false
	}
	if isOurs(i.Dir(target)) {
		return true
	}
	// A tree of links, such as Nix's merged one, links the profile too. nvcc reads the one beside its link.
	// Without nvvm it is only a directory of commands, such as /usr/bin or a NixOS profile.
	profile, err := i.resolve(i.Join(i.Dir(file), "nvcc.profile"))
	return err == nil && isOurs(i.Dir(file)) && i.Equal(i.Dir(profile), i.Dir(target)) && i.has(i.Dir(i.Dir(file)), "nvvm")
}

// completeCompiler counts nvcc only with the two programs that it cannot work without.
func (i *inspection) completeCompiler(bins []string) {
	nvcc := i.compilers[0]
	for _, part := range []struct {
		name string
		dirs []string
	}{{"ptxas", bins}, {"cicc", slices.Concat(i.shape.tools, bins)}} {
		if !slices.ContainsFunc(part.dirs, func(dir string) bool { return i.checkProgram(i.Join(dir, i.program(part.name))) == nil }) {
			i.noteText(component.NVCC, nvcc+": its "+part.name+" is missing")
			return
		}
	}
	i.in.NVCC, i.found[component.NVCC] = nvcc, true
	i.anchor = cmp.Or(i.anchor, nvcc)
	i.checkCompilerPackage()
}

func (i *inspection) findLibdevice() {
	for _, dir := range i.shape.libdevice {
		file := i.Join(dir, "libdevice.10.bc")
		err := i.checkFile(file)
		if err == nil {
			err = i.checkRelease(file, "nvvm/libdevice/libdevice.10.bc")
		}
		if err == nil {
			i.in.Libdevice, i.found[component.Libdevice] = file, true
			return
		}
		i.note(component.Libdevice, file, err)
	}
}
