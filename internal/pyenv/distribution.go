package pyenv

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Distribution is one installed pip package, such as nvidia-cublas-cu12. Its directory NAME-VERSION.dist-info
// describes it. The functions in this file read the real machine, and not a snapshot.
type Distribution struct {
	Name    string // Normalized like Requirement's: in lower case, with "-" for "_" and ".".
	Version string
	dir     string
}

// Distributions returns the distributions that are installed in a site-packages directory.
func Distributions(site string) []Distribution {
	names, _ := fs.Glob(os.DirFS(site), "*-*.dist-info") // Glob fails only for a malformed pattern.
	var list []Distribution
	for _, record := range names {
		name, version, _ := strings.Cut(strings.TrimSuffix(record, ".dist-info"), "-")
		name = strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(name))
		list = append(list, Distribution{Name: name, Version: version, dir: filepath.Join(site, record)})
	}
	return list
}

// DistributionsOf returns the distributions that have files in a package's top directory, as [PackageOf] returns it.
func DistributionsOf(dir string) []Distribution {
	site, name := filepath.Split(dir)
	return slices.DeleteFunc(Distributions(site), func(d Distribution) bool {
		files := append([]byte("\n"), d.read("RECORD")...)
		return !bytes.Contains(files, []byte("\n"+name+"/")) && !bytes.Contains(files, []byte("\n"+name+","))
	})
}

// InstalledVersion returns the version of a distribution such as "nvidia-nccl-cu12" in a site-packages directory, or "".
func InstalledVersion(site, name string) string {
	for _, d := range Distributions(site) {
		if d.Name == name {
			return d.Version
		}
	}
	return ""
}

// DistributionOf returns the name of the one distribution that installed a file. It returns "" if none did,
// or if several did and so one has overwritten another.
func DistributionOf(file string) string {
	dir, _ := PackageOf(file)
	if dir == "" {
		return ""
	}
	owners := slices.DeleteFunc(DistributionsOf(dir), func(d Distribution) bool { return !d.Lists(filepath.Base(file)) })
	if len(owners) != 1 {
		return ""
	}
	return owners[0].Name
}

// Requirements returns the distribution's Requires-Dist lines.
func (d Distribution) Requirements() []Requirement { return ParseRequirements(d.read("METADATA")) }

// Lists reports whether the distribution's RECORD has a file with this base name. The file itself may have been
// deleted.
func (d Distribution) Lists(name string) bool {
	return bytes.Contains(d.read("RECORD"), []byte("/"+name+","))
}

// read returns up to MaxMetadata bytes of a file in the dist-info directory, or nil if it cannot be read.
func (d Distribution) read(name string) []byte {
	path := filepath.Join(d.dir, name)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // Opening a FIFO would hang.
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, MaxMetadata))
	return content
}
