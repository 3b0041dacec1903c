package inspect_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/inspect"
	"github.com/cudaenv/cudaenv/internal/object"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// kernelProgram exits with 0 only if its kernel ran.
const kernelProgram = `#include <stdio.h>
__global__ void answer(int *x) { *x = 42; }
int main() {
  int *x, result = 0;
  cudaError_t e = cudaMalloc(&x, sizeof result);
  if (!e) { answer<<<1, 1>>>(x); e = cudaGetLastError(); }
  if (!e) e = cudaMemcpy(&result, x, sizeof result, cudaMemcpyDeviceToHost);
  puts(cudaGetErrorName(e));
  return e || result != 42;
}
`

// agreesWithCuobjdump compares every image, repeats included.
func agreesWithCuobjdump(t *testing.T, path string) {
	t.Helper()
	file, err := object.Open(path)
	require.NoError(t, err)
	var ours, theirs []string
	for _, module := range slices.Concat(file.Modules, file.Prelinked) {
		for _, image := range module.Images {
			if !image.LTO {
				ours = append(ours, strings.TrimSuffix(image.String(), "f")) // cuobjdump calls sm_100f sm_100.
			}
		}
	}
	listing := testenv.Run(t, exec.Command(filepath.Join(testenv.Conda(t, "inspect"), "bin/cuobjdump"), "-all", "-lelf", "-lptx", path))
	for _, match := range regexp.MustCompile(`(?m)sm_(\d+a?)f?\.(cubin|ptx)$`).FindAllStringSubmatch(listing, -1) {
		theirs = append(theirs, map[string]string{"cubin": "sm_", "ptx": "compute_"}[match[2]]+match[1])
	}
	require.NotEmpty(t, theirs, listing)
	assert.ElementsMatch(t, theirs, ours, path)
}

func targets(report *inspect.Report) string {
	var names []string
	for _, target := range report.Files[0].Targets {
		names = append(names, target.Name)
	}
	return strings.Join(names, " ")
}

func TestTargetsAgreeWithCuobjdump(t *testing.T) {
	t.Parallel()
	for _, release := range []string{"12.4", "12.9", "13.0"} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			prefix, lab := testenv.Conda(t, release), newLab(t)
			major, _, _ := strings.Cut(release, ".")
			lab.write("k.cu", kernelProgram)
			// Most of nvcc's time goes into the C++ library's headers, which are much shorter for C++03.
			nvcc := func(arguments string) {
				lab.run(filepath.Join(prefix, "bin/nvcc"), strings.Fields("-std=c++03 "+arguments)...)
			}
			many, want := "-gencode=arch=compute_80,code=[sm_80,compute_80] -gencode=arch=compute_90a,code=sm_90a ", "sm_80 sm_90a compute_80"
			newest := "sm_90a"
			if release != "12.4" {
				many, want, newest = many+"-gencode=arch=compute_100f,code=sm_100f ", "sm_80 sm_90a sm_100f compute_80", "sm_100f"
			}
			const one = "-gencode=arch=compute_80,code=sm_80 "
			nvcc(many + "--no-compress -c k.cu -o plain.o")
			nvcc(one + "-Xfatbin -compress-all -Xcompiler -fPIC -c k.cu -o compressed.o")
			nvcc("-arch=sm_80 -dc k.cu -o relocatable.o")
			nvcc(one + "plain.o -o static") // With the suffix a, the link-time cubin of 12.4 disagrees with itself.
			nvcc(one + "-Xfatbin -compress-all -cudart shared -shared compressed.o -o shared.so")
			nvcc("-arch=sm_80 -rdc=true relocatable.o -o linked")
			nvcc("-arch=compute_80 -ptx k.cu")
			nvcc("-arch=sm_90a -cubin k.ptx -o a.cubin")
			nvcc("-arch=" + newest + " -cubin k.ptx -o newest.cubin")
			nvcc("-arch=sm_86 -fatbin k.ptx")
			lab.run("ar", "rcs", "all.a", "plain.o", "compressed.o", "relocatable.o")

			for name, want := range map[string]string{
				"plain.o": want, "static": want, "all.a": want, "compressed.o": "sm_80", "shared.so": "sm_80", "relocatable.o": "sm_80 compute_80",
				"linked": "sm_80 compute_80", "k.ptx": "compute_80", "a.cubin": "sm_90a", "newest.cubin": newest, "k.fatbin": "sm_86 compute_86",
			} {
				report := lab.check(name, "")
				assert.Equal(t, want, targets(report), name)
				assert.Equal(t, major, report.LeastDriver.CUDA[:2], name)
				if !strings.HasSuffix(name, ".ptx") && !strings.HasSuffix(name, ".cubin") { // It lists only fatbins by target.
					agreesWithCuobjdump(t, lab.path(name))
				}
				if name != "k.ptx" {
					refusesEveryCut(t, lab.path(name))
				}
			}

			// The cubin that nvcc links in for its default GPU has no kernels, and must not count.
			nvcc("-Wno-deprecated-gpu-targets compressed.o -o default-stub")
			assert.Equal(t, "sm_80", targets(lab.check("default-stub", "")))
			lab.expect("default-stub", "7.5", inspect.Fails, "only for sm_80")
			lab.expect("default-stub", "8.6", inspect.Runs)
			lab.expect("default-stub", "8.6 driver 11.8", inspect.Fails, "was built with CUDA "+major)
			lab.expect("static", "8.9 driver "+major+".0", inspect.Runs, "runs natively")
			lab.expect("linked", "9.0 driver "+release, inspect.Runs, "JIT")

			// With no cubins, nvcc leaves the whole link to the driver.
			lab.write("empty.c", "int main(void) {}")
			nvcc("-gencode=arch=compute_80,code=compute_80 -rdc=true k.cu -o unlinked")
			lab.expect("unlinked", "9.0", inspect.Runs, "JIT")
			lab.expect("unlinked", "7.5", inspect.Fails)

			// A file whose only cubin is the link-time one, as cuFFT's is.
			nvcc("-Wno-deprecated-gpu-targets -Xfatbin -compress-all empty.c -o no-kernels")
			lab.expect("no-kernels", "9.0", inspect.Runs, "none of its own")

			// A source file with no kernels still gets a module, which asks nothing of the driver or the GPU.
			lab.write("host.cu", "int host() { return 0; }")
			nvcc("-gencode=arch=compute_90,code=compute_90 -c host.cu -o host.o")
			assert.Empty(t, lab.expect("host.o", "7.5 driver 11.8", inspect.Runs, "none of its own").LeastDriver)

			lab.run("objcopy", "--rename-section", ".nv_fatbin=.other", "default-stub", "renamed")
			lab.expect("renamed", "9.0", inspect.Fails, "only for sm_80")

			// As sstrip leaves it.
			data := lab.read("default-stub")
			clear(data[40:48])
			clear(data[60:64])
			lab.write("no-sections", string(data))
			lab.expect("no-sections", "9.0", inspect.Fails, "only for sm_80")
		})
	}
}

func refusesEveryCut(t *testing.T, path string) {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	for size := 4; size < len(data)-1; size += 1 + len(data)/300 {
		if size == len("!<arch>\n") {
			continue // A whole archive, with no members.
		}
		_, err := object.Read(bytes.NewReader(data[:size]), int64(size), path)
		assert.ErrorIs(t, err, object.ErrDamaged, path+" cut to "+strconv.Itoa(size))
	}
}

func TestNVIDIAsOwnLibraries(t *testing.T) {
	t.Parallel()
	library := filepath.Join(testenv.Conda(t, "inspect"), "lib/libnvjpeg.so.13")
	agreesWithCuobjdump(t, library)
	agreesWithCuobjdump(t, filepath.Join(testenv.Conda(t, "12.9"), "targets/x86_64-linux/lib/libcudadevrt.a"))
	lab := newLab(t)
	lab.program("app", build{needs: []string{library}, runpath: filepath.Dir(library)})
	lab.expect("app", "9.0 driver 13.0", inspect.Runs)
	lab.expect("app", "7.0", inspect.Fails, "libnvjpeg.so.13: has no kernels for compute capability 7.0", "CUDA 12.9 or older")
	lab.expect("app", "9.0 driver 12.9", inspect.Fails, "needs libnvjpeg.so.13 from CUDA 13", "update the driver to 580")
}

func TestRealReleasesHideEachOther(t *testing.T) {
	t.Parallel()
	older, newer := testenv.Conda(t, "12.4")+"/targets/x86_64-linux/lib", testenv.Conda(t, "12.9")+"/targets/x86_64-linux/lib"
	lab := newLab(t)
	lab.program("old-call", build{needs: []string{newer + "/libcudart.so.12"}, runpath: newer, calls: "cudaFree"})
	lab.program("new-call", build{needs: []string{newer + "/libcudart.so.12"}, runpath: newer, calls: "cudaLibraryLoadData"})
	lab.program("no-runpath", build{needs: []string{newer + "/libcudart.so.12"}, calls: "cudaLibraryLoadData"})
	lab.program("nvrtc", build{needs: []string{newer + "/libnvrtc.so.12"}, runpath: newer})

	lab.libraryPath = older
	lab.expect("old-call", "", inspect.Runs, "warning", "(12.4.127) from LD_LIBRARY_PATH, which hides", "(12.9.79)")
	lab.expect("no-runpath", "", inspect.Fails, "needs a newer libcudart.so.12")
	lab.failsUntilFixed("new-call", "lacks cudaLibraryLoadData")

	lab.libraryPath = older + ":" + newer
	lab.failsUntilFixed("no-runpath", "lacks cudaLibraryLoadData and hides")
	lab.libraryPath = newer + ":" + older
	assert.Empty(t, lab.check("no-runpath", "").Findings)

	// The real stubs, known by their content.
	lab.write("copied/libnvrtc.so.12", string(must(os.ReadFile(newer+"/stubs/libnvrtc.so"))))
	lab.write("driver/libcuda.so.1", string(must(os.ReadFile(newer+"/stubs/libcuda.so"))))
	lab.libraryPath = lab.path("copied")
	lab.expect("nvrtc", "", inspect.Fails, "gets a stub for libnvrtc.so.12", "unset LD_LIBRARY_PATH")
	lab.libraryPath = lab.path("driver") + ":/kept"
	lab.expect("old-call", "", inspect.Fails, "gets a stub for libcuda.so.1", "export LD_LIBRARY_PATH=/kept")
}

func TestNVRTCNeedsItsBuiltins(t *testing.T) {
	t.Parallel()
	lab, dir := newLab(t), testenv.Conda(t, "12.9")+"/targets/x86_64-linux/lib"
	lab.program("jit/app", build{needs: []string{dir + "/libnvrtc.so.12"}, runpath: "$ORIGIN"})
	lab.write("jit/libnvrtc.so.12", string(lab.read(dir+"/libnvrtc.so.12")))
	lab.selfContained("jit", inspect.Fails, "opens libnvrtc-builtins.so.12.9 at run time")
	lab.write("jit/libnvrtc-builtins.so.12.9", string(lab.read(dir+"/libnvrtc-builtins.so.12.9")))
	assert.Empty(t, lab.selfContained("jit", inspect.Runs).Findings)
}
