package pyenv

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// Requirement is one Requires-Dist line of a Python package, such as `jax[cuda12]==0.5; extra == "gpu"`.
// The syntax is that of PEP 508.
type Requirement struct {
	Name   string   // In lower case, with "-" for "_" and ".".
	Extras []string // Those in brackets after the name.
	Major  int      // The first number of the version, if "==" or "~=" gives one.
	marker string   // What follows the ";": in lower case, with no spaces, and with single quotes.
}

// MaxMetadata is how much of a package's METADATA or RECORD is read.
const MaxMetadata = 8 << 20

// ParseRequirements reads a METADATA file. Its format is that of mail headers, but real files have
// licence texts that net/textproto refuses.
func ParseRequirements(metadata []byte) []Requirement {
	var list []Requirement
	for line := range strings.Lines(string(metadata)) {
		line = strings.TrimRight(line, "\r\n")
		if line == "" { // The package's description follows.
			break
		}
		if key, value, _ := strings.Cut(line, ":"); strings.EqualFold(key, "Requires-Dist") {
			list = append(list, parseRequirement(value))
		}
	}
	return list
}

func parseRequirement(line string) Requirement {
	var r Requirement
	line = strings.NewReplacer(" ", "", "\t", "", `"`, "'", "_", "-").Replace(strings.ToLower(line))
	line, r.marker, _ = strings.Cut(line, ";")
	nameEnd := strings.IndexAny(line+"@", "[(<>=!~@")
	r.Name = strings.ReplaceAll(line[:nameEnd], ".", "-")
	if extras, ok := strings.CutPrefix(line[nameEnd:], "["); ok {
		extras, _, _ = strings.Cut(extras, "]")
		r.Extras = strings.Split(extras, ",")
	}
	if _, pinned, ok := strings.Cut(strings.ReplaceAll(line, "~=", "=="), "=="); ok {
		majorEnd := strings.IndexAny(pinned+".", ".,)")
		r.Major, _ = strconv.Atoi(pinned[:majorEnd])
	}
	return r
}

// OnlyWithExtra returns "gpu" for a requirement with the marker `extra == "gpu"`, and "" for one that always applies.
func (r Requirement) OnlyWithExtra() string {
	_, name, _ := strings.Cut(r.marker, "extra=='")
	name, _, _ = strings.Cut(name, "'")
	return name
}

// AppliesTo reports false if the marker limits the requirement to Linux and goos is another system, or the reverse for Windows.
func (r Requirement) AppliesTo(goos string) bool {
	linux := strings.Contains(r.marker, "=='linux")
	windows := strings.Contains(r.marker, "=='win")
	return linux == windows || linux == (goos == "linux")
}

// InstalledRequirements returns the requirements of the distributions whose RECORD lists a package's
// top directory, as [PackageOf] returns it. It reads the real machine.
func InstalledRequirements(dir string) []Requirement {
	site, name := filepath.Split(dir)
	records, _ := fs.Glob(os.DirFS(site), "*.dist-info/RECORD")
	var list []Requirement
	for _, record := range records {
		files := append([]byte("\n"), readMetadata(filepath.Join(site, record))...)
		if bytes.Contains(files, []byte("\n"+name+"/")) || bytes.Contains(files, []byte("\n"+name+",")) {
			metadata := readMetadata(filepath.Join(site, path.Dir(record), "METADATA"))
			list = append(list, ParseRequirements(metadata)...)
		}
	}
	return list
}

// readMetadata returns the start of a regular file, or nothing if it cannot be read.
func readMetadata(name string) []byte {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() { // Opening a FIFO would hang.
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, MaxMetadata))
	return content
}
