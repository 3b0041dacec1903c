package discover

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/nvccfile"
	"github.com/cudaenv/cudaenv/internal/host"
)

// maxScriptLines bounds the lines of a wrapper or a profile that are used.
const maxScriptLines = 256

// followNVCC finds the installation behind a program called nvcc. Each link and wrapper on the
// way is a chance: the first that is some installation's own compiler decides.
func (c *catalog) followNVCC(file string) finding {
	pending, seen := []string{file}, map[string]bool{}
	for len(pending) > 0 && len(seen) <= 2*host.MaxLinkDepth {
		hop := c.Join(c.real(c.Dir(pending[0])), c.Base(pending[0]))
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
	return finding{problem: "is no installation's compiler (a shim, a launcher, or what an uninstall left)"}
}

func (c *catalog) withCompiler(file string) []*Installation {
	var found []*Installation
	for _, entry := range c.climb(c.Dir(file)).entries {
		if slices.ContainsFunc(entry.compilers, func(own string) bool {
			return c.Equal(own, file) || c.Equal(c.Join(c.real(c.Dir(own)), c.Base(own)), file)
		}) {
			found = append(found, entry.installation)
		}
	}
	return found
}

func (c *catalog) nextHops(file string) []string {
	if target, err := c.machine.Readlink(file); err == nil {
		if !c.IsAbs(target) {
			target = c.Dir(file) + c.Separator() + target
		}
		return []string{c.tidy(target)}
	}
	if info, err := c.binary(file); err == nil && mayBeScript(info) {
		targets, _ := c.wrapperTargets(file)
		return targets
	}
	return nil
}

// byProfile serves a copy of nvcc whose profile points at its toolkit.
func (c *catalog) byProfile(nvcc string) finding {
	profile, _ := c.profileOf(nvcc)
	for _, dir := range profile.Include {
		if found := c.identify(dir); len(found.installations) > 0 {
			return found
		}
	}
	return finding{}
}

// profileOf reads the nvcc.profile beside a compiler. Its directories are absolute and clean.
func (d *disk) profileOf(nvcc string) (nvccfile.Profile, bool) {
	here := d.Dir(nvcc)
	lines, _ := d.machine.Lines(d.Join(here, "nvcc.profile"), maxScriptLines, nvccfile.IsProfileLine)
	if len(lines) == 0 {
		return nvccfile.Profile{}, false
	}
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = line.Text
	}
	target := ""
	for _, dir := range d.targetDirs() {
		if d.isDir(d.Join(d.Dir(here), dir)) {
			target = dir
		}
	}
	profile := nvccfile.ParseProfile(texts, here, target, d.Windows)
	for _, list := range []*[]string{&profile.Include, &profile.Library, &profile.Tools, &profile.Libdevice} {
		*list = slices.DeleteFunc(d.absoluteEntries(*list), func(dir string) bool { return !d.isDir(dir) })
	}
	return profile, true
}
