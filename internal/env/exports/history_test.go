package exports_test

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// A world has a toolkit of each layout, a driver that the loader does not know, and a gcc that is too new for two toolkits.
type world struct {
	t       *testing.T
	machine host.Machine
}

var (
	roots          = rapid.SampledFrom([]string{"/a", "/b", "/c", "/usr", "/venv" + sketch.Site + "/cuda_runtime"})
	listVariables  = []string{"PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "C_INCLUDE_PATH", "PKG_CONFIG_PATH", "CMAKE_PREFIX_PATH"}
	flagVariables  = []string{"CFLAGS", "LDFLAGS", "NVCC_PREPEND_FLAGS", "CGO_CPPFLAGS"}
	valueVariables = []string{"CUDA_HOME", "CUDAARCHS", "TORCH_CUDA_ARCH_LIST", "NVCC_CCBIN"}
)

func newWorld(t *testing.T) world {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	return world{t, sketch.Machine(t, "linux", withLimit(sketch.Installer("/a", "12.4"), 13), withLimit(sketch.Installer("/b", "13.0"), 15),
		sketch.Conda("/c", "12.9"), sketch.Debian("12.0"), sketch.Wheels("/venv", "12.6"),
		gcc(13), gcc(16), "link /usr/bin/gcc -> gcc-16", "binary /usr/local/nvidia/lib64/libcuda.so.1",
		"file /a/pkgconfig/cudart-12.4.pc", "file /b/pkgconfig/cudart-13.0.pc", "link /c/lib/libcudart.so -> ../targets/x86_64-linux/lib/libcudart.so")}
}

// start draws an environment.
func (world) start(r *rapid.T) (environ []string) {
	entries := rapid.SliceOfN(rapid.SampledFrom([]string{
		"", "/mine1", "/mine2", "/usr/bin", "/venv/bin", "/a/bin", "/b/bin", "/c/bin", "/a/lib64", "/b/lib64", "/b/lib64/stubs", "/a/include",
		"/b/pkgconfig", "/b",
	}), 0, 6)
	options := rapid.SliceOfN(rapid.SampledFrom([]string{
		"", "-DMINE1", "-DMINE2", "-I/a/include", "-isystem /b/include", "-L/c/lib", "'-L/b/lib64'", "-Wl,-z,now,-rpath,/a/lib64", "-L/b/lib64/stubs",
	}), 0, 4)
	for _, name := range slices.Concat(listVariables, flagVariables, valueVariables) {
		switch {
		case rapid.Bool().Draw(r, "unset"):
		case slices.Contains(listVariables, name):
			environ = append(environ, name+"="+strings.Join(entries.Draw(r, name), ":"))
		case slices.Contains(flagVariables, name):
			environ = append(environ, name+"="+strings.Join(options.Draw(r, name), " "))
		default:
			environ = append(environ, name+"="+roots.Draw(r, name))
		}
	}
	return environ
}

// A choice is the arguments of one cuda-env.
type choice struct {
	root    string
	options exports.Options
}

func drawChoice(r *rapid.T) choice {
	return choice{roots.Draw(r, "root"), rapid.SampledFrom([]exports.Options{
		{}, {LDPath: exports.LDAlways}, {CMakeArchitectures: "86", TorchArchitectures: "8.6"},
	}).Draw(r, "options")}
}

func (w world) export(environ []string, c choice) []string {
	made, err := exports.New(sketch.Find(w.t, w.machine, environ, c.root), environ, c.options)
	require.NoError(w.t, err)
	return apply(w.machine, environ, made.Changes)
}

func (w world) unset(environ []string) []string {
	return apply(w.machine, environ, exports.Unset(pathsearch.Unix, environ))
}

func (w world) set(environ []string, name, value string) []string {
	return apply(w.machine, environ, []envvar.Change{{Name: name, Value: value, Unset: value == unset}})
}

// TestEarlierChoicesDoNotMatter checks that after any switches the environment is that of the last
// one alone, that the user's own entries and options keep their order, and that --unset restores the start.
func TestEarlierChoicesDoNotMatter(t *testing.T) {
	w := newWorld(t)
	mine := func(environ []string, name string) []string {
		words := strings.FieldsFunc(valueOf(environ, name), func(r rune) bool { return r == ':' || r == ' ' })
		return slices.DeleteFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(word), "mine") })
	}
	rapid.Check(t, func(r *rapid.T) {
		start := w.start(r)
		environ := start
		for range rapid.IntRange(1, 3).Draw(r, "switches") {
			next := drawChoice(r)
			environ = w.export(environ, next)
			require.ElementsMatch(r, w.export(start, next), environ)
			require.Equal(r, next.root, sketch.Find(t, w.machine, environ, "").Root)
			for _, name := range slices.Concat(listVariables, flagVariables) {
				require.Equal(r, mine(start, name), mine(environ, name))
			}
		}
		require.ElementsMatch(r, start, w.unset(environ))
	})
}

// A session is a shell in which other tools run too.
type session struct {
	world
	environ []string
	saved   [][]string // The environment before each activation.
}

// activate prepends to PATH, and to other variables as conda's packages do.
func (s *session) activate(name string) {
	s.saved = append(s.saved, s.environ)
	for variable, form := range map[string]string{"PATH": "/%/bin:", "CFLAGS": "-D% "} {
		old, _ := pathsearch.Unix.LookupEnv(s.environ, variable)
		s.environ = s.set(s.environ, variable, strings.ReplaceAll(form, "%", name)+old)
	}
}

// deactivate restores what activate saved, whatever has happened since.
func (s *session) deactivate() {
	if last := len(s.saved) - 1; last >= 0 {
		for _, variable := range []string{"PATH", "CFLAGS"} {
			s.environ = s.set(s.environ, variable, valueOf(s.saved[last], variable))
		}
		s.saved = s.saved[:last]
	}
}

// TestUnsetAmongOtherTools runs the same steps in two shells, one of them without cuda-env. After --unset they must be equal.
func TestUnsetAmongOtherTools(t *testing.T) {
	w := newWorld(t)
	rapid.Check(t, func(r *rapid.T) {
		start := w.start(r)
		// Without a PATH, the exports add the system's default one, which an activation then builds on.
		start = w.set(start, "PATH", strings.TrimPrefix(valueOf(start, "PATH")+":/bin", unset+":"))
		ours, twin := &session{world: w, environ: start}, &session{world: w, environ: start}
		both := func(step func(*session)) { step(ours); step(twin) }
		for i := range rapid.IntRange(2, 8).Draw(r, "steps") {
			name := "own" + string(rune('0'+i))
			switch rapid.SampledFrom([]string{"export", "export", "export", "activate", "deactivate", "set", "unset"}).Draw(r, "step") {
			case "export":
				ours.environ = w.export(ours.environ, drawChoice(r))
			case "activate":
				both(func(s *session) { s.activate(name) })
			case "deactivate":
				both((*session).deactivate)
			case "set":
				variable := rapid.SampledFrom(slices.Concat(listVariables, flagVariables, valueVariables)).Draw(r, "variable")
				both(func(s *session) { s.environ = w.set(s.environ, variable, "/"+name) })
			case "unset":
				variable := rapid.SampledFrom(slices.Concat(listVariables[1:], flagVariables, valueVariables)).Draw(r, "variable")
				if valueOf(ours.environ, variable) != unset { // Unsetting it twice leaves no trace.
					both(func(s *session) { s.environ = w.set(s.environ, variable, unset) })
				}
			}
		}
		require.ElementsMatch(r, twin.environ, w.unset(ours.environ))
	})
}
