package shell

import (
	"errors"
	"strings"
	"unicode"

	"github.com/cudaenv/cudaenv/internal/cmdline"
)

// dotenv has no standard. This prints the part on which its readers agree: bare values, and
// quotes without any escape.
type dotenv struct{}

func (dotenv) set(name, value string) (string, error) {
	if err := requireUTF8(value); err != nil {
		return "", err
	}
	switch {
	case strings.ContainsFunc(value, isControl):
		return "", errors.New("readers of dotenv files disagree on control characters")
	case strings.Contains(value, "'") && strings.ContainsAny(value, "\"$`\\"):
		return "", errors.New("it would need an escape, and readers of dotenv files disagree on escapes")
	case strings.Contains(value, "'"):
		return name + `="` + value + "\"\n", nil
	case strings.Contains(value, "${"):
		return "", errors.New("some readers of dotenv files expand ${...} even in quotes")
	case strings.Contains(value, `\\`) || strings.HasSuffix(value, `\`):
		return "", errors.New("some readers of dotenv files take a doubled or final backslash for an escape")
	case cmdline.IsPlain(value) && !strings.ContainsFunc(value, unicode.IsSpace):
		return name + "=" + value + "\n", nil
	}
	return name + "='" + value + "'\n", nil
}

// A dotenv file cannot remove a variable, so it is made empty, which the tools that read our variables treat as unset.
func (dotenv) unset(name string) string { return name + "=\n" }

func (dotenv) fail() string { return "" }
