package shell

import (
	"fmt"
	"strings"
)

// nushell has no eval: its script is saved to a file and read with source.
type nushell struct{}

func (nushell) set(name, value string) (string, error) {
	if err := requireUTF8(value); err != nil {
		return "", err
	}
	var text strings.Builder
	for _, r := range value {
		switch {
		case r == '"' || r == '\\':
			text.WriteString(`\` + string(r))
		case isControl(r):
			fmt.Fprintf(&text, `\u{%x}`, r)
		default:
			text.WriteRune(r)
		}
	}
	expression := `"` + text.String() + `"`
	if name == "PATH" { // nushell keeps PATH as a list, which commands such as `$env.PATH | prepend` rely on.
		expression = "(" + expression + " | split row (char esep))"
	}
	return "$env." + name + " = " + expression + ";\n", nil
}

func (nushell) unset(name string) string { return "hide-env --ignore-errors " + name + ";\n" }

func (nushell) fail() string { return "error make --unspanned {msg: 'cuda-env failed'};\n" }
