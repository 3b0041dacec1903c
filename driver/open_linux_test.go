package driver_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
	"github.com/cudaenv/cudaenv/toolkit"
)

func condaTarget(t *testing.T, version, path string) string {
	t.Helper()
	return filepath.Join(testenv.Conda(t, version), "targets/x86_64-linux", path)
}

// unusableDrivers returns files called libcuda.so.1, each in a directory of its own, by what is wrong with them.
func unusableDrivers(t *testing.T) map[string]string {
	t.Helper()
	good := must(os.ReadFile(cudadouble.Library(t)))
	foreign := bytes.Clone(good)
	foreign[18] = 21 // PowerPC.
	files := map[string]string{}
	for fault, content := range map[string][]byte{
		"empty": {}, "truncated": good[:len(good)/4], "processor": foreign, "not a program": []byte("INPUT(libcuda.so)"),
		"stub": must(os.ReadFile(condaTarget(t, "12.9", "lib/stubs/libcuda.so"))),
	} {
		files[fault] = filepath.Join(t.TempDir(), "libcuda.so.1")
		require.NoError(t, os.WriteFile(files[fault], content, 0o755))
	}
	files["regular"] = filepath.Join(t.TempDir(), "libcuda.so.1")
	require.NoError(t, syscall.Mkfifo(files["regular"], 0o644))
	return files
}

func TestOpenFileRefusals(t *testing.T) {
	files := unusableDrivers(t)
	files["no such file"] = filepath.Join(t.TempDir(), "libcuda.so.1")
	files["cuInit"] = cudadouble.Options{Without: []string{"cuInit"}}.Library(t)
	for fault, file := range files {
		_, err := driver.OpenFile(file)
		require.ErrorContains(t, err, file)
		assert.Contains(t, strings.ReplaceAll(err.Error(), file, ""), fault)
		assert.Equal(t, fault == "stub", errors.Is(err, driver.ErrStubLibrary), fault)
		assert.NotContains(t, dlinfo.LoadedFiles(), file)
	}
}

func TestOpenPassesOverUnusableFiles(t *testing.T) {
	if !testenv.InChild() {
		var directories []string
		for _, file := range unusableDrivers(t) {
			directories = append(directories, filepath.Dir(file))
		}
		target, link := cudadouble.Library(t), filepath.Join(t.TempDir(), "libcuda.so.1")
		require.NoError(t, os.Symlink(target, link))
		testenv.RunInChild(t, "LD_LIBRARY_PATH="+strings.Join(append(directories, filepath.Dir(link)), ":"), "WANT="+must(filepath.EvalSymlinks(target)))
		return
	}
	d := must(driver.Open())
	assert.Equal(t, os.Getenv("WANT"), d.File())
	assert.Equal(t, 1, must(d.DeviceCount()))
	require.NoError(t, d.Close())
	assert.NotContains(t, dlinfo.LoadedFiles(), d.File())
}

func TestVersionAnswersWhereInitFails(t *testing.T) {
	t.Setenv("CUDADOUBLE_VERSION", "12040")
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	d := must(driver.OpenFile(cudadouble.Library(t)))
	require.ErrorIs(t, errorOf(d.DeviceCount()), driver.ErrNoDevice)
	assert.Equal(t, toolkit.Version{Major: 12, Minor: 4}, must(d.Version()))
	require.NoError(t, d.Close())
}

func TestStartUpErrorsGiveTheirCause(t *testing.T) {
	for code, want := range map[string]string{
		"3": "cuInit was not called", "34": "stubs", "35": "older", "36": "newer", "46": "compute mode", "100": "CUDA_VISIBLE_DEVICES",
		"101": "ordinal", "201": "current", "209": "capability", "218": "log", "221": "ptxjitcompiler", "222": "cubin",
		"304": "sandbox", "802": "Fabric Manager", "803": "reboot", "804": "compat", "999": "nvidia_uvm",
	} {
		t.Setenv("CUDADOUBLE_INIT", code)
		d := must(driver.OpenFile(cudadouble.Library(t)))
		var failure *driver.Error
		require.ErrorAs(t, d.Init(), &failure)
		assert.Regexp(t, `^cuInit: (CUDA_ERROR_|cudaError)\w+ \(`+code+`\).*; likely cause: .*`+want, failure.Error())
		require.NoError(t, d.Close())
	}
	t.Setenv("CUDADOUBLE_INIT", "12345")
	d := must(driver.OpenFile(cudadouble.Library(t)))
	require.ErrorIs(t, d.Init(), driver.Code(12345))
	require.EqualError(t, d.Init(), "cuInit: CUDA error (12345)")
	require.NoError(t, d.Close())
}

func TestOldDriver(t *testing.T) {
	file := cudadouble.Options{Without: []string{"cuDeviceGetUuid_v2", "cuFuncGetParamInfo", "cuEventQuery", "cuLaunchKernelEx"}, Kernels: echoEmulation}.Library(t)
	r := doubleRig(t, file)
	r.equal("GPU-00010203-0405-0607-0809-0a0b0c0d0e0f", must(r.device.Properties()).UUID.String())

	_, err := must(r.context.NewEvent(0)).Done()
	r.fails(dlinfo.ErrNoSymbol, err)
	require.ErrorContains(t, err, "cuEventQuery in "+r.driver.File())

	launches(r)
	out := must(driver.Alloc[uint32](r.context, 14))
	r.ok(r.kernel("echo").Launch(driver.ForElements(1), out)) // It cannot be checked, but must not crash.
	r.fails(driver.ErrArgument, r.kernel("empty").Launch(driver.ForElements(1), [1 << 14]byte{}, [1 << 14]byte{}))
	r.fails(driver.ErrArgument, r.kernel("empty").Launch(driver.ForElements(1), slices.Repeat([]any{true}, 1025)...))
}

func TestLaunchReportsEachStep(t *testing.T) {
	r := doubleRig(t, cudadouble.Options{Without: []string{"cuLaunchKernel", "cuLaunchKernelEx"}}.Library(t))
	r.fails(dlinfo.ErrNoSymbol, r.kernel("empty").Launch(driver.ForElements(1)))

	t.Setenv("CUDADOUBLE_FAIL", "cuLaunchKernel:701")
	r = doubleRig(t, cudadouble.Library(t))
	for _, r.context = range []*driver.Context{r.context, must(r.device.NewContext(0))} {
		empty := r.kernel("empty")
		for range 2 {
			err := empty.Launch(driver.ForElements(1))
			r.fails(driver.ErrLaunchOutOfResources, err)
			require.ErrorContains(t, err, "launching empty: cuLaunchKernel")
		}
	}

	// The context is gone behind the package's back, so it cannot be made current.
	empty := r.kernel("empty")
	r.succeeds(foreign(t, r.driver.File()).Func("cuCtxDestroy_v2").Call1(uintptr(r.context.Handle())))
	require.ErrorContains(t, empty.Launch(driver.ForElements(1)), "cuCtxPushCurrent_v2: CUDA_ERROR_INVALID_CONTEXT")
	r.fails(driver.ErrInvalidContext, r.context.Close())
}

func TestUnknownArchitectureHasNoCoreCount(t *testing.T) {
	for capability, want := range map[string]int{"8.0": 4 * 64, "8.6": 4 * 128, "9.9": 0, "42.0": 0} {
		t.Setenv("CUDADOUBLE_CAPABILITY", capability)
		p := must(doubleRig(t, cudadouble.Library(t)).device.Properties())
		cores, known := p.Cores()
		assert.Equal(t, capability, p.Capability.String())
		assert.Equal(t, want, cores)
		assert.Equal(t, want != 0, known)
		assert.Equal(t, known, p.Capability.Architecture() != "")
	}
}

func TestDoubleCanGiveAWrongResult(t *testing.T) {
	t.Setenv("CUDADOUBLE_WRONG_RESULT", "1")
	r := doubleRig(t, cudadouble.Library(t))
	out := must(driver.Alloc[uint32](r.context, 3))
	r.ok(r.kernel("cudaenv_proof").Launch(driver.ForElements(3), out, uint32(3)))
	r.equal([]uint32{1, 2, 6}, must(out.Download()))
}

func TestTwoLibrariesDoNotMix(t *testing.T) {
	a, b := doubleRig(t, cudadouble.Library(t)), doubleRig(t, cudadouble.Library(t))
	a.fails(driver.ErrArgument, driver.Copy(must(driver.Alloc[byte](a.context, 1)), 0, must(driver.Alloc[byte](b.context, 1)), 0, 1))
	a.fails(driver.ErrArgument, a.context.DefaultStream().Wait(must(b.context.NewEvent(0))))
	a.fails(driver.ErrArgument, a.context.Do(func(t *driver.Thread) error { return t.Push(b.context) }))
	a.ok(a.device.ResetPrimaryContext())
	b.ok(b.context.Synchronize())
}

func TestEveryCutOfACubinIsRefused(t *testing.T) {
	for _, version := range []string{"12.4", "13.0"} {
		file := filepath.Join(t.TempDir(), "kernels.cubin")
		testenv.Run(t, exec.Command(filepath.Join(testenv.Conda(t, version), "bin/ptxas"), "-arch=sm_90", "-o", file, "testdata/kernels.ptx"))
		cubin, r := must(os.ReadFile(file)), doubleRig(t, cudadouble.Library(t))
		for length := len("\x7fELF"); length < len(cubin); length++ {
			r.fails(driver.ErrArgument, errorOf(r.context.LoadModule(cubin[:length])))
		}
		module := must(r.context.LoadModule(cubin))
		table := must(driver.Global[uint32](module, "table"))
		r.ok(must(module.Function("cudaenv_proof")).Launch(driver.ForElements(4), table, uint32(4)))
		r.equal(squaresPlusOne(4), must(table.Download()))
	}
}

func TestEveryCutOfAFatbinIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "kernels.fatbin")
	testenv.Run(t, exec.Command(filepath.Join(testenv.Conda(t, "13.0"), "bin/fatbinary"), "--create="+file, "--image3=kind=ptx,sm=75,file=testdata/kernels.ptx"))
	fatbin, r := must(os.ReadFile(file)), doubleRig(t, cudadouble.Library(t))
	for length := 4; length < len(fatbin); length++ {
		r.fails(driver.ErrArgument, errorOf(r.context.LoadModule(fatbin[:length])))
	}
	r.fails(driver.ErrInvalidImage, errorOf(r.context.LoadModule(fatbin))) // It reaches the double, which reads no fatbins.
}
