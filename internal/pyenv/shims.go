package pyenv

import (
	"strings"

	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// isShim reports whether a program is one of the scripts that the pyenv tool puts on PATH.
func isShim(d *disk.Disk, program string) bool { return d.Named(d.Dir(program), "shims") }

// pyenvPrefix returns the prefix of the Python that pyenv would run, if the first Python on PATH is one of its shims.
// Otherwise it returns "".
func pyenvPrefix(d *disk.Disk) string {
	shim := firstOnPath(d)
	if shim == "" || !isShim(d, shim) {
		return ""
	}
	root := d.Dir(d.Dir(shim))
	name := pyenvVersion(d, root)
	if name == "" || name == "system" || strings.Contains(name, "..") || strings.ContainsAny(name, `*\`) {
		return ""
	}
	versions := d.Join(root, "versions")
	if prefix := d.Join(versions, name); d.IsDir(prefix) {
		return d.Real(prefix) // pyenv-virtualenv links an environment's name to versions/X/envs/NAME.
	}
	for _, prefix := range d.Glob(versions, name+".*") { // The name "3.12" means the newest 3.12.x, which Glob returns first.
		return prefix
	}
	return ""
}

// pyenvVersion follows pyenv's README: PYENV_VERSION, then the nearest .python-version, then the global file.
func pyenvVersion(d *disk.Disk, root string) string {
	if name, _, _ := strings.Cut(disk.Unquote(d.Machine.Getenv("PYENV_VERSION")), ":"); name != "" {
		return name
	}
	var files []string
	if dir, err := d.Machine.Getwd(); err == nil && d.IsAbs(dir) {
		for previous := ""; dir != previous; previous, dir = dir, d.Dir(dir) {
			files = append(files, d.Join(dir, ".python-version"))
		}
	}
	for _, file := range append(files, d.Join(root, "version")) {
		if lines, _ := d.Machine.Lines(file, 1, func(line string) bool { return line[0] != '#' }); len(lines) > 0 {
			return strings.Fields(lines[0].Text)[0]
		}
	}
	return ""
}
