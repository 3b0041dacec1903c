package discover

import (
	"slices"
	"strings"
)

// shape is where a layout says that an installation's files may be. Nothing in it is verified.
type shape struct {
	root   string
	layout Layout

	include, lib, bin, tools, libdevice, imports []string

	alias    string   // Another path that people rightly call its root.
	fronts   []string // Programs that stand for its nvcc, although they are not it.
	records  string   // The directory in which conda or pip names the packages that it installed.
	debian   bool
	major    int  // Where one root holds several majors, the one that is meant.
	mixMinor bool // Whether its parts may be of different minor releases.

	overwritten bool // Of wheels: another major's have replaced all but its libraries.
}

// layouts say, for a directory at or above a lead, which installations it stands for. inside is
// the lead's path below that directory. The first to answer has claimed the directory; one that
// none claims is tried as an installer's root. To add a layout, add a line here.
var layouts = []func(d *disk, dir, inside string) []shape{
	wheelShapes,
	hpcShapes,
	nixShapes,
	condaShapes,
	virtualEnvShapes,
	distributionShapes,
}

// targetDirs are the directories of an installer's files for the machine's processor.
func (d *disk) targetDirs() []string {
	switch d.machine.Arch() {
	case "arm64":
		return []string{"targets/sbsa-linux", "targets/aarch64-linux"}
	case "amd64":
		return []string{"targets/x86_64-linux"}
	}
	return []string{"targets/" + d.machine.Arch() + "-linux"}
}

// prefixShape is the arrangement that most layouts share: bin, include and lib under one root.
func (d *disk) prefixShape(root string, layout Layout) shape {
	s := shape{root: root, layout: layout}
	d.addPrefix(&s, root)
	return s
}

func (d *disk) addPrefix(s *shape, prefix string) {
	add := func(list *[]string, relative ...string) { *list = append(*list, d.below(prefix, relative...)...) }
	add(&s.bin, "bin")
	add(&s.tools, "nvvm/bin")
	add(&s.libdevice, "nvvm/libdevice")
	add(&s.include, "include")
	if d.Windows {
		add(&s.lib, "bin/x64", "bin/x86_64", "bin", "nvvm/bin/x64", "nvvm/bin")
		add(&s.imports, "lib/x64", "lib")
	} else {
		add(&s.lib, "lib64")
		d.addTargets(s, prefix)
		add(&s.lib, "lib", "nvvm/lib64", "nvvm/lib")
	}
	add(&s.include, "extras/CUPTI/include")
	add(&s.lib, "extras/CUPTI/lib64")
}

func (d *disk) addTargets(s *shape, prefix string) {
	for _, target := range d.targetDirs() {
		s.include = append(s.include, d.below(prefix, target+"/include")...)
		s.lib = append(s.lib, d.below(prefix, target+"/lib")...)
	}
}

// installerShapes is NVIDIA's own layout, which Arch, Gentoo, Spack, modules, Jetson and containers keep.
func installerShapes(d *disk, dir, inside string) []shape {
	first, _, _ := strings.Cut(inside, "/")
	switch {
	case dir == "/" || dir == "/usr":
		return nil
	case dir == "/usr/local" && inside != "" && !slices.Contains(landmarks, first):
		return nil // An empty /usr/local/cuda-11.8 is no part of a toolkit in /usr/local.
	case d.named(dir, "stubs", "compat") || d.named(d.Dir(dir), "targets"):
		return nil // These look like roots, but are parts of one.
	}
	s := d.prefixShape(dir, Installer)
	if len(s.bin)+len(s.include)+len(s.lib) == 0 {
		return nil
	}
	return []shape{s}
}

// libraryShape is a directory of libraries that belongs to no layout, such as an application's own.
func libraryShape(dir string) shape {
	return shape{root: dir, layout: Libraries, lib: []string{dir}}
}
