package ldso

import (
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

// PrependCommand returns a command that puts directories first in LD_LIBRARY_PATH, for a POSIX shell. For Windows, it
// is a PowerShell command for PATH. It returns "" if there are no directories, or if the loader would not read one
// back unchanged: LD_LIBRARY_PATH has no way to escape ":", ";" or "$ORIGIN".
func PrependCommand(windows bool, dirs ...string) string {
	if len(dirs) == 0 {
		return ""
	}
	if windows {
		return "$env:PATH = " + cmdline.QuotePowerShell(strings.Join(dirs, ";")+";") + " + $env:PATH"
	}
	for _, dir := range dirs {
		if search.CheckDir(dir, ":;") != nil {
			return ""
		}
	}
	// Before 0.5.11, dash splits an unquoted value of export at spaces.
	return "export LD_LIBRARY_PATH=" + cmdline.Quote(strings.Join(dirs, ":")) + `"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"`
}
