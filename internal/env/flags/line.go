package flags

import (
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/cmdline"
)

// Line joins flags for a command line. It quotes only the flags that need it.
//
// The quotes go around the whole flag, as in '-I/my dir'. A bare $(...) does not remove quotes, and the
// compiler then fails with an error. Given -I'/my dir', it could ignore the directory in silence.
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
