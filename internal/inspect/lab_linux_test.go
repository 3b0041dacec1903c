package inspect_test

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/inspect"
	"github.com/cudaenv/cudaenv/internal/testing/fatbintest"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// lab is a directory in which a test builds files and inspects them.
type lab struct {
	*testing.T
	dir         string
	libraryPath string
	variables   []string
	contained   bool // For Options.SelfContained.
}

func newLab(t *testing.T) *lab { return &lab{T: t, dir: must(filepath.EvalSymlinks(t.TempDir()))} }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (l *lab) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(l.dir, name)
}

func (l *lab) read(name string) []byte { return must(os.ReadFile(l.path(name))) }

func (l *lab) write(name, content string) {
	testenv.WriteFile(l, l.path(name), content, 0o755)
}

func (l *lab) run(program string, arguments ...string) {
	l.Helper()
	cmd := exec.Command(testenv.Program(l, program), arguments...)
	cmd.Dir = l.dir
	testenv.Run(l, cmd)
}

// build describes a program or library.
type build struct {
	modules        []string // As fatbintest takes them.
	needs          []string // Files.
	runpath        string
	calls, defines string
}

func (l *lab) compile(name, source string, b build, options ...string) string {
	l.Helper()
	if b.calls != "" {
		source += "void " + b.calls + "(void); void (*used)(void) = " + b.calls + ";\n"
	}
	if b.defines != "" {
		source += "void " + b.defines + "(void) {}\n"
	}
	options = append([]string{"-w", "-fno-builtin", "-Wl,--no-as-needed,--allow-shlib-undefined,--enable-new-dtags"}, options...)
	options = append(options, "-o", l.path(name), "-x", "c", "-", "-x", "none")
	if b.runpath != "" {
		options = append(options, "-Wl,-rpath,"+b.runpath)
	}
	for _, file := range b.needs {
		options = append(options, l.path(file))
	}
	l.write(name, "")
	cmd := exec.Command(testenv.Program(l, "gcc"), options...)
	cmd.Stdin = strings.NewReader(source + fatbintest.Source(b.modules...))
	testenv.Run(l, cmd)
	return name
}

func (l *lab) program(name string, b build) string { return l.compile(name, "int main(void) {}\n", b) }

func (l *lab) library(name string, b build) string {
	return l.compile(name, "", b, "-shared", "-fPIC", "-nostdlib", "-Wl,-soname,"+filepath.Base(name))
}

// wheel packs files of the lab, each named as "member=file", with some requirements.
func (l *lab) wheel(name string, members []string, requirements ...string) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	metadata := "Metadata-Version: 2.1\r\nName: pkg\r\nLicense: Page one\r\n        \fPage two\r\n"
	for _, requirement := range requirements {
		metadata += "Requires-Dist: " + requirement + "\r\n"
	}
	must(must(archive.Create("pkg-1.0.dist-info/METADATA")).Write([]byte(metadata + "\r\nRequires-Dist: torch\r\n")))
	for _, member := range members {
		inside, file, _ := strings.Cut(member, "=")
		must(must(archive.Create(inside)).Write(l.read(file)))
	}
	require.NoError(l, archive.Close())
	l.write(name, data.String())
	return name
}

func (l *lab) environ() []string {
	return append([]string{"LD_LIBRARY_PATH=" + l.libraryPath, "HOME=" + l.dir}, l.variables...)
}

// check inspects a file for hardware such as "8.6,9.0 driver 12.4". With "", it checks the libraries only.
func (l *lab) check(name, hardware string) *inspect.Report {
	options := inspect.Options{Machine: withoutSystemCUDA{host.WithEnviron(host.Real(), l.environ())}, Assumed: true, SelfContained: l.contained}
	if hardware != "" {
		options.Hardware = func() (assumed compat.Hardware, err error) {
			gpus, driver, hasDriver := strings.Cut(hardware, "driver ")
			assumed.GPUs = must(compat.ParseGPUs(gpus))
			if hasDriver {
				assumed.Driver, err = compat.ParseDriver(driver)
			}
			return assumed, err
		}
	}
	return inspect.Check(l.path(name), options)
}

// withoutSystemCUDA hides the CUDA that a developer's machine may have.
type withoutSystemCUDA struct{ host.Machine }

func (m withoutSystemCUDA) LoaderCache(prefix string) ([]ldcache.Entry, error) {
	entries, err := m.Machine.LoaderCache(prefix)
	return slices.DeleteFunc(entries, func(e ldcache.Entry) bool { return component.OfLibraryFile(e.Name) != nil }), err
}

func printed(report *inspect.Report) string {
	var text strings.Builder
	report.Print(&text, false)
	return text.String()
}

// expect checks the verdict, and that the printed report has each text.
func (l *lab) expect(name, hardware string, verdict inspect.Verdict, texts ...string) *inspect.Report {
	l.Helper()
	report := l.check(name, hardware)
	assert.Equal(l, verdict, report.Verdict, "for %q: %s", hardware, printed(report))
	for _, text := range texts {
		assert.Contains(l, printed(report), text)
	}
	return report
}

// failsUntilFixed checks that a program fails for us and for the real loader, and that it runs after the printed fix.
func (l *lab) failsUntilFixed(name string, texts ...string) {
	l.Helper()
	report := l.expect(name, "", inspect.Fails, texts...)
	require.NotEmpty(l, report.Findings)
	fix := regexp.MustCompile(`(export|unset) .*`).FindString(report.Findings[0].Fix)
	require.NotEmpty(l, fix, report.Findings[0].Fix)
	runs := func(script string) bool {
		cmd := exec.Command("/bin/sh", "-c", script, l.path(name))
		cmd.Env = l.environ()
		return cmd.Run() == nil
	}
	assert.False(l, runs(`"$0"`), "it runs without the fix")
	assert.True(l, runs(fix+`; "$0"`), "it does not run after %s", fix)
}
