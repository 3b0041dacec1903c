package toolkit_test

import (
	"flag"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cudaenv/cudaenv/fakefs"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/toolkit"
)

// place is where a layout puts an installation's files.
type place struct{ root, bin, cicc, include, lib, marker string }

func prefix(root, include, lib, marker string) place {
	return place{root, root + "/bin", root + "/nvvm/bin", root + "/" + include, root + "/" + lib, marker}
}

var places = []place{
	prefix("/usr/local/cuda-12.9", "targets/x86_64-linux/include", "targets/x86_64-linux/lib", ""),
	prefix("/usr/local/cuda-13.0", "include", "lib64", ""),
	prefix("/opt/cuda", "include", "lib64", ""),
	prefix("/opt/my sdk", "include", "lib", ""),
	prefix("/opt/conda", "targets/x86_64-linux/include", "targets/x86_64-linux/lib", "dir /opt/conda/conda-meta"),
	prefix("/opt/conda/envs/a", "targets/x86_64-linux/include", "targets/x86_64-linux/lib", "dir /opt/conda/envs/a/conda-meta"),
	prefix("/venv/lib/python3.12/site-packages/nvidia/cu13", "include", "lib", "file /venv/pyvenv.cfg"),
	prefix("/opt/nvidia/hpc_sdk/Linux_x86_64/25.7/cuda/12.9", "include", "lib64", "dir /opt/nvidia/hpc_sdk/Linux_x86_64/25.7/math_libs"),
	{"/usr", "/usr/bin", "/usr/lib/nvidia-cuda-toolkit/bin", "/usr/include", "/usr/lib/x86_64-linux-gnu", ""},
}

// staging is a random machine, and the truth about it.
type staging struct {
	*rapid.T
	text    strings.Builder
	ownerOf map[string]string // Of each good file, the root of its installation.
	version map[string]string // By root.
	whole   map[string]bool   // The roots with no damage.
}

func (s *staging) line(format string, args ...any) { fmt.Fprintf(&s.text, format+"\n", args...) }

func (s *staging) install(p place, all []place) {
	release := rapid.SampledFrom([][2]int{{11, 8}, {12, 4}, {12, 9}, {12, 10}, {13, 0}}).Draw(s.T, "release")
	if strings.HasSuffix(p.root, "cu13") {
		release = [2]int{13, 0}
	}
	name, number := fmt.Sprintf("%d.%d", release[0], release[1]), release[0]*1000+release[1]*10
	s.version[p.root], s.whole[p.root] = name, true
	s.line("%s", p.marker)
	damaged := rapid.Bool().Draw(s.T, "damaged")
	for _, file := range [][3]string{
		{"file", p.include + "/cuda.h", fmt.Sprint("\n| #define CUDA_VERSION ", number)},
		{"file", p.include + "/cuda_runtime_api.h", fmt.Sprint("\n| #define CUDART_VERSION ", number)},
		{"file", p.include + "/crt/host_config.h"}, {"file", p.include + "/cub/version.cuh"},
		{"binary", p.lib + "/libcudart.so." + name + ".1"}, {"binary", p.lib + "/libnvrtc.so." + name + ".1"},
		{"binary", p.lib + "/libnvrtc-builtins.so." + name},
		{"binary", p.bin + "/nvcc"}, {"binary", p.bin + "/ptxas"}, {"binary", p.cicc + "/cicc"},
	} {
		if !damaged || rapid.IntRange(0, 3).Draw(s.T, "spared") > 0 {
			s.line("%s %s%s", file[0], file[1], file[2])
			s.ownerOf[file[1]] = p.root
			continue
		}
		s.whole[p.root] = false
		harms := []string{"# %s", "empty %s", "special %s", "dir %s", "link %s -> gone", "link %s -> " + path.Base(file[1])}
		if strings.HasPrefix(file[1], p.lib+"/lib") {
			harms = append(harms, "binary(truncated) %s", "binary(arch=arm64) %s", "binary(stub) %s")
		}
		if path.Base(file[1]) == "nvcc" {
			other := rapid.SampledFrom(all).Draw(s.T, "other").bin + "/nvcc"
			harms = []string{"# %s", "empty %s", "link %s -> " + other}
			if other != file[1] {
				harms = append(harms, "script %s\n| exec '"+other+"'")
			}
		}
		s.line(rapid.SampledFrom(harms).Draw(s.T, "harm"), file[1])
	}
}

func stageMachine(t *rapid.T) *staging {
	s := &staging{T: t, ownerOf: map[string]string{}, version: map[string]string{}, whole: map[string]bool{}}
	s.line("cudaenv snapshot 1\nos linux\narch amd64")
	installed := rapid.SliceOfNDistinct(rapid.SampledFrom(places), 1, 5, func(p place) string { return p.root }).Draw(t, "installed")
	for _, p := range installed {
		s.install(p, installed)
	}
	anyPlace := rapid.SampledFrom(append(installed, places[0], places[3]))
	sometimes := func(format string, value func(place) string) {
		if rapid.IntRange(0, 2).Draw(t, "unset") == 0 {
			s.line(format, value(anyPlace.Draw(t, "place")))
		}
	}
	for _, name := range []string{"CUDA_BIN_PATH", "CUDA_HOME", "CUDA_PATH"} {
		sometimes("env "+name+"=%q", func(p place) string {
			return rapid.SampledFrom([]string{p.root, p.bin, p.lib + "/", `"` + p.root + "\"\r", ":" + p.root, p.root + "-gone", p.bin + "/nvcc", ""}).Draw(t, name)
		})
	}
	sometimes("env PATH=%s:/usr/bin", func(p place) string { return p.bin })
	sometimes("env LD_LIBRARY_PATH=%s", func(p place) string { return p.lib })
	sometimes("env CONDA_PREFIX=%s", func(p place) string { return p.root })
	sometimes("env VIRTUAL_ENV=%s", func(place) string { return "/venv" })
	sometimes("link /usr/local/cuda -> %s", func(p place) string { return p.root })
	s.line("end")
	return s
}

func TestEveryAnswerIsOfOneInstallation(t *testing.T) {
	t.Parallel()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
		require.NoError(t, flag.Set("rapid.checks", "500"))
	}
	rapid.Check(t, func(t *rapid.T) {
		s := stageMachine(t)
		t.Log(s.text.String())
		machine, err := fakefs.Read(strings.NewReader(s.text.String()))
		require.NoError(t, err)
		all := checkSound(t, toolkit.Finder{Host: machine})
		roots := map[string]bool{}
		for _, found := range all {
			require.False(t, roots[found.Root], "%s is listed twice", found.Root)
			roots[found.Root] = true
			checkOwner(t, s, host.Unseal(machine), found)
		}
		for root, whole := range s.whole {
			if whole && (root == "/usr" || root == "/opt/cuda" || strings.HasPrefix(root, "/usr/local/")) {
				require.True(t, roots[root], "%s is in a usual place", root)
				require.True(t, all[0].Complete() || strings.HasPrefix(all[0].Source, "CUDA_"), "only a variable outranks a complete toolkit")
			}
		}
	})
}

func checkOwner(t *rapid.T, s *staging, machine host.Machine, found *toolkit.Toolkit) {
	require.Contains(t, s.version, found.Root)
	if found.Version.Minor >= 0 {
		require.Equal(t, s.version[found.Root], found.Version.String())
	}
	require.True(t, found.Complete() || !s.whole[found.Root])
	for component, lookup := range map[toolkit.Component]func() (string, error){
		toolkit.Headers: func() (string, error) { return found.Header("cuda.h") },
		toolkit.CRT:     func() (string, error) { return found.Header("crt/host_config.h") },
		toolkit.CCCL:    func() (string, error) { return found.Header("cub/version.cuh") },
		toolkit.CUDART:  func() (string, error) { return found.Library("cudart") },
		toolkit.NVRTC:   func() (string, error) { return found.Library("nvrtc") },
		toolkit.NVCC:    func() (string, error) { return found.Tool("nvcc") },
	} {
		if found.Has(component) {
			file, err := lookup()
			require.NoError(t, err)
			file, err = machine.Resolve(file)
			require.NoError(t, err)
			require.Equal(t, found.Root, s.ownerOf[file], file)
		}
	}
}
