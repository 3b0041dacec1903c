package flags

import (
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/cmdline"
)

// Line joins flags for a command line. It quotes only the flags that need it, and quotes each as a whole.
// A bare $(...) removes no quotes: the compiler then fails on such a flag, whereas with quotes
// inside the flag it would silently ignore the directory.
func (k Kind) Line(flags []string, windows bool) (string, error) {
	words := make([]string, len(flags))
	for i, flag := range flags {
		switch {
		case strings.ContainsAny(flag, "\r\n"):
			return "", unquotable(flag, "make and $(...) turn a line break into a space")
		case k.assigns:
			name, value, _ := strings.Cut(flag, "=")
			words[i] = name + "=" + cmdline.Quote(value)
		case k.Name == Arch, !windows && strings.HasPrefix(flag, cmakeArchitectures):
			words[i] = flag // Lists for CMake and PyTorch hold semicolons, which $(...) passes on unchanged.
		case !windows || cmdline.Quote(flag) == flag && !strings.Contains(flag, "%"):
			words[i] = cmdline.Quote(flag)
		case strings.ContainsAny(flag, "\"$%!`"):
			return "", unquotable(flag, "cmd, PowerShell and sh disagree on how to quote it")
		default:
			words[i] = `"` + flag + `"`
		}
	}
	return strings.Join(words, " "), nil
}

func unquotable(flag, reason string) error {
	return fmt.Errorf("%q %w on a command line: %s. --json gives the flags as a list", flag, envvar.ErrInexpressible, reason)
}
