package discover

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// followNVCC finds the installation behind a program called nvcc. It follows links and
// wrapper scripts, and stops at the first file that is some installation's own compiler.
func (c *catalog) followNVCC(file string) finding {
	d := c.disk
	pending, seen := []string{file}, map[string]bool{}
	for len(pending) > 0 && len(seen) <= 2*host.MaxLinkDepth {
		hop := inRealDir(d, pending[0])
		pending = pending[1:]
		if seen[hop] {
			continue
		}
		seen[hop] = true
		if found := c.withCompiler(hop); len(found) > 0 {
			return finding{installations: found}
		}
		pending = append(c.nextHops(hop), pending...)
		if len(pending) == 0 {
			if found := c.byProfile(hop); len(found.installations) > 0 {
				return found
			}
		}
	}
	return finding{problem: problem{unusable, "belongs to no installation that can be used (it may be a shim, a launcher, or left by an uninstall)"}}
}

// inRealDir resolves the links in a file's directory, but not the file itself.
func inRealDir(d *disk.Disk, file string) string { return d.Join(d.Real(d.Dir(file)), d.Base(file)) }

// withCompiler returns the installations above a file that count it as their own nvcc.
func (c *catalog) withCompiler(file string) []*Installation {
	d := c.disk
	start := d.Dir(file)
	first := start
	// Start above a directory called bin. It is never a root, and testing it would mean listing all of /usr/bin.
	if d.Named(start, "bin") {
		first = d.Dir(start)
	}
	isFile := func(own string) bool { return d.Equal(own, file) || d.Equal(inRealDir(d, own), file) }
	var found []*Installation
	for _, entry := range c.climbToRoot(start, first, false).entries {
		if slices.ContainsFunc(entry.compilers, isFile) {
			found = append(found, entry.installation)
		}
	}
	return found
}

// nextHops returns the target of a link, or the compilers that a wrapper script may run.
func (c *catalog) nextHops(file string) []string {
	d := c.disk
	if target, err := d.Machine.Readlink(file); err == nil {
		if !d.IsAbs(target) {
			target = d.Dir(file) + d.Separator() + target
		}
		return []string{d.Tidy(target)}
	}
	if info, err := d.Binary(file); err == nil && cudafile.MayBeScript(info) {
		targets, _ := cudafile.WrapperTargets(d, file)
		return targets
	}
	return nil
}

// byProfile finds the toolkit of an nvcc that lies outside it, from the include directories in its nvcc.profile.
func (c *catalog) byProfile(nvcc string) finding {
	profile, _ := cudafile.Profile(c.disk, nvcc)
	for _, dir := range profile.Include {
		if found := c.identify(dir); len(found.installations) > 0 {
			return found
		}
	}
	return finding{}
}
