package ldso

import (
	"path"
	"slices"

	"golang.org/x/sys/cpu"
)

// hwcapsDir is the directory, below each one of a search path, whose subdirectories hold builds of a library for
// newer processors. The loader of glibc 2.33 and later tries those first: see "Hardware capabilities" in ld.so(8).
const hwcapsDir = "glibc-hwcaps"

// processorLevels returns the subdirectories of hwcapsDir that suit this computer's processor, the best first.
// The levels are those of the x86-64 psABI. Package cpu lacks a few of their features, such as MOVBE and
// LZCNT, which processors gained together with AVX2. glibc defines no levels for Arm.
func processorLevels() []string {
	x := &cpu.X86
	v2 := x.HasSSE3 && x.HasSSSE3 && x.HasSSE41 && x.HasSSE42 && x.HasPOPCNT && x.HasCX16
	v3 := v2 && x.HasAVX2 && x.HasBMI1 && x.HasBMI2 && x.HasFMA
	v4 := v3 && x.HasAVX512F && x.HasAVX512BW && x.HasAVX512CD && x.HasAVX512DQ && x.HasAVX512VL
	switch {
	case v4:
		return []string{"x86-64-v4", "x86-64-v3", "x86-64-v2"}
	case v3:
		return []string{"x86-64-v3", "x86-64-v2"}
	case v2:
		return []string{"x86-64-v2"}
	}
	return nil
}

// tunedDirs returns the directories below dir that the loader tries before dir itself. They need not exist.
func (s *system) tunedDirs(dir string) []string {
	var dirs []string
	for _, level := range s.levels {
		dirs = append(dirs, dir+"/"+hwcapsDir+"/"+level)
	}
	return dirs
}

// levelOf returns "x86-64-v3" for /usr/lib/glibc-hwcaps/x86-64-v3/libz.so.1, and "" for a build for every processor.
func levelOf(file string) string {
	dir := path.Dir(file)
	if path.Base(path.Dir(dir)) != hwcapsDir {
		return ""
	}
	return path.Base(dir)
}

// cached returns the one file that the loader tries, of those that its cache has for a name. That is the
// build of the best level, or else the first that is for every processor.
func (s *system) cached(name string) []string {
	for _, level := range slices.Concat(s.levels, []string{""}) {
		for _, file := range s.cache[name] {
			if levelOf(file) == level {
				return []string{file}
			}
		}
	}
	return nil
}
