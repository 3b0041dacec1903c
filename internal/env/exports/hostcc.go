package exports

import (
	"github.com/cudaenv/cudaenv/internal/cuda/hostcc"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

// HostCompilers returns the rule for the host compiler of an installation's nvcc, in the environment of in.Machine.
func HostCompilers(in *discover.Installation) hostcc.NVCC {
	nvcc := hostcc.NVCC{Machine: in.Machine, Version: in.Version, Dir: host.Paths(in.Machine).Dir(in.NVCC)}
	if debian := discover.DebianHome + "/bin"; in.NVCC == "/usr/bin/nvcc" && host.Exists(in.Machine, debian+"/nvcc") {
		nvcc.Dir = debian
	}
	if header, err := in.Header("crt/host_config.h"); err == nil {
		lines, _ := in.Machine.Lines(header, 1, func(line string) bool { _, ok := hostcc.ParseLimit(line); return ok })
		for _, line := range lines {
			nvcc.NewestGCC, _ = hostcc.ParseLimit(line.Text)
		}
	}
	return nvcc
}
