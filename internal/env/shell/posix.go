package shell

import "github.com/cudaenv/cudaenv/internal/cmdline"

// posix prints for sh, bash and zsh.
type posix struct{ windows bool }

func (p posix) set(name, value string) (string, error) {
	if p.windows && name == "PATH" {
		// Git Bash, MSYS2 and Cygwin keep PATH in Unix form, and only they know their mounts.
		return `export PATH="$(/usr/bin/cygpath -up ` + cmdline.SingleQuote(value) + ")\";\n", nil
	}
	return "export " + name + "=" + cmdline.SingleQuote(value) + ";\n", nil
}

func (posix) unset(name string) string { return "unset " + name + ";\n" }

func (posix) fail() string { return "false;\n" }
