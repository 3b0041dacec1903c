//go:build !nodlopen

package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/probe"
	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// Most checks need neither a compiler nor NVIDIA's files, so a staged machine simulates its libraries, its toolkits
// and its driver. TestWithTheRealProbe covers what the simulation leaves out.

// A staged machine takes a text file that starts with one of these for a library. The rest of the text is its constants.
const (
	aLibrary = "simulated library\n"
	aStub    = "simulated stub\n"

	anUnreadableFile = "simulated: permission denied\n" // A file's mode would not stop root.
)

func (s *staged) Binary(path string) (binfile.Info, error) {
	info, err := s.Machine.Binary(s.moved(path))
	if err != nil || info.Format != binfile.Other {
		return info, err
	}
	content, _ := os.ReadFile(s.moved(path))
	if string(content) == anUnreadableFile {
		return binfile.Info{}, os.ErrPermission
	}
	if strings.HasPrefix(string(content), aLibrary) || string(content) == aStub {
		return binfile.Info{Format: binfile.ELF, Arch: s.Arch(), Stub: string(content) == aStub}, nil
	}
	return info, nil
}

func (s *staged) Mention(path string, prefixes []string) (string, error) {
	content, _ := os.ReadFile(s.moved(path))
	constants, isSimulated := strings.CutPrefix(string(content), aLibrary)
	if !isSimulated {
		return s.Machine.Mention(s.moved(path), prefixes)
	}
	if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(constants, prefix) }) {
		return constants, nil
	}
	return "", nil
}

// conda returns the prefix of a toolkit that is laid out as conda-forge's is: "12.4", "12.9" or "13.0".
func (s *staged) conda(release string) string {
	prefix := filepath.Join(s.root, "conda-"+release)
	if _, err := os.Stat(prefix); err == nil {
		return prefix
	}
	v, _ := version.Parse(release)
	newestGCC := map[string]int{"12.4": 13, "12.9": 14, "13.0": 15}[release]
	files := map[string]string{
		"include/cuda.h":            fmt.Sprintf("#define CUDA_VERSION %d\n", v.Major*1000+v.Minor*10),
		"include/crt/host_config.h": fmt.Sprintf("#if __GNUC__ > %d\n", newestGCC),
		"lib/stubs/libcuda.so":      aStub,

		fmt.Sprint("lib/libcudart.so.", v.Major): aLibrary,
		fmt.Sprint("lib/libnvrtc.so.", v.Major):  aLibrary,
		"lib/libnvrtc-builtins.so." + release:    aLibrary,
	}
	for _, name := range strings.Fields(`include/cuda_runtime_api.h include/cuda_runtime.h include/nvrtc.h include/cub/version.cuh
		include/nv/target include/crt/math_functions.h lib/libcudart_static.a lib/libcudadevrt.a`) {
		files[name] = "x"
	}
	for name, content := range files {
		s.write("conda-"+release+target+"/"+name, content)
	}
	for _, name := range strings.Fields("bin/nvcc bin/ptxas nvvm/bin/cicc") {
		s.write("conda-"+release+"/"+name, aLibrary)
	}
	for _, name := range strings.Fields("bin/nvcc.profile nvvm/libdevice/libdevice.10.bc conda-meta/history") {
		s.write("conda-"+release+"/"+name, "x")
	}
	s.link("conda-"+release+targetLib+"/libcudart.so", fmt.Sprint("libcudart.so.", v.Major))
	return prefix
}

// simulatedDriver is what a staged machine's driver does when it is started.
type simulatedDriver struct {
	supports   string      // The newest CUDA.
	capability string      // Of its one GPU.
	initCode   driver.Code // What cuInit returns.
	childErr   error       // For a driver that hangs or crashes.
	proof      probe.Proof // The outcome of the test kernel.
}

type simulatedProber struct {
	simulatedDriver
	machine host.Machine
}

func (p simulatedProber) Driver(_ string, prove *discover.Installation) (probe.Report, error) {
	report := probe.Report{Code: p.initCode}
	report.Version, _ = version.Parse(p.supports)
	visible, isSet := host.Lists(p.machine).LookupEnv(p.machine.Environ(), visibleDevices)
	if isSet && visible != "0" && report.Code == 0 {
		report.Code = driver.ErrNoDevice
	}
	switch {
	case p.childErr != nil:
		return probe.Report{}, p.childErr
	case report.Code != 0:
		report.Problem = report.Code.Error()
		return report, nil //nolint:nilerr // The driver's code is a part of the report.
	}
	capability, _ := version.Parse(p.capability)
	report.Started = true
	report.GPUs = []compat.GPU{{Name: "Test Double 0", Capability: compat.Capability(capability)}}
	if prove != nil {
		report.Proofs = []probe.Proof{p.proof}
	}
	return report, nil
}

func (simulatedProber) Toolkit(in *discover.Installation) compat.Toolkit {
	return compat.Toolkit{Version: in.Version}
}

// useRealProbe replaces the simulated driver with the test double, which child processes really load, and the toolkit with a real 12.9.
func (s *staged) useRealProbe() {
	s.set("CUDA_HOME=" + testenv.Conda(s.t, "12.9"))
	double, err := os.ReadFile(cudadouble.Library(s.t))
	require.NoError(s.t, err)
	s.driverFile, s.options.newProber = string(double), nil
	s.write("system/libcuda.so."+driverRelease, s.driverFile)
}
