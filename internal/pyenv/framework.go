package pyenv

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/host"
)

// The names of the frameworks.
const (
	PyTorch    = "PyTorch"
	JAX        = "JAX"
	CuPy       = "CuPy"
	TensorFlow = "TensorFlow"
)

// Framework is a Python package that was built for one CUDA major.
type Framework struct {
	Name    string
	Version string          // The framework's own version, or "" if the files do not tell.
	CUDA    version.Version // JAX and CuPy tell only the major.
	Dir     string          // The package's directory.
	Site    string          // The directory that holds Dir.
	Prefix  string          // The Python environment.
}

// String gives "PyTorch 2.6.0+cu124".
func (f Framework) String() string { return strings.TrimSpace(f.Name + " " + f.Version) }

// Module returns the name under which Python imports the framework.
func (f Framework) Module() string {
	if f.Name == PyTorch {
		return "torch"
	}
	return strings.ToLower(f.Name)
}

// frameworkKinds is in order of precedence: --for-python chooses for the first one that is installed. PyTorch is first
// because its extensions are compiled with the user's nvcc.
var frameworkKinds = [...]struct {
	name, dir string
	file, key string // Where the package states its CUDA version.
	major     int    // The CUDA major, for JAX, which has one plugin package for each major.
}{
	{name: PyTorch, dir: "torch", file: "version.py", key: "cuda"},
	{name: JAX, dir: "jax_cuda14_plugin", major: 14},
	{name: JAX, dir: "jax_cuda13_plugin", major: 13},
	{name: JAX, dir: "jax_cuda12_plugin", major: 12},
	{name: JAX, dir: "jax_cuda11_plugin", major: 11},
	{name: CuPy, dir: "cupy", file: ".data/_wheel.json", key: `"cuda"`},
	{name: TensorFlow, dir: "tensorflow", file: "python/platform/build_info.py", key: "'cuda_version'"},
}

// Frameworks returns the active Python's frameworks that were built for CUDA, in order of precedence. Every command
// calls it, so it must be fast: it lists site-packages, which often has hundreds of entries, only after it has found a
// framework.
func Frameworks(m host.Machine) []Framework { return FrameworksOf(m, ActivePython(m)) }

// FrameworksOf is Frameworks for any Python.
func FrameworksOf(m host.Machine, python Python) []Framework {
	paths := host.Paths(m)
	python.Sites = slices.DeleteFunc(slices.Clone(python.Sites), func(site string) bool { return !host.Exists(m, site) })
	var found []Framework
	for _, kind := range frameworkKinds {
		// Python imports the first copy, even if that one is built for the CPU only.
		dir := python.Package(m, kind.dir)
		if dir == "" {
			continue
		}
		cuda := version.Version{Major: kind.major, Minor: version.UnknownMinor}
		if kind.file != "" {
			cuda = versionIn(m, dir, kind.file, kind.key)
		}
		if cuda.Known() {
			framework := Framework{Name: kind.name, CUDA: cuda, Dir: dir, Site: paths.Dir(dir), Prefix: python.Prefix}
			found = append(found, framework.withVersion(m))
		}
	}
	return found
}

// Package returns the directory that "import name" would take, or "".
func (p Python) Package(m host.Machine, name string) string {
	for _, site := range p.Sites {
		if dir := host.Paths(m).Join(site, name); host.Exists(m, dir) {
			return dir
		}
	}
	return ""
}

// withVersion returns f with Version set. It takes that from the name of the dist-info directory, such as
// cupy_cuda12x-13.3.0.dist-info.
func (f Framework) withVersion(m host.Machine) Framework {
	name := host.Paths(m).Base(f.Dir)
	records, _ := m.List(f.Site, func(entry string) bool {
		return strings.HasSuffix(entry, ".dist-info") && (strings.HasPrefix(entry, name+"-") || strings.HasPrefix(entry, name+"_cuda"))
	})
	if len(records) > 0 {
		_, f.Version, _ = strings.Cut(strings.TrimSuffix(records[0], ".dist-info"), "-")
	}
	return f
}

// versionIn reads the version in the first quoted text after a key, in Python or JSON: `cuda: Optional[str] = '12.4'`.
// A key without quotes must start its line.
func versionIn(m host.Machine, dir, file, key string) version.Version {
	lines, _ := m.Lines(host.Paths(m).Join(dir, file), 1, func(line string) bool {
		if hasQuotes := version.Trim(key) != key; hasQuotes {
			return strings.Contains(line, key)
		}
		rest, found := strings.CutPrefix(line, key)
		return found && strings.IndexAny(rest, " :=") == 0
	})
	if len(lines) == 0 {
		return version.Unknown()
	}
	_, rest, _ := strings.Cut(lines[0].Text, key)
	fields := strings.Split(strings.ReplaceAll(rest, `"`, "'"), "'")
	if len(fields) < 3 {
		return version.Unknown()
	}
	// CuPy writes "12.x", and TensorFlow on Windows "64_112".
	parsed, _ := version.Parse(strings.Replace(strings.TrimSuffix(fields[1], ".x"), "64_", "cu", 1))
	return parsed
}

// Targets returns the code that PyTorch was compiled for. For other frameworks, and where the header is missing, it returns none.
func (f Framework) Targets(m host.Machine) []compat.Code {
	if f.Name != PyTorch {
		return nil
	}
	var targets []compat.Code
	for _, dir := range []string{f.Dir, f.Prefix} { // conda keeps the headers in the prefix.
		lines, _ := m.Lines(host.Paths(m).Join(dir, "include/ATen/cuda/CUDAConfig.h"), 1, func(line string) bool {
			return strings.HasPrefix(line, "#define NVCC_FLAGS_EXTRA")
		})
		for _, line := range lines {
			for field := range strings.FieldsFuncSeq(line.Text, func(r rune) bool { return strings.ContainsRune(`;," `, r) }) {
				if code, ok := compat.ParseCode(strings.TrimPrefix(field, "code=")); ok {
					targets = append(targets, code)
				}
			}
			return targets
		}
	}
	return nil
}
