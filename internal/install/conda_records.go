package install

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/store"
)

// parseRecordFile is the inverse of store.Part.Record. A version and a build string never contain a hyphen.
func parseRecordFile(file string) (store.Part, bool) {
	base, inMeta := strings.CutPrefix(file, store.CondaMeta+"/")
	base, isJSON := strings.CutSuffix(base, ".json")
	fields := strings.Split(base, "-")
	last := len(fields) - 1
	if !inMeta || !isJSON || last < 2 {
		return store.Part{}, false
	}
	return store.Part{Name: strings.Join(fields[:last-1], "-"), Version: fields[last-1], Build: fields[last]}, true
}

func readRecord(prefix string, part store.Part) (record condaPackage, err error) {
	data, err := os.ReadFile(filepath.Join(prefix, part.Record()))
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	return record, err
}

// groupByPackage gives each of a prefix's files to the first package whose record lists it, and returns the rest too.
// A package whose record cannot be read gets only that record.
func groupByPackage(prefix string, files []string) (parts []tree.Part, rest []string) {
	free := map[string]bool{}
	for _, file := range files {
		free[file] = true
	}
	for _, file := range files {
		part, isRecord := parseRecordFile(file)
		if !isRecord {
			continue
		}
		record, _ := readRecord(prefix, part)
		part.Size, part.SHA256 = record.Size, record.SHA256
		var own []string
		for _, name := range append(record.Files, file) {
			if name = filepath.ToSlash(name); free[name] {
				own = append(own, name)
				free[name] = false
			}
		}
		parts = append(parts, tree.Part{Part: part, Files: own})
	}
	return parts, slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !free[file] })
}

// sortOutPackages tells our packages from those that the user has installed into the toolkit with conda.
func (has *inventory) sortOutPackages() {
	t := has.tree
	if t.IsWholePrefix() {
		t.Parts, t.Extras = groupByPackage(t.Dir, t.Parts[0].Files)
	}
	ours := map[string]bool{}
	for _, part := range t.Parts {
		ours[part.Record()] = true
	}
	entries, _ := os.ReadDir(filepath.Join(t.Dir, store.CondaMeta))
	for _, entry := range entries {
		file := store.CondaMeta + "/" + entry.Name()
		part, isRecord := parseRecordFile(file)
		switch {
		case !isRecord || ours[file]:
		case !t.HasReceipt && (store.IsCompilerRelease(has.toolkit.Release) || isComponentPackage(part.Name, has.catalog)):
			has.parts = append(has.parts, part)
		default:
			has.theirs = append(has.theirs, part)
		}
	}
	// If the user has installed another version of one of our packages, its files are no longer ours.
	t.Parts = slices.DeleteFunc(t.Parts, func(part tree.Part) bool {
		_, isReplaced := findPart(has.theirs, part.Name)
		return isReplaced
	})
}

func isComponentPackage(name string, catalog store.Catalog) bool {
	return slices.ContainsFunc(component.Names(), func(c component.Name) bool { return slices.Contains(catalog.PartsOf(c), name) })
}
