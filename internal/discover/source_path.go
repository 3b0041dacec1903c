package discover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/undo"
)

func (s *search) offerPathCompilers() {
	none := true
	for nvcc := range s.disk.OnPath().All("nvcc") {
		none = false
		if !s.offer("PATH", nvcc.File, s.catalog.followNVCC(nvcc.File)) {
			return
		}
	}
	if none {
		s.offerNothing("PATH", "no nvcc")
	}
}

// offerDisplaced offers the toolkits that an earlier "cuda-env env" removed from PATH and the other variables, and
// noted in CUDA_ENV_UNDO. Without this, a user could not switch back to such a toolkit.
func (s *search) offerDisplaced() {
	s.offerEach(undo.Variable, s.disk.Absolute(undo.Displaced(s.disk.Machine.Getenv(undo.Variable))))
}

func (s *search) pathWarning(chosen *Installation) []Warning {
	if s.pathNVCC == "" {
		return nil
	}
	found := s.catalog.followNVCC(s.pathNVCC).installations
	if slices.Contains(found, chosen) {
		return nil
	}
	text := fmt.Sprintf("the first nvcc on PATH, %s, belongs to %s, but %s was chosen", s.pathNVCC, found[0], chosen)
	return []Warning{{Kind: PathDisagrees, Text: text}}
}

// strayQuoteWarning warns of an unmatched quote in PATH. Our own search ignores such a quote on Windows, but cmd.exe
// and nvcc do not, so a build may fail although we found the toolkit.
func (s *search) strayQuoteWarning() []Warning {
	d, path := s.disk, s.disk.Machine.Getenv("PATH")
	warn := func(entry, effect string) []Warning {
		return []Warning{{Kind: PathMalformed, Text: fmt.Sprintf("PATH has a stray quote in %s, so %s: remove the quote", quote(entry), effect)}}
	}
	if !d.Windows {
		for entry := range strings.SplitSeq(path, ":") {
			if (strings.HasPrefix(entry, `"`) || strings.HasSuffix(entry, `"`)) && !d.Exists(entry) {
				return warn(entry, "programs in that directory are not found")
			}
		}
		return nil
	}
	entries := strings.Split(path, ";")
	for i := 0; i < len(entries); i++ {
		if strings.Count(entries[i], `"`)%2 == 0 {
			continue
		}
		// This entry has an unmatched quote. That is correct if a directory's name contains ";", as in "C:\a;b". The
		// closing quote is then in a later entry, before the next absolute path. end is the index of the first later
		// entry that has a quote or is absolute. It is i if there is none.
		endsName := func(entry string) bool { return strings.Contains(entry, `"`) || d.IsAbs(entry) }
		end := i + 1 + slices.IndexFunc(entries[i+1:], endsName)
		hasClosingQuote := end > i && strings.Count(entries[end], `"`)%2 == 1
		if !hasClosingQuote || d.IsAbs(strings.Trim(entries[end], `"`)) {
			return warn(entries[i], "cmd.exe and other programs miss the entries after it")
		}
		i = end
	}
	return nil
}
