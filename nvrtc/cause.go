package nvrtc

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var missingHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:cannot|could not) open source file "([^"]+)"`)
})

// likelyCause explains a missing header. NVRTC, unlike nvcc, has no host compiler whose headers it could use.
func (c *Compiler) likelyCause(log string) string {
	match := missingHeader().FindStringSubmatch(log)
	if match == nil {
		return ""
	}
	const noHostHeaders = "NVRTC does not have the host's C and C++ headers: "
	name := match[1]
	cxxName := name
	if stem, isC := strings.CutSuffix(name, ".h"); isC {
		cxxName = "c" + stem
	}
	topDir, _, _ := strings.Cut(name, "/")
	isFromCCCL := cxxName == "cstdint" || slices.Contains([]string{"cuda", "cub", "thrust", "nv"}, topDir)
	switch {
	case slices.Contains([]string{"cstdio", "cmath", "cassert"}, cxxName):
		return fmt.Sprintf("%sremove #include <%s>, since printf, assert and the math functions are built in", noHostHeaders, name)
	case c.hasHeader("cuda/std/" + cxxName):
		return fmt.Sprintf("%sinclude <cuda/std/%s> in place of <%s>, and use the names in cuda::std", noHostHeaders, cxxName, name)
	case slices.Contains([]string{"cstdlib", "cstring"}, cxxName):
		return fmt.Sprintf("%sremove #include <%s>, since malloc, free, memcpy and memset are built in", noHostHeaders, name)
	case isFromCCCL && !c.hasHeader("cuda/std/cstdint"):
		return noHostHeaders + "use those of CCCL (<cuda/std/cstdint> and the like), which this installation lacks: install its cccl package"
	}
	return fmt.Sprintf("%s is not in Options.Headers, an -I directory or the installation's headers (%s), and NVRTC does not search the host's",
		name, strings.Join(c.includePaths, ", "))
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
