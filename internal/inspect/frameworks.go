package inspect

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/object"
)

// A frameworkKind is a Python framework whose libraries other packages link. Such a package
// must import the framework before its own modules, so they need no path to the framework's libraries.
type frameworkKind struct {
	name      string   // The name of its package and of its directory in site-packages.
	libraries []string // The names of its libraries start with these, after "lib" on Linux.
	// global and local are glob patterns, relative to the package's directory, for the files that "import" loads. The
	// files of global are loaded first, with RTLD_GLOBAL.
	global, local []string
}

// frameworkKinds follows torch/__init__.py and tensorflow/python/pywrap_tensorflow.py. The latter imports
// _pywrap_tensorflow_internal, and uses RTLD_GLOBAL only in a build that has no libtensorflow_framework to link.
var frameworkKinds = []frameworkKind{
	{
		name: "torch", libraries: []string{"torch.", "torch_cpu", "torch_cuda", "torch_python", "c10", "caffe2_nvrtc", "shm."},
		global: []string{"lib/libtorch_global_deps.so"},
		local:  []string{"_C.*.so", "lib/libtorch_python.so", "lib/libtorch_cuda.so", "lib/*.dll"},
	},
	{
		name: "tensorflow", libraries: []string{"tensorflow_framework", "tensorflow_cc", "_pywrap_tensorflow_internal"},
		local: []string{"python/_pywrap_tensorflow_internal.*", "libtensorflow_framework.so.*"},
	},
}

// kindOfLibrary returns the framework that has a library of this name, or nil.
func kindOfLibrary(name string) *frameworkKind {
	name = strings.TrimPrefix(strings.ToLower(name), "lib")
	for i, kind := range frameworkKinds {
		if slices.ContainsFunc(kind.libraries, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return &frameworkKinds[i]
		}
	}
	return nil
}

// linkedKind returns the framework that a file links directly, or nil.
func linkedKind(file *object.File) *frameworkKind {
	for _, name := range file.Needed {
		if kind := kindOfLibrary(name); kind != nil {
			return kind
		}
	}
	return nil
}

// framework is what is in a process once a framework has been imported. The zero value has nothing.
type framework struct {
	loaded map[string]*ldso.Node // The libraries, by requested name and by soname, in lower case.
	// global are the libraries that were opened with RTLD_GLOBAL. Any library that is loaded later can use their
	// symbols.
	global []*ldso.Node
}

// frameworkOf returns the installed framework that a library links or is a part of.
func (c *checker) frameworkOf(u *unit) framework {
	if u.file.Kind != object.Library || u.owner.isWheel || !c.loader.Native(u.file) {
		return framework{}
	}
	kind := linkedKind(u.file)
	own := slices.IndexFunc(frameworkKinds, func(kind frameworkKind) bool { return kind.name == filepath.Base(u.owner.dir) })
	if own >= 0 {
		kind = &frameworkKinds[own]
	}
	if kind == nil {
		return framework{}
	}
	for _, site := range c.sitesOf(u) {
		dir := filepath.Join(site, kind.name)
		if host.Exists(c.Machine, dir) && (!c.SelfContained || c.carries(dir)) {
			return c.frameworks.get(dir, func() framework { return c.importFramework(kind, dir) })
		}
	}
	return framework{}
}

// importFramework follows the loader through the files that importing a framework loads.
func (c *checker) importFramework(kind *frameworkKind, dir string) framework {
	f := framework{loaded: map[string]*ldso.Node{}}
	for _, pattern := range slices.Concat(kind.global, kind.local) {
		matches, _ := fs.Glob(os.DirFS(dir), pattern) // The patterns are valid.
		for _, match := range matches {
			nodes := c.loadInto(f, filepath.Join(dir, match))
			if slices.Contains(kind.global, pattern) {
				f.global = append(f.global, nodes...)
			}
		}
	}
	return f
}

// loadInto adds a file to f.loaded, with those of its libraries that the loader reaches, and returns them.
func (c *checker) loadInto(f framework, path string) []*ldso.Node {
	file, err := c.loader.Read(path)
	if err != nil || file.Kind != object.Library {
		return nil // If the file is a part of the input, collect reports this.
	}
	u := &unit{path: path, file: file, owner: installedOwner(path), framework: f}
	nodes := c.loader.Load(path, file, func(parent *ldso.Node, name string, found ldso.Copy) ldso.Copy {
		chosen := c.choose(u, parent, name, found)
		if chosen.Source == fromSibling || chosen.Source == fromEnvironment {
			return ldso.Copy{}
		}
		return chosen
	})
	for _, node := range nodes {
		if node.File == nil {
			continue
		}
		for _, name := range []string{node.Name, node.File.Soname} {
			if name != "" && f.loaded[strings.ToLower(name)] == nil {
				f.loaded[strings.ToLower(name)] = node
			}
		}
	}
	return nodes
}
