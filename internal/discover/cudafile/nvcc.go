package cudafile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/nvccfile"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// maxScriptLines limits the lines of a wrapper or a profile that are used.
const maxScriptLines = 256

// TargetDirs are where NVIDIA's installer keeps the files for the machine's processor, below its root.
func TargetDirs(d *disk.Disk) []string {
	switch d.Machine.Arch() {
	case "arm64":
		return []string{"targets/sbsa-linux", "targets/aarch64-linux"}
	case "amd64":
		return []string{"targets/x86_64-linux"}
	}
	return []string{"targets/" + d.Machine.Arch() + "-linux"}
}

// WindowsArch is the directory below bin and lib in which a Windows toolkit keeps the files for the machine's processor.
func WindowsArch(d *disk.Disk) string {
	if d.Machine.Arch() == "arm64" {
		return "arm64"
	}
	return "x64"
}

// Profile reads the nvcc.profile beside a compiler. The directories in its lists are absolute, clean and exist.
func Profile(d *disk.Disk, nvcc string) (nvccfile.Profile, bool) {
	profile, ok := readProfile(d, nvcc)
	for _, list := range []*[]string{&profile.Include, &profile.Library, &profile.Tools, &profile.Libdevice} {
		*list = slices.DeleteFunc(d.Absolute(*list), func(dir string) bool { return !d.IsDir(dir) })
	}
	return profile, ok
}

// CheckReach returns an error if nvcc would not find a program or header that it needs to compile. bins are the
// toolkit's bin directories, and includes are its include directories.
func CheckReach(d *disk.Disk, nvcc string, bins, includes []string) error {
	// A real nvcc has crt/link.stub beside it, and a launcher does not. Some checks below apply only to a real nvcc.
	// That also exempts snapshots of formats 1 and 2. They never recorded link.stub, and may lack the other files
	// too.
	isReal := func() bool { return d.Exists(d.Join(d.Dir(nvcc), "crt/link.stub")) }
	profile, hasProfile := readProfile(d, nvcc)
	if !hasProfile && isReal() {
		return errors.New("its nvcc.profile, by which it finds cicc and its headers, is missing or empty")
	}
	if len(profile.Tools) == 0 {
		return nil
	}
	hasProgram := func(dirs []string, name string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return d.CheckProgram(d.Join(dir, d.Program(name))) == nil })
	}
	// conda-forge's PyTorch and CuPy bring nvcc and cicc. But CICC_PATH leads through the
	// link targets/x86_64-linux/nvvm, which is in a package that they do not bring.
	if only := d.Absolute([]string{profile.CICC}); len(only) > 0 && !hasProgram(only, "cicc") {
		return fmt.Errorf("it cannot reach cicc, which it looks for only in %s", d.Clean(profile.CICC))
	}
	path := slices.Concat(bins, d.Absolute(profile.Tools))
	if !hasProgram(path, "cicc") {
		return errors.New("it cannot reach cicc, which it runs")
	}

	if !isReal() {
		return nil
	}
	// `nvcc --dryrun k.cu` lists these for CUDA 12.4, 12.9 and 13.0, besides cicc, ptxas and the host compiler.
	for _, name := range []string{"cudafe++", "fatbinary", "nvlink"} {
		if !hasProgram(path, name) {
			return fmt.Errorf("it cannot reach %s, which it runs", name)
		}
	}
	// The code that nvcc generates includes this header, or fatBinaryCtl.h in old
	// releases. conda-forge's cuda-nvcc-tools has the programs, but not the header.
	for _, dir := range slices.Concat(includes, d.Absolute(profile.Include)) {
		if d.Exists(d.Join(dir, "fatbinary_section.h")) || d.Exists(d.Join(dir, "fatBinaryCtl.h")) {
			return nil
		}
	}
	return errors.New("its header fatbinary_section.h is missing")
}

// readProfile returns the directories as the profile writes them.
func readProfile(d *disk.Disk, nvcc string) (nvccfile.Profile, bool) {
	here := d.Dir(nvcc)
	lines, _ := d.Machine.Lines(d.Join(here, "nvcc.profile"), maxScriptLines, nvccfile.IsProfileLine)
	if len(lines) == 0 {
		return nvccfile.Profile{}, false
	}
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = line.Text
	}
	target := ""
	for _, dir := range TargetDirs(d) {
		if d.IsDir(d.Join(d.Dir(here), dir)) {
			target = dir
		}
	}
	return nvccfile.ParseProfile(texts, here, target, d.Windows), true
}

// MayBeScript reports whether a program may be a shell script. That includes text without "#!", which a shell still runs.
func MayBeScript(info binfile.Info) bool {
	return info.Format == binfile.Script || info.Format == binfile.Other
}

// ReadWrapper returns the paths of the compilers that a script names, neither cleaned nor verified.
func ReadWrapper(machine host.Machine, script string) []string {
	if reader := machine.WrapperReader(); reader != nil {
		return reader.ReadWrapper(script)
	}
	readLines := func(keep func(string) bool) map[int]string {
		lines, _ := machine.Lines(script, maxScriptLines, keep)
		byNumber := make(map[int]string, len(lines))
		for _, line := range lines {
			byNumber[line.Number] = line.Text
		}
		return byNumber
	}
	return nvccfile.Wrapper{File: script, Getenv: machine.Getenv, Lines: readLines}.Targets()
}

// WrapperTargets returns the existing programs called nvcc that a script may run. broken is true if the script names
// some, and none of them exists.
func WrapperTargets(d *disk.Disk, script string) (targets []string, broken bool) {
	script = d.Real(script)
	named := ReadWrapper(d.Machine, script)
	targets = slices.DeleteFunc(d.Absolute(named), func(target string) bool {
		return d.CheckProgram(target) != nil || d.Real(target) == script
	})
	return targets, len(named) > 0 && len(targets) == 0
}
