package discover

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
)

// findTools finds the compiler, the directories that belong on PATH, and libdevice.
func (v *verifier) findTools() {
	bins := v.disk.Distinct(v.dirs.Bin)
	for _, dir := range bins {
		own, isForeign := v.findCompiler(dir)
		if !isForeign && (own || v.hasProgram(dir, "ptxas")) {
			v.in.BinPaths = append(v.in.BinPaths, dir)
		}
	}
	if len(v.compilers) == 0 && v.dirs.Traits.SystemPaths {
		// Debian's /usr/bin/nvcc is a wrapper, which people replace with a link to another
		// toolkit. The real compiler is then still in /usr/lib/nvidia-cuda-toolkit/bin.
		for _, dir := range v.dirs.Tools {
			v.findCompiler(dir)
		}
	}
	v.findLibdevice()
	// Drop an nvvm/bin of another release. libdevice is in nvvm too, so if it has passed checkRelease, skip the test.
	if !v.found[component.Libdevice] {
		v.dirs.Tools = filter(v.dirs.Tools, func(dir string) bool { return v.checkRelease(dir, "nvvm/bin") == nil })
	}
	v.in.ToolPaths = slices.Concat(v.in.BinPaths, v.dirs.Tools)
	if len(v.compilers) > 0 {
		v.completeCompiler(bins)
	}
	if v.disk.Windows { // Windows finds DLLs on PATH, and CUDA 13 moved them below bin.
		for _, dir := range v.in.LibraryPaths {
			inBin := slices.ContainsFunc(bins, func(bin string) bool {
				_, inside := v.disk.Within(bin, dir)
				return inside
			})
			if inBin && !slices.Contains(v.in.BinPaths, dir) {
				v.in.BinPaths = append(v.in.BinPaths, dir)
			}
		}
	}
}

func (v *verifier) hasProgram(dir, name string) bool {
	return v.disk.CheckProgram(v.disk.Join(dir, v.disk.Program(name))) == nil
}

// findCompiler looks at the nvcc in a directory, which may be this installation's, another's, or absent.
func (v *verifier) findCompiler(dir string) (own, isForeign bool) {
	file := v.disk.Join(dir, v.disk.Program("nvcc"))
	if err := v.disk.CheckProgram(file); err != nil {
		v.addError(component.NVCC, file, err)
		return false, false
	}
	info, err := v.disk.Binary(file)
	if err == nil {
		err = info.Check(v.disk.Machine.OS(), v.disk.Machine.Arch())
	}
	if err != nil && !errors.Is(err, binfile.ErrNotBinary) {
		v.addError(component.NVCC, file, err)
		return false, false
	}
	chain := []string{file}
	if cudafile.MayBeScript(info) {
		targets, broken := cudafile.WrapperTargets(v.disk, file)
		if broken && info.Format == binfile.Script {
			v.addFault(component.NVCC, file+": the compiler that this script runs is missing")
			return false, true
		}
		chain = append(chain, targets...)
	}
	if slices.ContainsFunc(chain, func(file string) bool { return !v.ownsProgram(file) }) || len(v.compilers) > 0 {
		return false, true
	}
	if err := v.checkRelease(file, "bin/nvcc"); err != nil {
		v.addError(component.NVCC, file, err)
		return false, true
	}
	v.compilers = chain
	return true, false
}

// ownsProgram is false for an nvcc that is a link to another installation's, or to a shim such as ccache.
func (v *verifier) ownsProgram(file string) bool {
	isOurs := func(dir string) bool {
		return slices.ContainsFunc(slices.Concat(v.dirs.Bin, v.dirs.Tools), func(own string) bool {
			return v.disk.Equal(own, dir) || v.disk.Equal(v.disk.Real(own), dir)
		})
	}
	target := v.disk.Real(file)
	if !strings.Contains(v.disk.Fold(v.disk.Base(target)), "nvcc") {
		return false
	}
	if isOurs(v.disk.Dir(target)) {
		return true
	}
	// The file is a link to somewhere else. It is still ours in a whole tree of links, such as Nix's merged toolkit.
	// Such a tree also links nvcc.profile, which nvcc reads beside the link, and has an nvvm directory.
	// A mere directory of commands, such as /usr/bin or a NixOS profile, has no nvvm.
	bin := v.disk.Dir(file)
	profile, err := v.disk.Resolve(v.disk.Join(bin, "nvcc.profile"))
	linksProfile := err == nil && v.disk.Equal(v.disk.Dir(profile), v.disk.Dir(target))
	return linksProfile && isOurs(bin) && v.disk.Has(v.disk.Dir(bin), "nvvm")
}

// completeCompiler counts nvcc only if it can find the programs that it runs, and its own header.
func (v *verifier) completeCompiler(bins []string) {
	nvcc := v.compilers[0]
	if err := v.checkPrograms(bins); err != nil {
		v.addFault(component.NVCC, nvcc+": "+err.Error())
		v.in.hasBrokenNVCC = true
		return
	}
	v.in.NVCC = nvcc
	v.found[component.NVCC] = true
	v.anchor = cmp.Or(v.anchor, nvcc)
	v.checkCompilerPackage()
}

func (v *verifier) checkPrograms(bins []string) error {
	isIn := func(dirs []string, name string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return v.hasProgram(dir, name) })
	}
	switch {
	case !isIn(bins, "ptxas"):
		return errors.New("its ptxas is missing")
	case !isIn(slices.Concat(v.dirs.Tools, bins), "cicc"):
		return errors.New("its cicc is missing")
	}
	behindWrapper := v.compilers[len(v.compilers)-1]
	return cudafile.CheckReach(v.disk, behindWrapper, bins, v.dirs.Include)
}

func (v *verifier) findLibdevice() {
	for _, dir := range v.dirs.Libdevice {
		file := v.disk.Join(dir, "libdevice.10.bc")
		err := v.disk.CheckFile(file)
		if err == nil {
			err = v.checkRelease(file, "nvvm/libdevice/libdevice.10.bc")
		}
		if err == nil {
			v.in.Libdevice = file
			v.found[component.Libdevice] = true
			return
		}
		v.addError(component.Libdevice, file, err)
	}
}
