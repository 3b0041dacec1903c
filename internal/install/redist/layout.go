package redist

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
)

// PkgConfigDir is where Place puts the .pc files.
const PkgConfigDir = "lib/pkgconfig"

// Place returns where a file of the archive belongs in a toolkit of a CUDA major, or "" if it does not.
// name is relative to the archive's top directory.
func (a Archive) Place(name string, major int) string {
	top, rest, inDir := strings.Cut(name, "/")
	switch {
	case name == "LICENSE": // Every archive has a LICENSE, so each gets a directory of its own.
		return path.Join("licenses", a.Name, name)
	case top == "visual_studio_integration": // CMake's Visual Studio generators look in extras/visual_studio_integration.
		return path.Join("extras", name)
	case a.Name == "nsight_systems" && top == "bin" && CompareReleases(a.Version, "2025.5.2") < 0:
		// These scripts work only in the layout of NVIDIA's installer. The programs are in nsight-systems/VERSION/bin.
		return ""
	case a.Name == "nsight_compute", a.Name == "nsight_systems": // Older archives already have nsight-systems/ at their top.
		dir := strings.ReplaceAll(a.Name, "_", "-")
		return path.Join(dir, strings.TrimPrefix(name, dir+"/"))
	case !a.merges():
		return path.Join("extras", a.Name, name)
	case !inDir && (top == "lib" || top == "lib64"):
		// The archive's own link between lib and lib64. Leave it out: the function Links adds ours.
		return ""
	case !inDir: // Loose files, such as README, would clash between archives.
		return path.Join("share", a.Name, name)
	case top == "targets": // Move targets/T/include/x to include/x, because Links makes targets/T/include a link to include.
		if _, below, ok := strings.Cut(rest, "/"); ok && strings.Contains(below, "/") {
			return a.Place(below, major)
		}
		return ""
	case top == "pkg-config", top == "pkgconfig":
		return path.Join(PkgConfigDir, rest)
	case top == "lib", top == "lib64":
		return a.placeLibrary(rest, major)
	}
	return name
}

// merges reports whether the archive's bin, include and lib are merged into those of the toolkit. Other archives, such
// as the driver's, go below extras/, because their libraries must not be in the toolkit's lib.
func (a Archive) merges() bool {
	return a.Product != CUDA || a.Name == "cccl" || strings.HasPrefix(a.Name, "cuda_") || strings.HasPrefix(a.Name, "lib")
}

func (a Archive) placeLibrary(name string, major int) string {
	// cuTENSOR up to 2.2 has one directory for each CUDA version, as in lib/11, lib/11.0 and lib/12. Move the files for
	// this toolkit's major up into lib, and leave the others out.
	if dir, rest, inDir := strings.Cut(name, "/"); inDir {
		_, isVersion := version.Numbers(dir)
		if dir == strconv.Itoa(major) {
			name = rest
		} else if isVersion {
			return ""
		}
	}
	switch flat := !strings.Contains(name, "/"); {
	case flat && strings.HasSuffix(name, ".dll"):
		return path.Join("bin", name)
	case flat && strings.HasSuffix(name, ".lib") && strings.Contains(a.Path, "windows-x86_64"):
		return path.Join("lib/x64", name)
	case flat && strings.HasSuffix(name, ".lib") && strings.Contains(a.Path, "windows-arm64"):
		return path.Join("lib/arm64", name)
	}
	return path.Join("lib", name)
}

// Link is a symbolic link in a toolkit.
type Link struct{ Name, Target string }

// Links returns the links that a toolkit from NVIDIA's installer has, but the archives do not. nvcc looks for libraries
// in lib64, and Meson accepts a toolkit only if it has a directory such as targets/x86_64-linux.
func Links(platform string) []Link {
	processor, isLinux := strings.CutPrefix(platform, "linux-")
	if !isLinux {
		return nil
	}
	target := "targets/" + processor + "-linux"
	return []Link{{"lib64", "lib"}, {target + "/include", "../../include"}, {target + "/lib", "../../lib"}}
}

// RelocatePkgConfig makes a .pc file in PkgConfigDir name the toolkit that holds it, wherever that is.
// NVIDIA's files name /usr/local/cuda-X.Y, and a targets directory that the archives do not have.
func RelocatePkgConfig(text string) string {
	text = regexp.MustCompile(`(?m)^(cudaroot|prefix) *=.*$`).ReplaceAllString(text, "$1=$${pcfiledir}/../..")
	return regexp.MustCompile(`/targets/[\w-]+`).ReplaceAllString(text, "")
}
