package inspect

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// requirement is one Requires-Dist line of a Python package, such as `jax[cuda12]==0.5; extra == "gpu"`.
type requirement struct {
	name   string   // In lower case, with "-" for "_" and ".".
	extras []string // Of the required package.
	major  int      // The first number of its version, if that is pinned.
	marker string   // In lower case, with no spaces, and with single quotes.
}

type requirements []requirement

// maxMetadata is how much of a package's METADATA, RECORD or __init__.py is read.
const maxMetadata = 8 << 20

// parseRequirements reads a METADATA file. Its format is that of mail headers, but real ones have licence texts that net/textproto refuses.
func parseRequirements(content []byte) (list requirements) {
	for line := range strings.Lines(string(content)) {
		if line = strings.TrimRight(line, "\r\n"); line == "" {
			break
		}
		if key, value, _ := strings.Cut(line, ":"); strings.EqualFold(key, "Requires-Dist") {
			list = append(list, parseRequirement(value))
		}
	}
	return list
}

func parseRequirement(line string) (r requirement) {
	line = strings.NewReplacer(" ", "", "\t", "", `"`, "'", "_", "-").Replace(strings.ToLower(line))
	line, r.marker, _ = strings.Cut(line, ";")
	end := strings.IndexAny(line+"@", "[(<>=!~@")
	r.name = strings.ReplaceAll(line[:end], ".", "-")
	if list, ok := strings.CutPrefix(line[end:], "["); ok {
		list, _, _ = strings.Cut(list, "]")
		r.extras = strings.Split(list, ",")
	}
	if _, pinned, ok := strings.Cut(strings.ReplaceAll(line, "~=", "=="), "=="); ok {
		r.major, _ = strconv.Atoi(pinned[:strings.IndexAny(pinned+".", ".,)")])
	}
	return r
}

// extra returns the extra of the requiring package that the requirement belongs to, or "".
func (r requirement) extra() string {
	_, name, _ := strings.Cut(r.marker, "extra=='")
	name, _, _ = strings.Cut(name, "'")
	return name
}

// appliesTo reports false if the marker asks for the other system only.
func (r requirement) appliesTo(goos string) bool {
	linux, windows := strings.Contains(r.marker, "=='linux"), strings.Contains(r.marker, "=='win")
	return linux == windows || linux == (goos == "linux")
}

// bring returns a requirement that installs a library, and prefers one that is not in an extra.
func (list requirements) bring(library identity, goos string) (best requirement, ok bool) {
	for _, r := range list {
		if r.appliesTo(goos) && r.brings(library) && (!ok || r.extra() == "") {
			best, ok = r, true
		}
	}
	return best, ok
}

func (r requirement) brings(library identity) bool {
	if library.row == nil {
		return false
	}
	// cuDNN's soname has its own major.
	if library.row.Name == component.CuDNN && strings.Contains(r.name, "cudnn") &&
		r.major > 0 && len(library.Numbers) > 0 && r.major != library.Numbers[0] {
		return false
	}
	majors := library.majors()
	if len(majors) == 0 {
		majors = []int{11, 12, 13}
	}
	return slices.ContainsFunc(majors, func(major int) bool {
		return slices.Contains(component.WithNeeds(r.components(major)...), library.row.Name)
	})
}

// components returns what the requirement installs of one CUDA major.
func (r requirement) components(major int) (names []component.Name) {
	hasExtra := func(extras ...string) bool {
		return slices.ContainsFunc(r.extras, func(extra string) bool { return slices.Contains(extras, extra) })
	}
	number := strconv.Itoa(major)
	if r.name == "torch" || r.name == "torchvision" ||
		r.name == "tensorflow" && hasExtra("and-cuda") || r.name == "jax" && hasExtra("cuda", "cuda"+number) {
		// From their METADATA. Each requires nearly all of these, and the wheel cannot tell which build pip will take.
		return []component.Name{
			component.CUDART, component.NVRTC, component.CUPTI, component.CuFFT, component.CuRAND, component.CuSOLVER,
			component.CuDNN, component.NCCL, "cusparselt", "cufile", "nvshmem", "nvtx",
		}
	}
	for i := range component.Table {
		row := &component.Table[i]
		packages := row.Name.PackagesFrom(component.Pip, version.Version{Major: major, Minor: version.UnknownMinor})
		byName := slices.ContainsFunc(packages, func(name string) bool {
			return strings.TrimSuffix(strings.TrimSuffix(name, "="), "-libs") == strings.TrimSuffix(r.name, "-libs")
		})
		byExtra := r.name == "cuda-toolkit" && (r.major == 0 || r.major == major) && row.AddOn == nil && hasExtra("all", string(row.Name))
		if byName || byExtra {
			names = append(names, row.Name)
		}
	}
	return names
}

// installedRequirements returns the requirements of the distributions whose RECORD lists a package's directory.
func installedRequirements(dir string) (list requirements) {
	site, name := filepath.Split(dir)
	records, _ := fs.Glob(os.DirFS(site), "*.dist-info/RECORD")
	for _, record := range records {
		content := readStart(filepath.Join(site, record), maxMetadata)
		if bytes.HasPrefix(content, []byte(name+"/")) || bytes.Contains(content, []byte("\n"+name+"/")) || bytes.Contains(content, []byte("\n"+name+",")) {
			list = append(list, parseRequirements(readStart(filepath.Join(site, path.Dir(record), "METADATA"), maxMetadata))...)
		}
	}
	return list
}
