package jitcache

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/native/rtc"
)

// ptxasNamesFile matches options of ptxas that name a file.
var ptxasNamesFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[./\\@]|-optf|-file|-controls`)
})

// PtxasNamesFile reports whether options that are passed on to ptxas may make it read or write a file.
func PtxasNamesFile(options string) bool { return ptxasNamesFile().MatchString(options) }

// NVRTCVariables returns the settings in the environment that NVRTC and nvJitLink read.
func NVRTCVariables() []string {
	return Variables("NVRTC", "NVVM_", "LIBNVVM_", "NV_NVVM_", "EDG_", "NVJITLINK")
}

// NVRTCInput describes a compilation by NVRTC of a source called fileName, with headers from memory. The caller adds the
// compiler's identity. The result is nil if the output may depend on something that a key cannot cover.
func NVRTCInput(commandLine []string, fileName string, headers []Source) *Input {
	variables := NVRTCVariables()
	for _, setting := range variables {
		name, value, _ := strings.Cut(setting, "=")
		if strings.HasSuffix(name, "_FLAGS") && value != "" { // A variable such as NVRTC_APPEND_FLAGS adds options, which may name files.
			return nil
		}
	}
	input := &Input{FileName: fileName, Settings: []string{fmt.Sprintf("%q %q", commandLine, variables)}}
	flags := rtc.ParseFlags(commandLine)
	for _, flag := range flags {
		switch {
		case flag.Name == "", flag.Name == "ptxas-options" && PtxasNamesFile(flag.Value):
			return nil
		case flag.Name == "include-path":
			input.IncludeDirs = append(input.IncludeDirs, flag.Value, strings.Trim(flag.Value, `"`))
		}
	}
	input.IncludeDirs = slices.Compact(input.IncludeDirs)
	if flags.RecordsPaths() {
		dir, err := os.Getwd()
		if err != nil {
			return nil
		}
		input.Settings = append(input.Settings, dir)
	}
	// The file of an -include option may be beside the source or in the working directory. A Source's includes are searched
	// for in the directory of its Name, so list the directives twice: "options" is an arbitrary name without a directory.
	directives := flags.Directives()
	input.Others = append([]Source{{Name: fileName, Text: directives}, {Name: "options", Text: directives}}, headers...)
	return input
}
