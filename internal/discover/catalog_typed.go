package discover

import (
	"strings"

	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// repairList is the repair of a value that is a list, as PATH is.
const repairList = "is a list"

// Interpret follows a path as people type it, and says what it had to repair.
// It tries the value unchanged first, because quotes and separators can be part of a name.
func (c *catalog) Interpret(value string) (found finding, repairs []string) {
	found, repairs, exists := c.interpretPath(value)
	if exists {
		return found, repairs
	}
	var typos []string
	if cleaned := disk.Unquote(value); cleaned != value {
		value, typos = cleaned, []string{"has quotes, spaces or a carriage return around it"}
		if found, repairs, exists = c.interpretPath(value); exists {
			return found, append(typos, repairs...)
		}
	}
	entries := strings.FieldsFunc(value, func(r rune) bool { return r == ';' || r == ':' && !c.disk.Windows })
	if len(entries) == 0 || entries[0] == value {
		return found, nil
	}
	list := finding{Problem: "no entry of this list leads to a toolkit", Exact: true}
	for _, entry := range entries[:min(len(entries), pathsearch.MaxEntries)] {
		if found, _, _ := c.interpretPath(disk.Unquote(entry)); len(found.Installations) > 0 {
			list.Installations = append(list.Installations, found.Installations...)
			list.Exact = list.Exact && found.Exact
		}
	}
	list.Installations = disk.Unique(list.Installations)
	return list, append(typos, repairList)
}

// maxPathLength is Windows's limit, which is above Linux's.
const maxPathLength = 32 << 10

func (c *catalog) interpretPath(path string) (found finding, repairs []string, exists bool) {
	d := c.disk
	if path == "" || len(path) > maxPathLength {
		return finding{Problem: "is not a path"}, nil, false
	}
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || rest[0] == '/' || d.Windows && rest[0] == '\\') {
		home, err := d.Machine.Home()
		if err != nil {
			return finding{Problem: "starts with ~, but there is no home directory"}, nil, false
		}
		path = home + rest
	}
	if !d.IsAbs(path) {
		dir, err := d.Machine.Getwd()
		if err != nil {
			return finding{Problem: "is relative, but there is no working directory"}, nil, false
		}
		if volume, _ := d.CutVolume(dir); strings.ContainsRune(`/\`, rune(path[0])) && d.Windows {
			dir = volume
		}
		path, repairs = strings.TrimSuffix(dir, d.Separator())+d.Separator()+path, []string{"is a relative path"}
	}
	path = d.Tidy(path)
	return c.Identify(path), repairs, d.Exists(path)
}
