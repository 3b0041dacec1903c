package inspect_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/inspect"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

var (
	lddMissing = regexp.MustCompile(`(?m)^\t(\S+) => not found`)
	lddVersion = regexp.MustCompile("(?m)[^k] version `(\\S+)' not found \\(required by (.*)\\)")
	lddSymbol  = regexp.MustCompile(`(?m)^(?:undefined symbol: (\w\S*?)(?:, version (\S+))?|symbol (\S+) version (\S+) not defined .*)\t\((.*)\)`)
)

// realFaults returns what "ldd -r" finds wrong with a file. With a missing library it returns only that, and
// with a missing version not that version's symbols: the loader would have stopped before it came to them.
func realFaults(t *testing.T, path string, environ []string) []string {
	cmd := exec.Command(testenv.Program(t, "ldd"), "-r", path)
	cmd.Env = environ
	output, _ := cmd.CombinedOutput()
	require.NotContains(t, string(output), "Inconsistency")
	var faults []string
	for _, match := range lddMissing.FindAllStringSubmatch(string(output), -1) {
		faults = append(faults, "no "+match[1])
	}
	if len(faults) == 0 {
		for _, match := range lddVersion.FindAllStringSubmatch(string(output), -1) {
			faults = append(faults, filepath.Base(match[2])+" @"+match[1])
		}
		for _, match := range lddSymbol.FindAllStringSubmatch(string(output), -1) {
			importer, name, version := filepath.Base(match[5]), match[1]+match[3], match[2]+match[4]
			if !slices.Contains(faults, importer+" @"+version) {
				faults = append(faults, importer+" "+strings.TrimSuffix(name+"@"+version, "@"))
			}
		}
	}
	slices.Sort(faults)
	return slices.Compact(faults)
}

// modelledFaults is realFaults by package ldso.
func modelledFaults(t *testing.T, loader *ldso.Loader, path string) []string {
	file, err := loader.Read(path)
	require.NoError(t, err)
	nodes := loader.Load(path, file, nil)
	var faults []string
	for _, node := range nodes {
		if node.Path == "" {
			faults = append(faults, "no "+node.Name)
		} else {
			require.NotNil(t, loader.Symbols(node), node.Path)
		}
	}
	if len(faults) == 0 {
		for _, missing := range loader.Unresolved(nodes) {
			faults = append(faults, filepath.Base(missing.Importer.Path)+" "+missing.String())
		}
	}
	slices.Sort(faults)
	return slices.Compact(faults)
}

// symbolTrees builds programs against one set of libraries, and several other releases of each of those libraries.
type symbolTrees struct {
	*lab
	*rand.Rand
}

// Each library may use those after it. The first two have no symbol versions, like NCCL.
var treeLibraries = []struct{ file, prefix string }{
	{"libown.so.1", "own"}, {"libnccl.so.2", "nccl"}, {"libcudart.so.12", "cuda"}, {"libbase.so.6", "base"},
}

const symbolsPerLibrary = 4

// uses returns C code that refers to random symbols of the libraries from first on, and the files to link.
func (s symbolTrees) uses(first int) (source string, files []string) {
	for _, library := range treeLibraries[first:] {
		files = append(files, "linked/"+library.file)
		for _, i := range s.Perm(symbolsPerLibrary)[:2] {
			name, weak := fmt.Sprint(library.prefix, "S", i), []string{"", "", "", "__attribute__((weak))"}[s.IntN(4)]
			if i%2 == 0 {
				source += fmt.Sprintf("%s int %s(void); static int use_%[2]s(void) { return %[2]s(); }\n", weak, name)
			} else { // A program gets a copy relocation for a variable.
				source += fmt.Sprintf("%s extern int %s; static int use_%[2]s(void) { return %[2]s; }\n", weak, name)
			}
		}
	}
	// A file that uses nothing of the C library has no table of versions at all, which glibc takes for a bug of the linker.
	return source + "int getpid(void); static int use_libc(void) { return getpid(); }\n", files
}

// release builds a library. Unless it is the one to link with, some symbols are gone, moved or of another version.
func (s symbolTrees) release(dir string, index int) {
	library, changed := treeLibraries[index], dir != "linked"
	source, files := s.uses(index + 1)
	versions := map[string][]string{}
	for i := range symbolsPerLibrary {
		name, version := fmt.Sprint(library.prefix, "S", i), fmt.Sprint(library.prefix, "_", 1+i/2)
		defined := name
		switch change := s.IntN(12); {
		case !changed:
		case change == 0:
			continue
		case change == 1:
			version = library.prefix + "_3"
		case change == 2 && index >= 2: // It stays only for old programs.
			defined = "old_" + name
			source += fmt.Sprintf("__asm__(\".symver %s,%s@%s\");\n", defined, name, version)
		case change == 3 && index > 0: // It also has a symbol of another library.
			source += fmt.Sprintf("int %sS0(void) { return 0; }\n", treeLibraries[s.IntN(index)].prefix)
		}
		source += fmt.Sprintf([]string{"int %s(void) { return 0; }\n", "int %s = 1;\n"}[i%2], defined)
		versions[version] = append(versions[version], name+";")
	}
	options := []string{"-shared", "-Wl,-soname," + library.file, "-Wl,--hash-style=" + []string{"gnu", "sysv"}[s.IntN(2)]}
	if (index >= 2) != (changed && s.IntN(5) == 0 && !strings.Contains(source, ".symver")) {
		script := ""
		for number := 1; number <= 3; number++ {
			if version := fmt.Sprint(library.prefix, "_", number); versions[version] != nil {
				script += fmt.Sprintf("%s { global: %s };\n", version, strings.Join(versions[version], " "))
			}
		}
		s.write(dir+"/script", script)
		options = append(options, "-Wl,--version-script="+s.path(dir+"/script"))
	}
	s.compile(dir+"/"+library.file, withoutRepeatedLines(source), build{needs: files}, append(options, "-fPIC")...)
}

func withoutRepeatedLines(source string) string {
	lines := strings.SplitAfter(source, "\n")
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "")
}

func TestFindingsAgreeWithLddOnRandomTrees(t *testing.T) {
	t.Parallel()
	const releases, programs, trees = 6, 6, 100
	s := symbolTrees{newLab(t), rand.New(rand.NewPCG(1, 2))}
	for index := range slices.Backward(treeLibraries) {
		s.release("linked", index)
		for release := range releases {
			s.release(fmt.Sprint("release", release), index)
		}
	}
	for program := range programs {
		source, files := s.uses(0)
		s.compile(fmt.Sprint("program", program), source+"int main(void) {}\n", build{needs: files}, []string{"-no-pie", "-pie"}[program%2])
	}
	seen := map[string]int{}
	for tree := range trees {
		s.libraryPath = s.path(fmt.Sprint("tree", tree))
		require.NoError(t, os.Mkdir(s.libraryPath, 0o755))
		for _, library := range treeLibraries {
			from := []string{"linked", fmt.Sprint("release", s.IntN(releases))}[s.IntN(2)]
			if s.IntN(40) > 0 {
				require.NoError(t, os.Symlink(s.path(from+"/"+library.file), s.libraryPath+"/"+library.file))
			}
		}
		program := s.path(fmt.Sprint("program", s.IntN(programs)))
		want := realFaults(t, program, s.environ())
		assert.Equal(t, want, modelledFaults(t, ldso.NewLoader(host.WithEnviron(host.Real(), s.environ())), program), "tree %d", tree)

		report := s.check(program, "")
		assert.Equal(t, len(want) > 0, report.Verdict == inspect.Fails, "tree %d has %q: %s", tree, want, printed(report))
		for _, finding := range report.Findings {
			named := regexp.MustCompile(`(?:lacks|symbol) (?:version )?(\S+?),?(?: |$)`).FindStringSubmatch(finding.Summary)
			if named != nil && !strings.HasPrefix(want[0], "no ") {
				assert.Contains(t, strings.Join(want, "\n"), named[1], "tree %d", tree)
			}
		}
		for kind, pattern := range map[string]string{"sound": "^$", "library": "^no ", "version": " @", "versioned": `\w@`, "unversioned": `S\d$`} {
			if regexp.MustCompile("(?m)" + pattern).MatchString(strings.Join(want, "\n")) {
				seen[kind]++
			}
		}
	}
	t.Log("trees with each kind of fault:", seen)
	for _, kind := range []string{"sound", "library", "version", "versioned", "unversioned"} {
		assert.GreaterOrEqual(t, seen[kind], 3, "the trees must show every kind of fault: %s", kind)
	}
}

// The environment has CUDA's programs and libraries, and those of gcc and binutils with their plug-ins.
func TestFindingsAgreeWithLddOnACondaEnvironment(t *testing.T) {
	t.Parallel()
	prefix, lab := testenv.Conda(t, "12.9-activated"), newLab(t)
	loader := ldso.NewLoader(host.WithEnviron(host.Real(), lab.environ()))
	report := lab.check(prefix, "")
	assert.True(t, report.Verdict.OK(), printed(report))
	compared, faulty := 0, 0
	for _, path := range must(needs.Files(prefix, func(_ string, err error) { t.Error(err) })) {
		file, err := loader.Read(path)
		// The compiler's sysroot has another C library, which is only for linking.
		if err != nil || len(file.Needed) == 0 || !loader.Native(file) || strings.Contains(path, "/sysroot/") {
			continue
		}
		want := realFaults(t, path, lab.environ())
		assert.Equal(t, want, modelledFaults(t, loader, path), path)
		if alone := lab.check(path, ""); len(want) == 0 {
			assert.Empty(t, alone.Findings, printed(alone))
		} else if !strings.HasPrefix(want[0], "no libcuda.") {
			assert.NotEmpty(t, alone.Findings, "%s has %q", path, want)
		}
		compared, faulty = compared+1, faulty+min(len(want), 1)
	}
	t.Logf("%d files, of which ldd finds fault with %d", compared, faulty)
	assert.Greater(t, compared, 50)
}
