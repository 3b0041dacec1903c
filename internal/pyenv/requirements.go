package pyenv

import (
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
