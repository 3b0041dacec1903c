package discover

import (
	"fmt"

	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/cuda/hostcc"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/store"
)

// HostCompilers returns a description of the installation's nvcc that can tell which host compilers it accepts.
// machine must have the same files as in.Machine, but may have other environment variables.
func (in *Installation) HostCompilers(machine host.Machine) hostcc.NVCC {
	paths := host.Paths(machine)
	nvcc := hostcc.NVCC{Machine: machine, Version: in.Version, Dir: paths.Dir(in.NVCC)}
	if debian := layout.DebianHome + "/bin"; in.NVCC == "/usr/bin/nvcc" && host.Exists(machine, debian+"/nvcc") {
		// On Debian and Ubuntu, /usr/bin/nvcc is a script that runs the real nvcc in this directory.
		nvcc.Dir = debian
	}
	nvcc.Installed = in.lockedCompilers
	if home, err := store.Locate(machine); err == nil && in.lockedCompilers == nil {
		// Ignore the error: if the store cannot be read, offerStore puts that into the search's trace.
		nvcc.Installed, _ = home.Compilers()
	}
	parse, limit := hostcc.ParseLimit, &nvcc.NewestGCC
	if paths.Windows {
		parse, limit = hostcc.ParseMSVCLimit, &nvcc.MSVCLimit
	}
	statesLimit := func(line string) bool {
		_, ok := parse(line)
		return ok
	}
	for _, dir := range in.IncludePaths {
		lines, _ := machine.Lines(paths.Join(dir, "crt/host_config.h"), 1, statesLimit)
		if len(lines) > 0 {
			*limit, _ = parse(lines[0].Text)
			break
		}
	}
	return nvcc
}

// hasHostCompiler reports whether the component gxx is present, which means a g++ that the installation's nvcc
// accepts. On Windows, any installation with an nvcc has it. We cannot install Visual Studio, and package exports
// checks its version.
func (in *Installation) hasHostCompiler() bool {
	if in.NVCC == "" || host.Paths(in.Machine).Windows {
		return in.NVCC != ""
	}
	// Undo the changes of an earlier "cuda-env env", which may have set a host compiler for another toolkit.
	original := undo.NewEditor(host.Lists(in.Machine), in.Machine.Environ()).Environ()
	nvcc := in.HostCompilers(host.WithEnviron(in.Machine, original))
	nvcc.FilesOnly = true // The search starts no process.
	return nvcc.HasUsable()
}

func (in *Installation) whyNoHostCompiler() string {
	if limit := in.HostCompilers(in.Machine).NewestGCC; in.NVCC != "" && limit > 0 {
		return fmt.Sprintf("its nvcc needs g++ %d or older, and none is installed", limit)
	}
	return "the component gxx needs both nvcc and a g++"
}
