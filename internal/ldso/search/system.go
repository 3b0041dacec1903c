package search

import "strings"

// Triplet returns Debian's name for a GOARCH, such as "x86_64-linux-gnu": https://wiki.debian.org/Multiarch/Tuples
func Triplet(goarch string) string { return processor(goarch) + "-linux-gnu" }

func processor(goarch string) string {
	switch goarch {
	case "amd64":
		return "x86_64"
	case "arm64":
		return "aarch64"
	case "ppc64le":
		return "powerpc64le"
	}
	return goarch
}

// MultiarchDir returns the directory in which Debian and its relatives keep the libraries of a GOARCH.
func MultiarchDir(goarch string) string { return "/usr/lib/" + Triplet(goarch) }

// Distribution holds the values that a Linux distribution compiles into glibc's loader. "ld.so --help" prints them.
type Distribution struct {
	Dirs     []string // Searched last, after the cache.
	Lib      string   // The value of $LIB.
	Platform string   // The value of $PLATFORM.
}

// DistributionOf returns the values of Debian and its relatives if multiarch is set. Otherwise it returns glibc's
// defaults, /lib64 and /usr/lib64. Fedora uses the defaults. They also fit Arch, where both are links to /usr/lib.
func DistributionOf(goarch string, multiarch bool) Distribution {
	if !multiarch {
		return Distribution{Dirs: []string{"/lib64", "/usr/lib64"}, Lib: "lib64", Platform: processor(goarch)}
	}
	lib := "lib/" + Triplet(goarch)
	return Distribution{Dirs: []string{"/" + lib, "/usr/" + lib, "/lib", "/usr/lib"}, Lib: lib, Platform: processor(goarch)}
}

// SystemDirs returns the library directories of all distributions together, for a caller that does not know which
// one a machine runs. Those outside /usr are left out, because today they are links to these.
func SystemDirs(goarch string) []string {
	return []string{MultiarchDir(goarch), "/usr/lib64", "/usr/lib"}
}

// IsSystemDir reports whether a clean path is a library directory of some distribution, for any processor.
func IsSystemDir(dir string) bool {
	dir = strings.TrimPrefix(dir, "/usr")
	if dir == "/lib" || dir == "/lib64" {
		return true
	}
	triplet, isBelowLib := strings.CutPrefix(dir, "/lib/")
	return isBelowLib && strings.HasSuffix(triplet, "-linux-gnu") && !strings.Contains(triplet, "/")
}

// TunedDirs returns the directories below dir in which glibc may look first, for a build that suits the processor.
// Only the loader knows which of them suit this processor, so the result has all that exist.
func TunedDirs(dir string, exists func(dir string) bool) []string {
	const maxNesting = 4 // As in tls/haswell/avx512_1/x86_64.
	return tunedDirs(dir, exists, maxNesting)
}

func tunedDirs(dir string, exists func(dir string) bool, depth int) []string {
	if depth == 0 {
		return nil
	}
	var found []string
	for _, name := range [...]string{
		"glibc-hwcaps/x86-64-v4", "glibc-hwcaps/x86-64-v3", "glibc-hwcaps/x86-64-v2",
		// glibc before 2.37 also has these "legacy hwcaps", which may be nested in each other.
		"tls", "haswell", "xeon_phi", "avx512_1", "x86_64", "aarch64", "atomics",
	} {
		below := dir + "/" + name
		if exists(below) {
			found = append(found, tunedDirs(below, exists, depth-1)...)
			found = append(found, below)
		}
	}
	return found
}
