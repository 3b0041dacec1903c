package pyenv

import (
	"cmp"

	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// Sites returns where the Pythons of some prefixes may keep their packages. An empty prefix is skipped.
func Sites(d *disk.Disk, prefixes ...string) []string {
	var sites []string
	for _, prefix := range disk.Unique(prefixes) {
		switch {
		case prefix == "":
		case d.Windows:
			sites = append(sites, d.Below(prefix, "lib/site-packages")...)
		default:
			for _, lib := range d.Below(prefix, "lib", "lib64") {
				for _, python := range d.Children(lib, disk.HasPrefix("python3", "pypy3")) {
					sites = append(sites, d.Join(python, "site-packages"), d.Join(python, "dist-packages"))
				}
			}
		}
	}
	return sites
}

// Prefix is the inverse of Sites. It returns "" for a directory that belongs to no Python, such as a pip --target.
func Prefix(d *disk.Disk, site string) string {
	lib := d.Dir(site)
	if !d.Windows {
		lib = d.Dir(lib)
	}
	if !d.Named(site, "site-packages", "dist-packages") || !d.Named(lib, "lib", "lib64") {
		return ""
	}
	return d.Dir(lib)
}

// Group is one kind of package directory, under the name that the search reports as its source.
type Group struct {
	Source string
	Sites  func(*disk.Disk) []string
}

// OtherSites are the package directories outside the active environments, in the order of the search.
var OtherSites = []Group{
	{"user site-packages", UserSites},
	{"system site-packages", systemSites},
	{"PYTHONPATH", PathSites},
	{"pyenv", func(d *disk.Disk) []string { return Sites(d, pyenvPrefix(d)) }},
}

// PathSites returns the absolute entries of PYTHONPATH.
func PathSites(d *disk.Disk) []string { return disk.Unique(d.VariableDirs("PYTHONPATH")) }

// userBase returns the prefix of "pip install --user", or "".
func userBase(d *disk.Disk) string {
	usual := d.Home(".local")
	if d.Windows {
		usual = d.VariableDir("APPDATA", "Python")
	}
	return cmp.Or(d.VariableDir("PYTHONUSERBASE", ""), usual)
}

// UserSites returns the directories of "pip install --user", for every version of Python.
func UserSites(d *disk.Disk) []string {
	if !d.Windows {
		return Sites(d, userBase(d))
	}
	sites := d.Glob(userBase(d), "python3*/site-packages")
	local := d.VariableDir("LOCALAPPDATA", "")
	// The Microsoft Store's Pythons, and those that python.org's installer puts in place for one user.
	sites = append(sites, d.Glob(local, "Packages/pythonsoftwarefoundation.python.3*/LocalCache/local-packages/python3*/site-packages")...)
	return append(sites, Sites(d, d.Glob(local, "Programs/Python/python3*")...)...)
}

func systemSites(d *disk.Disk) []string {
	usual := []string{"/usr/local", "/usr"}
	if d.Windows {
		usual = append(d.Glob(d.ProgramFiles(), "python3*"), d.Glob(`C:\`, "python3*")...)
	}
	return Sites(d, append([]string{pathPrefix(d)}, usual...)...)
}
