package inspect_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/inspect"
)

func firstGPU(t *testing.T) compat.Hardware {
	cuda, err := driver.Open()
	if err != nil {
		t.Skipf("needs a GPU: %v", err)
	}
	device, err := cuda.Device(0)
	if err != nil {
		t.Skipf("needs a GPU: %v", err)
	}
	capability := compat.Capability(must(device.Properties()).Capability)
	return compat.Hardware{Driver: version.Version(must(cuda.Version())), GPUs: []compat.GPU{{Capability: capability}}}
}

// TestVerdictMatchesTheGPU builds a program for many targets with the nvcc on PATH, which must be 12.9 or newer, and runs each.
func TestVerdictMatchesTheGPU(t *testing.T) {
	hardware := firstGPU(t)
	if _, err := exec.LookPath("nvcc"); err != nil {
		t.Skip("needs a GPU, and nvcc on PATH")
	}
	only := func(virtual, real string) string {
		return fmt.Sprintf("-gencode=arch=compute_%s,code=%s", virtual, real)
	}
	for _, options := range []string{
		only("75", "sm_75"), only("80", "sm_80"), only("89", "sm_89"), only("90", "sm_90"), only("90a", "sm_90a"), only("100f", "sm_100f"),
		only("80", "compute_80"), only("90a", "compute_90a"), only("100", "compute_100"), "-arch=sm_75", "-arch=sm_120",
		only("80", "sm_80") + " -Xfatbin -compress-all", only("90", "sm_90") + " -Xfatbin -compress-all",
		"-rdc=true -arch=sm_80", "-rdc=true " + only("80", "sm_80"), "-rdc=true " + only("80", "compute_80"), "-rdc=true -arch=sm_90",
		"-dlto -arch=sm_80", "-dlto -arch=sm_90", "-cudart shared -arch=sm_90",
	} {
		t.Run(options, func(t *testing.T) {
			t.Parallel()
			lab := newLab(t)
			lab.write("k.cu", kernelProgram)
			lab.run("nvcc", append(strings.Fields(options), "k.cu", "-o", "k")...)
			report := inspect.Check(lab.path("k"), inspect.Options{Machine: host.Real(), Hardware: func() (compat.Hardware, error) { return hardware, nil }})
			output, err := exec.Command(lab.path("k")).CombinedOutput()
			require.NotEmpty(t, report.Files)
			t.Logf("%s %v; the program: %s", report.Verdict, report.Files[0].GPUs, output)
			assert.Equal(t, err == nil, report.Verdict == inspect.Runs, printed(report))
		})
	}
}
