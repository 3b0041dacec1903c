//go:build !nodlopen

package doctor

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/child"
	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/probe"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestMain(m *testing.M) {
	probe.Serve()
	m.Run()
}

// staged is this machine, with its system directories and its loader's cache replaced.
type staged struct {
	host.Machine
	t          *testing.T
	root       string
	driverFile string // The content of libcuda.
	driver     simulatedDriver
	request    resolve.Options
	environ    []string
	cache      []ldcache.Entry
	built      child.Result  // What nvcc gives.
	compiler   child.Command // How nvcc was last run.
	python     func(child.Command, []string, time.Duration) (child.Result, error)
	onLines    func(path string)
	options    Options
}

const driverRelease = "580.65.06"

// healthy has CUDA 12.9, and a driver for 13.0.
func healthy(t *testing.T) *staged {
	s := &staged{Machine: host.Real(), t: t, root: t.TempDir(), driverFile: aLibrary}
	s.driver = simulatedDriver{supports: "13.0", capability: "9.0"}
	s.options.newProber = func(environ []string) prober { return simulatedProber{s.driver, host.WithEnviron(s, environ)} }
	s.options.Limit, s.options.FrameworkLimit = time.Minute, time.Minute
	s.python = func(child.Command, []string, time.Duration) (child.Result, error) { return child.Result{}, nil }
	// The real nvcc takes seconds. It runs in the staged-machine suite.
	s.options.runChild = func(command child.Command, environ []string, limit time.Duration) (child.Result, error) {
		if filepath.Base(command.Program) == "python3" {
			return s.python(command, environ, limit)
		}
		s.compiler = command
		return s.built, nil
	}
	s.set("PATH=" + s.root + "/bin")
	s.use("12.9")
	s.gcc("gcc", "12")
	s.cache = []ldcache.Entry{{Name: "libcuda.so.1", Path: s.driverIn("system", driverRelease)}}
	s.module(driverRelease)
	s.write("etc/os-release", "ID=debian\n")
	s.write("work/README", "")
	for _, node := range []string{"nvidiactl", "nvidia0", "nvidia-uvm"} {
		s.write("dev/"+node, "")
	}
	return s
}

func (s *staged) set(settings ...string) { s.environ = append(s.environ, settings...) }

func (s *staged) use(release string) { s.set("CUDA_HOME=" + s.conda(release)) }

// alsoInstall makes another toolkit findable, behind the first.
func (s *staged) alsoInstall(release string) string {
	s.set("CONDA_PREFIX=" + s.conda(release))
	return s.setUp(release)
}

func (s *staged) setUp(release string) string {
	return `eval "$(cuda-env --root ` + s.conda(release) + `)"`
}

func (s *staged) write(name, content string) string {
	file := filepath.Join(s.root, name)
	testenv.WriteFile(s.t, file, content, 0o755)
	return file
}

func (s *staged) link(name, target string) string {
	file := s.write(name, "")
	require.NoError(s.t, os.Remove(file))
	require.NoError(s.t, os.Symlink(target, file))
	return file
}

func (s *staged) gcc(name, major string) string {
	return s.write("bin/"+name, "#!/bin/sh\necho "+major+"\n")
}

const site = "venv/lib/python3.12/site-packages"

// torch activates a virtual environment whose PyTorch was built for a CUDA release and some targets.
func (s *staged) torch(cuda string, targets ...string) {
	s.write("venv/pyvenv.cfg", "home = /usr/bin\n")
	s.write("venv/bin/python3", "")
	s.built.OutputFile = "/include/cublas_v2.h\n/include/cusparse.h\n/include/cusolver_common.h\n" // nvcc finds the headers of extensions.
	s.write(site+"/torch/version.py", "cuda: Optional[str] = '"+cuda+"'\n")
	s.write(site+"/torch/include/ATen/cuda/CUDAConfig.h", `#define NVCC_FLAGS_EXTRA "-gencode;code=`+strings.Join(targets, ";-gencode;code=")+`"`)
	s.set("VIRTUAL_ENV=" + s.root + "/venv")
}

func (s *staged) driverIn(dir, release string) string {
	return s.link(dir+"/libcuda.so.1", s.write(dir+"/libcuda.so."+release, s.driverFile))
}

func (s *staged) module(release string) {
	s.write("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  "+release+"  Release Build\n")
}

func (s *staged) ownedByVideo(node string) {
	group := cmp.Or(os.Getgid(), 44)
	require.NoError(s.t, os.Chown(node, -1, group))
	require.NoError(s.t, os.Chmod(node, 0o660))
	s.write("etc/group", "root:x:0:\nvideo:x:"+strconv.Itoa(group)+":\n")
}

func (s *staged) ahead(file string) { s.set("LD_LIBRARY_PATH=" + filepath.Dir(file) + ":/kept") }

func (s *staged) moved(path string) string {
	for _, system := range []string{"/dev", "/proc", "/etc", "/run", "/usr", "/opt", "/.dockerenv", "/.singularity.d"} {
		if path == system || strings.HasPrefix(path, system+"/") {
			return s.root + path
		}
	}
	return path
}

func (s *staged) Stat(path string) (fs.FileInfo, error) { return s.Machine.Stat(s.moved(path)) }
func (s *staged) Getwd() (string, error)                { return s.root + "/work", nil }
func (s *staged) Probe(string) string                   { return "" }

func (s *staged) List(dir string, keep func(string) bool) ([]string, error) {
	return s.Machine.List(s.moved(dir), keep)
}

func (s *staged) Lines(path string, limit int, keep func(string) bool) ([]host.Line, error) {
	if s.onLines != nil {
		s.onLines(path)
	}
	return s.Machine.Lines(s.moved(path), limit, keep)
}

func (s *staged) LoaderCache(prefix string) ([]ldcache.Entry, error) {
	return slices.DeleteFunc(slices.Clone(s.cache), func(e ldcache.Entry) bool { return !strings.HasPrefix(e.Name, prefix) }), nil
}

func (s *staged) examine() Report {
	s.request.Machine, s.request.CheckPython = host.WithEnviron(s, s.environ), true
	request, err := resolve.Resolve(s.request)
	require.NoError(s.t, err)
	s.options.Request = request
	report, err := Examine(s.options)
	require.NoError(s.t, err)
	return report
}

func (s *staged) finding(id string) Finding {
	checks := s.examine().Checks
	return checks[slices.IndexFunc(checks, func(f Finding) bool { return f.ID == id })]
}

// apply runs a fix in a real shell, and gives the machine the environment that results.
func (s *staged) apply(fix string) {
	s.t.Helper()
	require.NotEmpty(s.t, fix)
	shell := exec.Command("/bin/sh", "-ec", fix+"\n/usr/bin/env -0")
	shell.Env = s.environ
	s.environ = strings.Split(strings.TrimSuffix(testenv.Run(s.t, shell), "\x00"), "\x00")
}

func (s *staged) expectHealthy() {
	s.t.Helper()
	report := s.examine()
	assert.False(s.t, slices.ContainsFunc(report.Checks, Finding.isProblem), report.Text(false))
}

// expect checks that exactly one check reports a problem, and returns its summary and evidence.
func (s *staged) expect(id string, status Status, fix string) string {
	s.t.Helper()
	report := s.examine()
	text := report.Text(false)
	problems := slices.DeleteFunc(slices.Clone(report.Checks), func(f Finding) bool { return !f.isProblem() })
	require.Len(s.t, problems, 1, text)
	assert.Equal(s.t, []any{id, status, fix}, []any{problems[0].ID, problems[0].Status, problems[0].Fix}, text)
	assert.Equal(s.t, status != Failure, report.OK)
	assert.True(s.t, status != Failure || report.Checks[0].ID == id, "the root cause comes first")
	assert.LessOrEqual(s.t, strings.Count(text, "\n"), 24, "the report fits one screen")
	return problems[0].Summary + "\n" + strings.Join(problems[0].Evidence, "\n")
}

func (s *staged) says(text, want string) { s.t.Helper(); assert.Contains(s.t, text, want) }

// stageEach runs each case on a machine that starts out healthy.
func stageEach(t *testing.T, cases map[string]func(*staged)) {
	t.Parallel()
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(healthy(t))
		})
	}
}
