package compute_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/compute"
	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// inChild reports whether this is the process that runs the test. If not, it starts one with the variables
// that machine gives: drivers read theirs only once.
func inChild(t *testing.T, machine ...func(*testing.T) []string) bool {
	t.Helper()
	if testenv.InChild() {
		return true
	}
	t.Parallel()
	testenv.RunInChild(t, variables(t, machine...)...)
	return false
}

func variables(t *testing.T, machine ...func(*testing.T) []string) (all []string) {
	var libraries []string
	for _, part := range machine {
		for _, setting := range part(t) {
			if directory, found := strings.CutPrefix(setting, "LD_LIBRARY_PATH="); found {
				libraries = append(libraries, directory)
				setting = "LD_LIBRARY_PATH=" + strings.Join(libraries, ":")
			}
			all = append(all, setting)
		}
	}
	return all
}

func with(variables ...string) func(*testing.T) []string {
	return func(*testing.T) []string { return variables }
}

func noGPU(*testing.T) []string { return []string{"CUDA_VISIBLE_DEVICES="} }

func noOpenCL(t *testing.T) []string { return onlyVendors(t, t.TempDir()) }

// onlyVendors puts Debian's loader first: others also load the drivers that OCL_ICD_FILENAMES names.
func onlyVendors(t *testing.T, vendors string) []string {
	loaders, _ := filepath.Glob("/usr/lib/*-linux-gnu/libOpenCL.so.1")
	if len(loaders) == 0 {
		testenv.Skip(t, "needs an OpenCL loader (Debian: ocl-icd-libopencl1)")
	}
	require.NoError(t, os.Symlink(loaders[len(loaders)-1], filepath.Join(vendors, "libOpenCL.so.1")))
	return []string{"LD_LIBRARY_PATH=" + vendors, "OCL_ICD_VENDORS=" + vendors, "OCL_ICD_PLATFORM_SORT=none"}
}

// madeUpOpenCL has the platforms of testdata/icd.c, beside a driver that is gone.
func madeUpOpenCL(t *testing.T) []string {
	testenv.File(t, "/usr/include/CL/cl_icd.h", "opencl-c-headers")
	source, err := os.ReadFile(testenv.File(t, "testdata/icd.c", "none: run the tests in the checkout"))
	require.NoError(t, err)
	vendors := t.TempDir()
	write(t, vendors, "gone.icd", "libgone.so\n")
	write(t, vendors, "test.icd", testenv.SharedLibrary(t, filepath.Join(vendors, "libicd.so"), string(source))+"\n")
	return onlyVendors(t, vendors)
}

func names(t *testing.T, config compute.Config) (names []string) {
	t.Helper()
	devices, err := compute.Devices(config)
	require.NoError(t, err)
	require.Len(t, devices, compute.Count(config))
	for _, device := range devices {
		names = append(names, device.Name)
	}
	return names
}

func TestBrokenPlatformsHideNoOthers(t *testing.T) {
	if !inChild(t, noGPU, madeUpOpenCL) {
		return
	}
	platforms, problems := compute.Platforms()
	// Where NVIDIA's driver is installed, CUDA is a platform even with its GPUs hidden.
	platforms = slices.DeleteFunc(platforms, func(p compute.Platform) bool { return p.Backend == compute.CUDA && len(p.Devices) == 0 })
	require.Len(t, platforms, 5)
	red := platforms[2]
	assert.Equal(t, []any{compute.OpenCL, "Red", compute.AMD, "OpenCL 2.1 AMD-APP (3513.0)"}, []any{red.Backend, red.Name, red.Vendor, red.Version})
	assert.NotZero(t, red.Handle)
	require.Len(t, red.Devices, 2)
	device := red.Devices[1]
	assert.Equal(t, []any{"Red discrete", "Red", compute.GPU, uint64(6 << 30), 24, driver.Capability{}, 0},
		[]any{device.Name, device.Platform, device.Type, device.Memory, device.ComputeUnits, device.Capability, device.Cores})

	require.Equal(t, compute.CUDA, problems[0].Backend)
	var texts []string
	for _, problem := range problems[1:] {
		texts = append(texts, problem.Error())
	}
	assert.Equal(t, []string{
		"opencl: platform Broken: clGetDeviceIDs: CL_OUT_OF_HOST_MEMORY (-6)",
		"opencl: platform Blue: device Blue FPGA: it cannot build kernels: its driver has no compiler",
		"opencl: platform Red: device Red mute: clGetDeviceInfo of property 0x102c: CL_INVALID_DEVICE (-33)",
		"opencl: platform Red: device Red unplugged: its driver reports it as unavailable",
		`opencl: platform Old: device Old GPU: it has "OpenCL 1.1 Mesa 22.3.6", and OpenCL 1.2 or later is needed: install a newer driver`,
		"opencl: platform Empty: it has no device",
	}, texts)
}

func TestChoosingADevice(t *testing.T) {
	if !inChild(t, noGPU, madeUpOpenCL) {
		return
	}
	all := []string{"Red busy", "Red discrete", "Blue integrated", "Blue CPU", "Blue FPGA"}
	for config, want := range map[compute.Config][]string{
		{}:                                       all,
		{Backend: compute.OpenCL, Index: 9}:      all,
		{Vendor: compute.NVIDIA}:                 all,
		{Vendor: compute.AMD}:                    all[:2],
		{Vendor: compute.Intel}:                  all[2:],
		{Vendor: "intel", Type: compute.GPU}:     {"Blue integrated"},
		{Vendor: compute.AMD, Type: compute.CPU}: {"Blue CPU"},
		{Type: compute.GPU}:                      all[:3],
		{Type: compute.Accelerator}:              {"Blue FPGA"},
	} {
		assert.Equal(t, want, names(t, config), "%+v", config)
	}

	assert.Equal(t, "Red discrete", open(t, compute.Config{}).Info().Name, "the busy one gives way")
	assert.Equal(t, "Blue CPU", open(t, compute.Config{Vendor: compute.Intel, Index: 1}).Info().Name)
	_, err := compute.Open(compute.Config{Backend: compute.OpenCL})
	require.EqualError(t, err, "opencl: cannot open Red busy: clCreateContext: CL_DEVICE_NOT_AVAILABLE (-2)")
	_, err = compute.Open(compute.Config{Vendor: compute.AMD, Index: 2})
	require.EqualError(t, err, "no such device: the index 2 is out of range; choose from:\n"+
		"  0: Red busy (opencl, Red, gpu)\n  1: Red discrete (opencl, Red, gpu)")
}

func TestNoDeviceSaysWhyForEachBackend(t *testing.T) {
	if !inChild(t, noGPU, noOpenCL) {
		return
	}
	assert.Zero(t, compute.Count(compute.Config{}))
	_, err := compute.Open(compute.Config{})
	require.ErrorIs(t, err, compute.ErrNoDevice)
	assert.Regexp(t, `(?s)\ncuda: .+\nopencl: .*(finds no platform|no OpenCL loader).*install`, err.Error())

	_, err = compute.Open(compute.Config{Backend: compute.OpenCL})
	var reason *compute.BackendError
	require.ErrorAs(t, err, &reason)
	assert.Equal(t, compute.OpenCL, reason.Backend)
}

func TestWrongConfig(t *testing.T) {
	for _, config := range []compute.Config{{Backend: "metal"}, {Type: "GPU"}} {
		_, err := compute.Open(config)
		require.ErrorIs(t, err, compute.ErrArgument)
		assert.Zero(t, compute.Count(config))
	}
	platforms, problems := compute.Platforms("metal", "metal")
	assert.Empty(t, platforms)
	require.Len(t, problems, 1)
	require.ErrorIs(t, problems[0], compute.ErrArgument)
}
