package bundle_test

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/bundle"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// project is a program's directory, and a small stand-in for a toolkit.
type project struct {
	*testing.T
	dist, toolkit string
}

func newProject(t *testing.T) project {
	t.Parallel()
	p := project{t, t.TempDir(), t.TempDir()}
	for name, content := range map[string]string{
		"cuda.h": "#define CUDA_VERSION 12040", "cuda_runtime_api.h": "#define CUDART_VERSION 12040", "cuda_runtime.h": "private",
		"cuda_fp16.h": "half", "crt/host_config.h": "private", "crt/host_defines.h": "defines", "cccl/cub/version.cuh": "cub",
	} {
		p.write(p.toolkit, "include/"+name, content+"\n")
	}
	p.write(p.toolkit, "EULA.txt", "the licence")
	p.library("libnvrtc.so.12", ".4.127")
	p.library("libnvrtc-builtins.so.12.4", ".127")
	p.library("libcublasLt.so.12", ".4.5")
	p.library("libcublas.so.12", ".4.5", "libcublasLt.so.12")
	return p
}

func (p project) write(dir, name, content string) {
	testenv.WriteFile(p, filepath.Join(dir, name), content, 0o644)
}

func (p project) compile(file string, needed []string, options ...string) {
	options = append(options, "-nostdlib", "-Wl,--no-as-needed")
	for _, name := range needed {
		options = append(options, filepath.Join(p.toolkit, "lib64", name))
	}
	require.NoError(p, os.MkdirAll(filepath.Dir(file), 0o755))
	testenv.SharedLibrary(p, file, "int f;", options...)
}

// library adds a library to the toolkit as NVIDIA does: the soname is a link to a file with a longer name.
func (p project) library(soname, more string, needed ...string) {
	file := filepath.Join(p.toolkit, "lib64", soname)
	p.compile(file+more, needed, "-Wl,-soname,"+soname)
	require.NoError(p, os.Symlink(soname+more, file))
}

func (p project) options(required ...component.Name) bundle.Options {
	return bundle.Options{Options: resolve.Options{Machine: host.WithEnviron(host.Real(), nil), Root: p.toolkit, Require: required}}
}

func (p project) make(required ...component.Name) *bundle.Result {
	p.Helper()
	result, err := bundle.Make(p.Context(), p.dist, p.options(required...))
	require.NoError(p, err)
	return result
}

// fails checks that a run fails with a message, and changes nothing.
func (p project) fails(message string, required ...component.Name) {
	p.Helper()
	before := p.tree()
	_, err := bundle.Make(p.Context(), p.dist, p.options(required...))
	require.ErrorContains(p, err, message)
	assert.Equal(p, before, p.tree())
}

// tree returns the content of each file in the program's directory. A directory's name ends in a slash.
func (p project) tree() map[string]string {
	files := map[string]string{}
	require.NoError(p, fs.WalkDir(os.DirFS(p.dist), ".", func(name string, entry fs.DirEntry, err error) error {
		if entry.IsDir() {
			name += "/"
		}
		content, _ := os.ReadFile(filepath.Join(p.dist, name))
		files[name] = string(content)
		return err
	}))
	delete(files, "./")
	return files
}

func (p project) files(prefix string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(p.tree())) {
		if rest, ok := strings.CutPrefix(name, prefix); ok && !strings.HasSuffix(name, "/") {
			names = append(names, rest)
		}
	}
	return names
}

func (p project) find(required ...component.Name) (*discover.Installation, error) {
	result, err := discover.Find(discover.Query{Machine: host.WithEnviron(host.Real(), nil), Root: filepath.Join(p.dist, "cuda"), Require: required})
	return result.Chosen, err
}

func TestItCopiesWhatIsLinkedAndRequired(t *testing.T) {
	p := newProject(t)
	p.compile(filepath.Join(p.dist, "plugins/libown.so"), []string{"libcublas.so.12"}, "-Wl,-rpath,$ORIGIN/../cuda/lib")
	workingDir, err := os.Getwd()
	require.NoError(t, err)
	p.dist, err = filepath.Rel(workingDir, p.dist)
	require.NoError(t, err)
	result := p.make("nvrtc")
	assert.Equal(t, []string{
		"cuda-env-bundle", "include/crt/host_defines.h", "include/cub/version.cuh", "include/cuda.h", "include/cuda_fp16.h", "include/cuda_runtime_api.h",
		"lib/libcublas.so.12", "lib/libcublasLt.so.12", "lib/libnvrtc-builtins.so.12.4", "lib/libnvrtc.so.12",
		"licenses/cccl/EULA.txt", "licenses/cublas/EULA.txt", "licenses/headers/EULA.txt", "licenses/nvrtc/EULA.txt",
	}, p.files("cuda/"))
	assert.Empty(t, result.Warnings)
	assert.Contains(t, result.Parts, bundle.Part{Name: "cccl", Files: 1, Size: 4})
	found, err := p.find()
	require.NoError(t, err)
	assert.True(t, found.Complete())

	first := p.tree()
	assert.Zero(t, p.make("nvrtc").Removed)
	assert.Equal(t, first, p.tree(), "a second run changes nothing")

	options := p.options()
	options.AllHeaders = true
	_, err = bundle.Make(t.Context(), p.dist, options)
	require.NoError(t, err)
	assert.Subset(t, p.files("cuda/include/"), []string{"cuda_runtime.h", "crt/host_config.h", "cub/version.cuh"})
	assert.Empty(t, p.files("cuda/include/cccl"))
}

func TestItCopiesAllOfCuDNN(t *testing.T) {
	p := newProject(t)
	for _, part := range []string{"", "_graph", "_engines_of_the_future"} {
		p.library("libcudnn"+part+".so.9", ".14.0")
	}
	p.library("libcudnn_of_the_past.so.8", ".9.7")
	p.make("cudnn")
	assert.Equal(t, []string{".so.9", "_engines_of_the_future.so.9", "_graph.so.9"}, p.files("cuda/lib/libcudnn"))
	_, err := p.find("cudnn=9.14", "cublas", "nvrtc")
	assert.NoError(t, err)
}

func TestASecondRunTouchesOnlyItsOwnFiles(t *testing.T) {
	p := newProject(t)
	p.write(p.dist, "cuda/kernels.cu", "mine")
	p.write(p.dist, "cuda/include/cuda.h", "#define CUDA_VERSION 12040\n") // The same as the toolkit's.
	p.make("nvrtc", "cublas")
	p.write(p.dist, "cuda/include/cub/mine.h", "mine")
	p.write(p.dist, "cuda/include/cuda_fp16.h", "edited")
	p.write(p.dist, "cuda/lib/libcublasLt.so.12", "")
	require.NoError(t, os.Remove(filepath.Join(p.dist, "cuda/lib/libnvrtc.so.12")))
	p.write(p.toolkit, "include/crt/host_defines.h", "newer")

	assert.Contains(t, strings.Join(p.make("nvrtc", "cublas").Warnings, "\n"), "cuda_fp16.h, which was changed")
	tree := p.tree()
	assert.Equal(t, "edited", tree["cuda/include/cuda_fp16.h"])
	assert.Equal(t, "newer", tree["cuda/include/crt/host_defines.h"])
	assert.NotEmpty(t, tree["cuda/lib/libcublasLt.so.12"])
	assert.NotEmpty(t, tree["cuda/lib/libnvrtc.so.12"])

	p.write(p.toolkit, "include/cuda_fp16.h", "newer")
	p.fails("cuda_fp16.h, which is yours or was changed by you", "nvrtc")

	p.make()
	assert.Equal(t, []string{"cuda/include/cub/mine.h", "cuda/include/cuda.h", "cuda/include/cuda_fp16.h", "cuda/kernels.cu"}, p.files(""))
}

func TestTheActivePythonDoesNotChooseTheToolkit(t *testing.T) {
	p := newProject(t)
	venv := t.TempDir()
	p.write(venv, "pyvenv.cfg", "home = /usr/bin\n")
	testenv.WriteFile(t, filepath.Join(venv, "bin/python"), "#!/bin/sh\n", 0o755)
	for _, library := range []string{"cuda_runtime/lib/libcudart.so.12", "cublas/lib/libcublas.so.12"} {
		p.compile(filepath.Join(venv, "lib/python3.12/site-packages/nvidia", library), nil)
	}
	environ := []string{"CUDA_HOME=" + p.toolkit, "VIRTUAL_ENV=" + venv, "PATH=" + venv + "/bin"}
	options := resolve.Options{Machine: host.WithEnviron(host.Real(), environ), Require: []component.Name{"cublas"}}
	result, err := bundle.Make(t.Context(), p.dist, bundle.Options{Options: options})
	require.NoError(t, err)
	assert.Equal(t, p.toolkit, result.Toolkit.Root)
}

func TestNothingIsLeftWhenNothingIsNeeded(t *testing.T) {
	p := newProject(t)
	assert.Nil(t, p.make().Toolkit)
	assert.Empty(t, p.tree())
	p.make("nvrtc")
	p.make()
	assert.Empty(t, p.tree())
}

func TestRefusals(t *testing.T) {
	p := newProject(t)
	p.fails("nvcc is neither", "nvcc")
	p.fails("cudart-static is neither", "cudart-static")
	p.fails("comes with the driver", "nvml")
	p.fails("lacks cufft", "cufft")

	p.library("libcurand.so.10", ".3")
	p.library("libcufft.so.11", ".2", "libcurand.so.10")
	require.NoError(t, os.Remove(filepath.Join(p.toolkit, "lib64/libcurand.so.10")))
	require.NoError(t, os.Remove(filepath.Join(p.toolkit, "lib64/libcurand.so.10.3")))
	p.fails("needs libcurand.so.10", "cufft")

	require.NoError(t, os.Symlink(p.toolkit, filepath.Join(p.dist, "cuda")))
	p.fails("a link or a file has that name", "cublas")
	require.NoError(t, os.Remove(filepath.Join(p.dist, "cuda")))

	p.make("cublas")
	marker := p.tree()["cuda/cuda-env-bundle"]
	for text, message := range map[string]string{
		"cuda-env bundle 2\n": "has format 2",
		marker + "file " + strings.Repeat("0", 64) + " app\n": "app, which is no part of a bundle",
	} {
		p.write(p.dist, "cuda/cuda-env-bundle", text)
		p.fails(message, "cublas")
	}
	p.write(p.dist, "cuda/cuda-env-bundle", marker)

	lock := flock.New(filepath.Join(p.dist, "cuda/.cuda-env-lock"))
	require.NoError(t, lock.Lock())
	p.fails("another cuda-env", "cublas")
	require.NoError(t, lock.Unlock())
}

func TestAnInterruptOrAKillLeavesNoHalfBundle(t *testing.T) {
	p := newProject(t)
	p.make("cublas")
	whole := p.tree()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := bundle.Make(cancelled, p.dist, p.options("nvrtc"))
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, whole, p.tree())

	// This is what a kill between two renames leaves.
	p.make("cublas", "nvrtc")
	marker := filepath.Join(p.dist, "cuda/cuda-env-bundle")
	require.NoError(t, os.Rename(marker, marker+".unfinished"))
	p.write(p.dist, "cuda/.cuda-env-staging/0", "\x7fELF and no more")
	_, err = p.find()
	require.ErrorContains(t, err, "was not finished")
	p.make("cublas")
	assert.Equal(t, whole, p.tree())
}

func TestAFullDiskKeepsTheEarlierBundle(t *testing.T) {
	p := newProject(t)
	if output, err := exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "none", p.dist).CombinedOutput(); err != nil {
		testenv.Skip(t, "needs a mount namespace: %v: %s", err, output)
	}
	p.write(p.toolkit, "include/cuda_fp16.h", strings.Repeat("large\n", 1<<20))
	const script = `mount -t tmpfs -o size=1m none "$DIST" && cd "$DIST" || exit
		bundle() { "$CUDA_ENV" --root "$TOOLKIT" bundle . --require "$1" 2>&1; }
		bundle nvrtc && exit 1; ls -A | grep . && exit 2
		bundle cublas && before=$(find . -ls | awk '{print $1, $NF}') || exit 3
		bundle nvrtc && exit 4; [ "$(find . -ls | awk '{print $1, $NF}')" = "$before" ]`
	cmd := exec.Command("unshare", "-rm", "sh", "-c", script)
	cmd.Env = append(os.Environ(), "DIST="+p.dist, "TOOLKIT="+p.toolkit, "CUDA_ENV="+testenv.Command(t, filepath.Join(t.TempDir(), "cuda-env")))
	assert.Contains(t, testenv.Run(t, cmd), "no space left on device; no file was changed")
}

func TestItFindsTheLicenceOfEachKindOfPackage(t *testing.T) {
	p := newProject(t)
	nvrtc := []string{"libnvrtc.so.12", "libnvrtc-builtins.so.12.4"}
	cache, top := t.TempDir(), t.TempDir()
	p.write(cache, "info/licenses/LICENSE", "conda")
	for root, files := range map[string]map[string]string{
		"store":   {"licenses/cuda_nvrtc/LICENSE": "store", "licenses/libcublas/LICENSE": "another"},
		"archive": {"LICENSE": "archive", "../LICENSE": "another"},
		"conda": {
			"LICENSE":                      "another",
			"conda-meta/cuda-nvrtc-1.json": `{"files": ["lib/libnvrtc.so.12"], "extracted_package_dir": "` + cache + `"}`,
		},
		"wheel/site-packages/nvidia/cuda_nvrtc": {
			"../../nvidia_cuda_nvrtc_cu12-12.4.dist-info/RECORD":               "nvidia/cuda_nvrtc/lib/libnvrtc.so.12,sha256=x,1\n",
			"../../nvidia_cuda_nvrtc_cu12-12.4.dist-info/licenses/License.txt": "wheel",
		},
	} {
		q := project{t, t.TempDir(), filepath.Join(top, root)}
		require.NoError(t, os.CopyFS(filepath.Join(q.toolkit, "include"), os.DirFS(filepath.Join(p.toolkit, "include"))))
		for _, name := range nvrtc {
			content, err := os.ReadFile(filepath.Join(p.toolkit, "lib64", name))
			require.NoError(t, err)
			files["lib/"+name] = string(content)
		}
		for name, content := range files {
			q.write(q.toolkit, name, content)
		}
		q.make("nvrtc")
		licences := q.files("cuda/licenses/nvrtc/")
		require.Len(t, licences, 1, root)
		kind, _, _ := strings.Cut(root, "/")
		assert.Equal(t, kind, q.tree()["cuda/licenses/nvrtc/"+licences[0]])
	}

	require.NoError(t, os.Remove(filepath.Join(p.toolkit, "EULA.txt")))
	assert.Contains(t, strings.Join(p.make("cublas").Warnings, "\n"), "found no licence file for cublas")
}

func TestWindowsBuildUnderWine(t *testing.T) {
	t.Parallel()
	work := t.TempDir()
	p := project{t, filepath.Join(work, "dist"), filepath.Join(work, "toolkit")}
	for name, function := range map[string]string{"cudart64_12": "cudaMalloc", "cublas64_12": "cublasCreate_v2", "cublasLt64_12": "cublasLtCreate"} {
		require.NoError(t, os.MkdirAll(filepath.Join(p.toolkit, "bin"), 0o755))
		testenv.DLL(t, filepath.Join(p.toolkit, "bin", name+".dll"), "__declspec(dllexport) int "+function+"(void) { return 0; }")
	}
	testenv.Build(t, filepath.Join(p.dist, "bin/customer.exe"), []string{"GOOS=windows", "GOARCH=amd64"}, "./internal/bundle/testdata/customer")
	command := testenv.Command(t, filepath.Join(work, "cuda-env.exe"))
	for _, required := range []string{"cublas,cudart", "cublas"} {
		testenv.Run(t, testenv.Wine(t, command, "--root", testenv.WinePath(p.toolkit), "bundle", testenv.WinePath(p.dist), "--require", required))
	}
	assert.Equal(t, []string{"bin/cublas64_12.dll", "bin/cublasLt64_12.dll", "bin/customer.exe", "cuda/cuda-env-bundle"}, p.files(""))

	moved := filepath.Join(work, "moved here")
	require.NoError(t, os.Rename(p.dist, moved))
	customer := testenv.Wine(t, filepath.Join(moved, "bin/customer.exe"), "load", "cublas", "cublasCreate_v2")
	customer.Env = append(customer.Env, "CUDA_PATH="+testenv.WinePath(p.toolkit))
	assert.Equal(t, "bundle 12 [] "+testenv.WinePath(filepath.Join(moved, "bin/cublas64_12.dll")), strings.TrimSpace(testenv.Run(t, customer)))
}

// runningProgram is a machine on which the search runs inside another program.
type runningProgram struct {
	host.Machine
	file string
}

func (m runningProgram) Executable() string { return m.file }

func TestALackingBundleSendsTheCustomerToTheSupplier(t *testing.T) {
	p := newProject(t)
	p.make(component.NVRTC)
	machine := runningProgram{host.Real(), filepath.Join(p.dist, "app")}
	result, err := discover.Find(discover.Query{Machine: machine, InLibrary: true})
	require.NoError(t, err)
	_, err = result.Chosen.Library("cufft")
	assert.ErrorContains(t, err, "ask its supplier for a release whose bundle has cufft")
}
