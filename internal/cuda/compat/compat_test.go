package compat_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func v(text string) version.Version {
	parsed, _ := version.Parse(text)
	return parsed
}

func hardware(driver string, gpus ...int) compat.Hardware {
	h := compat.Hardware{Driver: v(driver)}
	for _, number := range gpus {
		h.GPUs = append(h.GPUs, compat.GPU{Capability: compat.FromNumber(number)})
	}
	return h
}

func TestRunsOn(t *testing.T) {
	t.Parallel()
	for name, want := range map[string][]int{
		"sm_80": {80, 86, 89}, "sm_87": {87}, "sm_90a": {90}, "sm_100": {100, 103}, "sm_101": {101}, "sm_100f": {100, 103},
		"compute_100a": {100}, "compute_100f": {100, 103}, "compute_120f": {120, 121}, "compute_101": {101, 103, 110, 120, 121},
	} {
		code, ok := compat.ParseCode(name)
		require.True(t, ok, name)
		assert.Equal(t, name, code.String())
		var got []int
		for _, gpu := range []int{75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121} {
			if code.RunsOn(compat.FromNumber(gpu)) {
				got = append(got, gpu)
			}
		}
		assert.Equal(t, want, got, name)
	}
	for _, name := range []string{"", "sm", "sm_", "sm_9", "sm_90af", "sm_90fa", "lto_90", "sm_-90", "sm_99999"} {
		_, ok := compat.ParseCode(name)
		assert.False(t, ok, name)
	}
}

// nvlink accepts a cubin for the GPUs that run it, and ptxas accepts PTX likewise.
func TestRunsOnAgreesWithNVIDIAsTools(t *testing.T) {
	t.Parallel()
	for _, release := range []string{"12.9", "13.0"} {
		known := compat.Toolkit{Version: v(release)}.Capabilities()
		for _, from := range known {
			for _, suffix := range []compat.Suffix{compat.NoSuffix, compat.FamilyWide} {
				if suffix != "" && from.Major < 10 {
					continue
				}
				cubin := compat.Code{Capability: from, Suffix: suffix}
				t.Run(release+" "+cubin.String(), func(t *testing.T) {
					t.Parallel()
					agreesWithTools(t, release, cubin, known)
				})
			}
		}
	}
}

func agreesWithTools(t *testing.T, release string, cubin compat.Code, gpus []compat.Capability) {
	bin, dir := filepath.Join(testenv.Conda(t, release), "bin"), t.TempDir()
	accepts := func(tool string, args ...string) bool {
		cmd := exec.Command(filepath.Join(bin, tool), args...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		return err == nil && len(output) == 0
	}
	// ptxas judges PTX by its .target, so it need not compile a kernel for each GPU.
	header := fmt.Sprintf(".version %s\n.target %s\n.address_size 64\n", compat.ISAOf(v(release)), cubin)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "empty.ptx"), []byte(header), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "k.ptx"), []byte(header+".visible .entry k() { ret; }\n"), 0o600))
	require.True(t, accepts("ptxas", "-c", "-arch="+cubin.String(), "k.ptx", "-o", "k.cubin"), cubin)
	ptx := cubin
	ptx.PTX = true
	for _, gpu := range gpus {
		if gpu.Major != cubin.Capability.Major {
			continue
		}
		arch := "-arch=" + compat.Code{Capability: gpu}.String()
		assert.Equal(t, accepts("nvlink", arch, "k.cubin", "-o", "out"), cubin.RunsOn(gpu), "%s on %s", cubin, gpu)
		assert.Equal(t, accepts("ptxas", arch, "empty.ptx", "-o", "out"), ptx.RunsOn(gpu), "%s on %s", ptx, gpu)
	}
}

func TestFitGPU(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		toolkit string
		gpu     int
		fit     compat.GPUFit
		code    string
	}{
		{"12.8", 103, compat.GPUOlderCubin, "sm_100"}, // Not Jetson's sm_101.
		{"11.7", 89, compat.GPUOlderCubin, "sm_86"},   // Not Jetson's sm_87.
		{"11.2", 87, compat.GPUOnlyPTX, "compute_86"},
		{"12.4", 120, compat.GPUOnlyPTX, "compute_90"},
		{"12.4", 87, compat.GPUNative, "sm_87"},
		{"13.0", 61, compat.GPUDropped, "sm_75"},
		{"12", 90, compat.GPUUnknown, "sm_90"},
		{"14.0", 90, compat.GPUUnknown, "sm_90"},
		{"13", 70, compat.GPUDropped, "sm_0"},
	} {
		target := compat.Toolkit{Version: v(c.toolkit)}.FitGPU(compat.FromNumber(c.gpu))
		assert.Equal(t, c.fit, target.Fit, "%+v", c)
		assert.Equal(t, c.code, target.Code().String(), "%+v", c)
	}
}

func TestJITCode(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		nvrtc, driver string
		gpu           int
		want, refusal string
	}{
		{nvrtc: "13.0", driver: "13.0", gpu: 90, want: "sm_90"},
		{nvrtc: "12.9", driver: "12.0", gpu: 89, want: "sm_89"},
		{nvrtc: "12.4", driver: "13.0", gpu: 120, want: "compute_90"},
		{nvrtc: "12.8", driver: "12.9", gpu: 103, want: "compute_100"},
		{nvrtc: "11.7", driver: "11.6", gpu: 89, want: "sm_86"},
		{nvrtc: "11.0", driver: "11.4", gpu: 80, want: "compute_80"},
		{nvrtc: "12.9", driver: "12.8", gpu: 88, refusal: "update the driver"},
		{nvrtc: "13.0", driver: "12.9", gpu: 90, refusal: "NVRTC 13.0 is newer than the driver, which supports CUDA 12.9"},
		{nvrtc: "13.0", driver: "13.0", gpu: 61, refusal: "capability 6.1: use CUDA 12.9 or older"},
		{nvrtc: "12.4", driver: "12.4", gpu: 30, refusal: "use an older toolkit"},
	} {
		code, err := compat.Toolkit{Version: v(c.nvrtc)}.JITCode(v(c.driver), compat.FromNumber(c.gpu))
		if c.refusal != "" {
			require.ErrorContains(t, err, c.refusal)
		} else {
			require.NoError(t, err)
			assert.Equal(t, c.want, code.String(), "%+v", c)
		}
	}
}

func TestDrivers(t *testing.T) {
	t.Parallel()
	for pair, want := range map[[2]string]compat.DriverFit{
		{"12.4", "12.4"}: compat.DriverFine, {"11.8", "13.0"}: compat.DriverFine, {"12.6", "12.5"}: compat.DriverFine,
		{"12.9", "12.8"}: compat.DriverCubinsOnly, {"13.5", "13.4"}: compat.DriverCubinsOnly, {"13", "12.9"}: compat.DriverTooOld,
		{"12", "12.0"}: compat.DriverFine, {"", "12.0"}: compat.DriverFine, {"13.0", ""}: compat.DriverFine, {"10.2", "11.0"}: compat.DriverFine,
	} {
		assert.Equal(t, want, compat.FitDriver(v(pair[0]), v(pair[1])), pair)
	}
	for isa, want := range map[string]string{"6.5": "", "7.0": "11.0", "8.5": "12.5", "8.7": "12.8", "9.6": "13.6"} {
		assert.Equal(t, want, compat.ReleaseForISA(v(isa)).String(), isa)
	}
	assert.Subset(t, compat.Releases(), []version.Version{v("11.0"), v("12.6"), v("12.8")})
	assert.NotContains(t, compat.Releases(), v("12.7"))
	assert.Equal(t, "551.61", compat.DriverFor(v("12.4"), true))
	assert.Equal(t, "525.60.13", compat.DriverForMajor(12, false))
	assert.Empty(t, compat.DriverFor(v("14.0"), false)+compat.DriverForMajor(14, false))
}

func TestBestRelease(t *testing.T) {
	t.Parallel()
	all := []version.Version{v("11.8"), v("12.4"), v("12.6"), v("12.9"), v("13.0"), v("13.5")}
	for _, c := range []struct {
		hardware compat.Hardware
		want     string
	}{
		{hardware(""), "13.5"}, {hardware("13.0", 90), "13.0"}, {hardware("13.5", 61, 90), "12.9"}, {hardware("12.7", 86), "12.6"},
		{hardware("12.2", 86), "11.8"}, {hardware("12.8", 120), "12.9"}, {hardware("", 35), "11.8"},
	} {
		best, err := compat.BestRelease(all, c.hardware)
		require.NoError(t, err)
		assert.Equal(t, c.want, best.String(), "%+v", c.hardware)
	}
	_, err := compat.BestRelease(all[4:], hardware("13.0", 70))
	require.ErrorContains(t, err, "use CUDA 12.9 or older")
}

func TestParse(t *testing.T) {
	t.Parallel()
	gpus, err := compat.ParseGPUs(`"9.0, SM_86;compute_120 86 sm100 90a 8.6+ptx sm_100f+PTX"`)
	require.NoError(t, err)
	assert.Equal(t, "8.6+PTX, 9.0, 9.0a, 10.0, 10.0f+PTX, 12.0", compat.JoinGPUs(gpus))
	for _, text := range []string{"8", "12", "8,6", "8.10", "9.0b", "8.6+", "+PTX", "90af", "8.6.1", "H100", "4090", "-86"} {
		_, err := compat.ParseGPUs(text)
		require.ErrorContains(t, err, "8.6 or sm_86", text)
	}
	for _, text := range []string{"86a", "9.0f"} {
		_, err := compat.ParseGPUs(text)
		require.ErrorContains(t, err, "exists only from", text)
	}
	for text, want := range map[string]string{"12.4": "12.4", "13": "13.0", "550.54.14": "12.4", "552.22": "12.4", "580": "13.0", "": "", "124": "", "620.70.06": "13.5", "622.10": "13.5", "586": "13.0", "625.10.02": "13", "700": "15", "440": ""} {
		got, err := compat.ParseDriver(text)
		assert.Equal(t, want, got.String(), text)
		assert.Equal(t, want == "", err != nil, text)
	}
}
