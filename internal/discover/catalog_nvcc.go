package discover

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/host"
)

// FollowNVCC finds the installation behind a program called nvcc. It follows links and
// wrappers, and stops at the first file that is some installation's own compiler.
func (c *catalog) FollowNVCC(file string) finding {
	d := c.disk
	pending, seen := []string{file}, map[string]bool{}
	for len(pending) > 0 && len(seen) <= 2*host.MaxLinkDepth {
		hop := d.Join(d.Real(d.Dir(pending[0])), d.Base(pending[0]))
		pending = pending[1:]
		if seen[hop] {
			continue
		}
		seen[hop] = true
		if found := c.withCompiler(hop); len(found) > 0 {
			return finding{Installations: found}
		}
		pending = append(c.nextHops(hop), pending...)
		if len(pending) == 0 {
			if found := c.byProfile(hop); len(found.Installations) > 0 {
				return found
			}
		}
	}
	return finding{Problem: "belongs to no installation that can be used (it may be a shim, a launcher, or left by an uninstall)"}
}

func (c *catalog) withCompiler(file string) []*Installation {
	d := c.disk
	start := d.Dir(file)
	first := start
	if d.Named(start, "bin") { // That is never the root, and listing it would cost a call.
		first = d.Dir(start)
	}
	var found []*Installation
	for _, entry := range c.climbToRoot(start, first, false).entries {
		if slices.ContainsFunc(entry.compilers, func(own string) bool {
			return d.Equal(own, file) || d.Equal(d.Join(d.Real(d.Dir(own)), d.Base(own)), file)
		}) {
			found = append(found, entry.installation)
		}
	}
	return found
}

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

// byProfile is for a copy of nvcc whose profile points at its toolkit.
func (c *catalog) byProfile(nvcc string) finding {
	profile, _ := cudafile.Profile(c.disk, nvcc)
	for _, dir := range profile.Include {
		if found := c.Identify(dir); len(found.Installations) > 0 {
			return found
		}
	}
	return finding{}
}
