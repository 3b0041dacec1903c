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

// parseRecordFile returns the package that a file like "conda-meta/cuda-cudart-12.4.127-he02047a_2.json" describes.
// Such a file is the package's "record". A name may contain hyphens, but a version and a build string never do.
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

// groupByPackage sorts the files of a conda prefix into packages, by reading the records among those files. If two
// records list a file, the first gets it. If a record cannot be read, its package has only the record itself. rest are
// the files that no record lists.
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

// sortOutPackages puts the conda packages that the user has installed into the toolkit in has.theirs, and takes any
// that those have replaced out of has.tree.Parts. If the receipt is lost, it guesses that the packages of CUDA
// components are ours, and puts them in has.parts.
func (has *inventory) sortOutPackages() {
	t := has.tree
	if t.IsWholePrefix() {
		t.Parts, t.Extras = groupByPackage(t.Dir, t.Parts[0].Files)
	}
	ours := map[string]bool{}
	for _, part := range t.Parts {
		ours[part.Record()] = true
	}
	isCompiler := store.IsCompilerRelease(has.toolkit.Release)
	entries, _ := os.ReadDir(filepath.Join(t.Dir, store.CondaMeta))
	for _, entry := range entries {
		file := store.CondaMeta + "/" + entry.Name()
		part, isRecord := parseRecordFile(file)
		switch {
		case !isRecord || ours[file]:
		case !t.HasReceipt && (isCompiler || isComponentPackage(part.Name, has.catalog)):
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

// isComponentPackage reports whether we install a package for some component, and not just as a dependency like libgcc.
func isComponentPackage(name string, catalog store.Catalog) bool {
	hasPackage := func(c component.Name) bool { return slices.Contains(catalog.PartsOf(c), name) }
	return slices.ContainsFunc(component.Names(), hasPackage)
}
