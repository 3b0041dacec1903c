package project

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
	Version string          // Its own, or "" if the files do not tell.
	CUDA    version.Version // JAX and CuPy tell only the major.
	Dir     string          // The package's directory.
	Site    string          // The directory that holds Dir.
	Prefix  string          // The Python environment.
}

// String gives "PyTorch 2.6.0+cu124".
func (f Framework) String() string { return strings.TrimSpace(f.Name + " " + f.Version) }

// frameworkKinds is in order of precedence. PyTorch is first because its extensions are compiled with the user's nvcc.
var frameworkKinds = [...]struct {
	name, stem string // The names of the package's directory and of its record start with stem.
	read       func(m host.Machine, dir string) version.Version
}{
	{PyTorch, "torch", func(m host.Machine, dir string) version.Version { return versionIn(m, dir, "version.py", "cuda") }},
	{JAX, "jax_cuda", func(m host.Machine, dir string) version.Version {
		major, _ := version.Parse(strings.TrimSuffix(strings.TrimPrefix(host.Paths(m).Base(dir), "jax_cuda"), "_plugin"))
		return major
	}},
	{CuPy, "cupy", func(m host.Machine, dir string) version.Version {
		return versionIn(m, dir, ".data/_wheel.json", `"cuda"`)
	}},
	{TensorFlow, "tensorflow", func(m host.Machine, dir string) version.Version {
		return versionIn(m, dir, "python/platform/build_info.py", "'cuda_version'")
	}},
}

// Frameworks returns the active Python's frameworks that were built for CUDA, in order of precedence.
// It reads files, and runs nothing.
func Frameworks(m host.Machine) []Framework {
	python, paths := Python(m), host.Paths(m)
	listings := make([][]string, len(python.Sites))
	for i, site := range python.Sites {
		listings[i], _ = m.List(site, isFrameworkEntry)
	}
	var found []Framework
	for _, kind := range frameworkKinds {
		for i, names := range listings {
			at := slices.IndexFunc(names, func(name string) bool { return isPackage(name, kind.stem) })
			if at < 0 {
				continue
			}
			dir := paths.Join(python.Sites[i], names[at])
			if cuda := kind.read(m, dir); cuda.Known() {
				found = append(found, Framework{kind.name, recordedVersion(names, kind.stem), cuda, dir, python.Sites[i], python.Prefix})
			}
			break // Python imports the first copy, even if that one is built for the CPU only.
		}
	}
	return found
}

func isPackage(name, stem string) bool {
	return name == stem || stem == "jax_cuda" && strings.HasPrefix(name, stem) && strings.HasSuffix(name, "_plugin")
}

// recordVersion reads the name of a framework's record, such as cupy_cuda12x-13.3.0.dist-info.
func recordVersion(name, stem string) (text string, ok bool) {
	name, isRecord := strings.CutSuffix(name, ".dist-info")
	distribution, text, _ := strings.Cut(name, "-")
	return text, isRecord && (isPackage(distribution, stem) || strings.HasPrefix(distribution, stem+"_cuda"))
}

func isFrameworkEntry(name string) bool {
	for _, kind := range frameworkKinds {
		if _, isRecord := recordVersion(name, kind.stem); isRecord || isPackage(name, kind.stem) {
			return true
		}
	}
	return false
}

func recordedVersion(names []string, stem string) string {
	for _, name := range names {
		if text, ok := recordVersion(name, stem); ok {
			return text
		}
	}
	return ""
}

// versionIn reads the version in the first quoted text after a key, in Python or JSON: `cuda: Optional[str] = '12.4'`.
// A key without quotes must start its line.
func versionIn(m host.Machine, dir, file, key string) version.Version {
	lines, _ := m.Lines(host.Paths(m).Join(dir, file), 1, func(line string) bool {
		if version.Trim(key) != key {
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
