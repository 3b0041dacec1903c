package discover

import (
	"strings"

	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// A flaw is something wrong with a path that a person typed, which the search can work around but other tools may not.
// Its text follows the value in a warning.
type flaw string

const (
	flawQuoted   flaw = "has quotes, spaces or a carriage return around it"
	flawRelative flaw = "is a relative path"
	flawList     flaw = "is a list"
	flawInside   flaw = "is not a toolkit's root"
)

// interpret follows a path as people type it, and returns the flaws that it had to work around.
// It tries the value unchanged first, because quotes and separators can be part of a name.
func (c *catalog) interpret(value string) (finding, []flaw) {
	found, flaws, exists := c.interpretPath(value)
	if exists {
		return found, flaws
	}
	var quoting []flaw
	if cleaned := disk.Unquote(value); cleaned != value {
		value, quoting = cleaned, []flaw{flawQuoted}
		found, flaws, exists = c.interpretPath(value)
		if exists {
			return found, append(quoting, flaws...)
		}
	}
	entries := strings.FieldsFunc(value, func(r rune) bool { return r == ';' || r == ':' && !c.disk.Windows })
	if len(entries) == 0 || entries[0] == value {
		return found, nil
	}
	return c.interpretList(entries), append(quoting, flawList)
}

func (c *catalog) interpretList(entries []string) finding {
	list := finding{problem: problem{failed, "no entry of this list leads to a toolkit"}, isRoot: true}
	for _, entry := range entries[:min(len(entries), pathsearch.MaxEntries)] {
		found, _, _ := c.interpretPath(disk.Unquote(entry))
		if len(found.installations) > 0 {
			list.installations = append(list.installations, found.installations...)
			list.isRoot = list.isRoot && found.isRoot
		}
	}
	list.installations = disk.Unique(list.installations)
	return list
}

// maxPathLength is Windows's limit, which is above Linux's.
const maxPathLength = 32 << 10

// interpretPath expands a "~", and makes a relative path absolute.
func (c *catalog) interpretPath(path string) (found finding, flaws []flaw, exists bool) {
	d := c.disk
	refuse := func(text string) (finding, []flaw, bool) {
		return finding{problem: problem{unusable, text}}, nil, false
	}
	isSeparator := func(b byte) bool { return b == '/' || d.Windows && b == '\\' }
	if path == "" || len(path) > maxPathLength {
		return refuse("is not a path")
	}
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || isSeparator(rest[0])) {
		home, err := d.Machine.Home()
		if err != nil {
			return refuse("starts with ~, but there is no home directory")
		}
		path = home + rest
	}
	if !d.IsAbs(path) {
		dir, err := d.Machine.Getwd()
		if err != nil {
			return refuse("is relative, but there is no working directory")
		}
		if isSeparator(path[0]) { // On Windows, \cuda starts at the top of the working directory's drive.
			dir, _ = d.CutVolume(dir)
		}
		path = strings.TrimSuffix(dir, d.Separator()) + d.Separator() + path
		flaws = []flaw{flawRelative}
	}
	path = d.Tidy(path)
	return c.identify(path), flaws, d.Exists(path)
}
