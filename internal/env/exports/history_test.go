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

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The flag exists, and the command line can still override it.
	m.Run()
}

func newWorld(t *testing.T) world {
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
	return apply(w.machine, environ, unsetting(w.machine, environ))
}

func (w world) set(environ []string, name, value string) []string {
	return apply(w.machine, environ, []envvar.Change{{Name: name, Value: value, Unset: value == unset}})
}

// TestEarlierChoicesDoNotMatter checks that after any switches the environment is that of the last
// one alone, that the user's own entries and options keep their order, and that --unset restores the start.
func TestEarlierChoicesDoNotMatter(t *testing.T) {
	t.Parallel()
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

// A session is a shell in which a virtual environment and a conda environment come and go.
type session struct {
	world
	environ   []string
	savedPath string // The shell's own variable _OLD_VIRTUAL_PATH.
}

func (s *session) get(name string) string {
	value, _ := pathsearch.Unix.LookupEnv(s.environ, name)
	return value
}

func (s *session) put(name, value string) { s.environ = s.set(s.environ, name, value) }

func (s *session) evaluate(plan exports.Plan) {
	s.environ = apply(s.machine, s.environ, plan.Changes)
	if s.savedPath != "" && plan.PathAfterVenv != "" {
		s.savedPath = plan.PathAfterVenv
	}
}

func (s *session) choose(c choice) {
	plan, err := exports.New(sketch.Find(s.t, s.machine, s.environ, c.root), s.environ, c.options)
	require.NoError(s.t, err)
	s.evaluate(plan)
}

func (s *session) undo() { s.evaluate(exports.Unset(host.WithEnviron(s.machine, s.environ))) }

func (s *session) activateVenv(name string) {
	s.deactivateVenv()
	s.savedPath = s.get("PATH")
	s.put("VIRTUAL_ENV", "/"+name)
	s.put("PATH", "/"+name+"/bin:"+s.savedPath)
}

func (s *session) deactivateVenv() {
	if s.savedPath != "" {
		s.put("PATH", s.savedPath)
		s.put("VIRTUAL_ENV", unset)
		s.savedPath = ""
	}
}

// activateConda saves variables as the scripts of conda-forge's gcc and cuda-nvcc do.
func (s *session) activateConda(name string) {
	s.deactivateConda()
	s.put("CONDA_PREFIX", "/"+name)
	s.put("CONDA_BACKUP_CFLAGS", s.get("CFLAGS"))
	s.put("CFLAGS", strings.TrimSuffix("-D"+name+" "+s.get("CFLAGS"), " "))
	s.put("NVCC_PREPEND_FLAGS_BACKUP", strings.Replace(valueOf(s.environ, "NVCC_PREPEND_FLAGS"), unset, "UNSET", 1))
	s.put("NVCC_PREPEND_FLAGS", s.get("NVCC_PREPEND_FLAGS")+" -D"+name)
}

func (s *session) deactivateConda() {
	if s.get("CONDA_PREFIX") == "" {
		return
	}
	s.put("CFLAGS", s.get("CONDA_BACKUP_CFLAGS"))
	s.put("NVCC_PREPEND_FLAGS", strings.Replace(s.get("NVCC_PREPEND_FLAGS_BACKUP"), "UNSET", unset, 1))
	for _, name := range []string{"CONDA_PREFIX", "CONDA_BACKUP_CFLAGS", "NVCC_PREPEND_FLAGS_BACKUP"} {
		s.put(name, unset)
	}
}

// TestTheLastChoiceHoldsAmongOtherTools runs the same steps in two shells, one of them without cuda-env.
// Once both have left their environments, they must differ by exactly the last exports.
func TestTheLastChoiceHoldsAmongOtherTools(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	rapid.Check(t, func(r *rapid.T) {
		ours := &session{world: w, environ: w.start(r)}
		// Without a PATH, the exports add the system's default one, which an activation then builds on.
		ours.put("PATH", ours.get("PATH")+":/bin")
		ours.put("CFLAGS", ours.get("CFLAGS")+"-g")
		twin := &session{world: w, environ: ours.environ}
		both := func(step func(*session)) { step(ours); step(twin) }
		var last *choice
		for i := range rapid.IntRange(2, 8).Draw(r, "steps") {
			name := "own" + string(rune('0'+i))
			switch rapid.SampledFrom([]string{"export", "export", "export", "venv", "leave venv", "conda", "leave conda", "undo"}).Draw(r, "step") {
			case "export":
				next := drawChoice(r)
				ours.choose(next)
				last = &next
			case "undo":
				ours.undo()
				last = nil
			case "venv":
				both(func(s *session) { s.activateVenv(name) })
			case "leave venv":
				both((*session).deactivateVenv)
			case "conda":
				both(func(s *session) { s.activateConda(name) })
			case "leave conda":
				both((*session).deactivateConda)
			}
		}
		both((*session).deactivateVenv)
		both((*session).deactivateConda)
		want := twin.environ
		if last != nil {
			want = w.export(want, *last)
		}
		for _, name := range []string{"PATH", "CFLAGS", "NVCC_PREPEND_FLAGS", "CUDA_HOME"} {
			require.Equal(r, valueOf(want, name), valueOf(ours.environ, name), name)
		}
		require.ElementsMatch(r, twin.environ, w.unset(ours.environ))
	})
}

// TestUnsetKeepsWhatTheUserSet runs the same steps with and without the exports. After --unset the results must be equal.
func TestUnsetKeepsWhatTheUserSet(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	rapid.Check(t, func(r *rapid.T) {
		ours := w.start(r)
		twin := ours
		for i := range rapid.IntRange(2, 6).Draw(r, "steps") {
			variable := rapid.SampledFrom(slices.Concat(listVariables, flagVariables, valueVariables)).Draw(r, "variable")
			value := rapid.SampledFrom([]string{"", "", "/own" + string(rune('0'+i)), unset}).Draw(r, "value")
			switch {
			case value == "":
				ours = w.export(ours, drawChoice(r))
			case valueOf(ours, variable) != value: // Unsetting a variable that the exports have unset leaves no trace.
				ours, twin = w.set(ours, variable, value), w.set(twin, variable, value)
			}
		}
		require.ElementsMatch(r, twin, w.unset(ours))
	})
}
