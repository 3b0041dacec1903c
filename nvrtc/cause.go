package nvrtc

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/base/ospath"
)

// missingHeader matches a line such as: kernel.cu(1): catastrophic error: cannot open source file "stdio.h"
// The line names no file if the flag --pre-include asked for the header.
var missingHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(?:^(.*)\(\d+\): .*)?(?:cannot|could not) open source file "([^"]+)"`)
})

// likelyCause explains a missing header. NVRTC, unlike nvcc, has no host compiler whose headers it could use.
func (c *Compiler) likelyCause(log string) string {
	match := missingHeader().FindStringSubmatch(log)
	if match == nil {
		return ""
	}
	const noHostHeaders = "NVRTC does not have the host's C and C++ headers: "
	includer, name := match[1], match[2]
	cxxName := name
	if stem, isC := strings.CutSuffix(name, ".h"); isC {
		cxxName = "c" + stem
	}
	if edit := c.editForHostHeader(name, cxxName); edit != "" {
		if c.isToolkitHeader(includer) { // The user cannot edit it. An example is cub/util_debug.cuh of CUDA 12.4.
			return fmt.Sprintf("%sthe installation's %s needs <%s>, so do without the #include that leads to it, or try a newer toolkit",
				noHostHeaders, filepath.Base(includer), name)
		}
		return noHostHeaders + edit
	}
	topDir, _, _ := strings.Cut(name, "/")
	isFromCCCL := cxxName == "cstdint" || slices.Contains([]string{"cuda", "cub", "thrust", "nv"}, topDir)
	if isFromCCCL && !c.hasHeader("cuda/std/cstdint") {
		return noHostHeaders + "use those of CCCL (<cuda/std/cstdint> and the like), which this installation lacks: install its cccl package"
	}
	return fmt.Sprintf("%s is not in Options.Headers, an -I directory or the installation's headers (%s), and NVRTC does not search the host's",
		name, strings.Join(c.includePaths, ", "))
}

// editForHostHeader says how a source can do without a standard header, or returns "" if we know no way.
// cxxName is the header's name in C++, such as "cstdio" for "stdio.h".
func (c *Compiler) editForHostHeader(name, cxxName string) string {
	switch {
	case slices.Contains([]string{"cstdio", "cmath", "cassert"}, cxxName):
		return fmt.Sprintf("remove #include <%s>, since printf, assert and the math functions are built in", name)
	case c.hasHeader("cuda/std/" + cxxName):
		return fmt.Sprintf("include <cuda/std/%s> in place of <%s>, and use the names in cuda::std", cxxName, name)
	case slices.Contains([]string{"cstdlib", "cstring"}, cxxName):
		return fmt.Sprintf("remove #include <%s>, since malloc, free, memcpy and memset are built in", name)
	}
	return ""
}

// isToolkitHeader reports whether a file is in one of the installation's include directories.
func (c *Compiler) isToolkitHeader(file string) bool {
	paths := ospath.Syntax{Windows: runtime.GOOS == "windows"}
	return slices.ContainsFunc(c.includePaths, func(dir string) bool {
		_, isWithin := paths.Within(dir, filepath.Clean(file))
		return isWithin
	})
}

func (c *Compiler) hasHeader(name string) bool {
	return slices.ContainsFunc(c.includePaths, func(dir string) bool {
		info, err := os.Stat(filepath.Join(dir, name))
		return err == nil && !info.IsDir()
	})
}

// isAboutOptions reports whether a log is empty or has only warnings about the options, and so says nothing about the source.
// For example, NVRTC 12.9 gives every source for sm_70 this warning:
// "nvrtc: warning: Architectures prior to '<compute/sm>_75' are deprecated".
func isAboutOptions(log string) bool {
	for line := range strings.Lines(log) {
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "nvrtc: warning:") {
			return false
		}
	}
	return true
}
