package advice

import "strconv"

// GCC returns the advice to install gcc with its C++ compiler, and the name of that program. A major of 0 asks for
// the default version. It reports false if the installer has no such package.
//
// The names are those of each manager's own repository: g++-13 in Debian and Ubuntu, gcc13-c++ in Fedora and
// openSUSE, gcc13 in nixpkgs, and gxx on conda-forge. A release of a distribution has only some of the majors.
func (i Installer) GCC(major int) (advice Advice, program string, ok bool) {
	numbered := func(before string) string {
		if major == 0 {
			return ""
		}
		return before + strconv.Itoa(major)
	}
	switch {
	case i.Manager == Apt:
		return i.Install("g++" + numbered("-")), "g++" + numbered("-"), true
	case i.Manager == DNF, i.Manager == Zypper:
		return i.Install("gcc" + numbered("") + "-c++"), "g++" + numbered("-"), true
	case i.Manager == Pacman && major == 0: // Arch's repositories drop an older gcc within months.
		return i.Install("gcc"), "g++", true
	case i.Manager == Nix:
		return i.Install("gcc" + numbered("")), "g++", true
	case i.Manager.IsConda():
		return i.Install("gxx" + numbered("=")), "g++", true
	}
	return Advice{}, "", false
}
