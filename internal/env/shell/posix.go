package shell

import "github.com/cudaenv/cudaenv/internal/cmdline"

// posix prints for sh, bash and zsh.
type posix struct{ windows bool }

func (p posix) set(name, value string) (string, error) {
	return "export " + name + "=" + p.word(name, value) + ";\n", nil
}

func (p posix) replaceSavedPath(path string) (string, error) {
	return `if test -n "${` + savedPath + `-}"; then ` + savedPath + "=" + p.word("PATH", path) + "; fi;\n", nil
}

func (p posix) word(name, value string) string {
	if p.windows && name == "PATH" {
		// Git Bash, MSYS2 and Cygwin keep PATH in Unix form, and only their cygpath knows how drives are mounted.
		return `"$(/usr/bin/cygpath -up ` + cmdline.SingleQuote(value) + `)"`
	}
	return cmdline.SingleQuote(value)
}

func (posix) unset(name string) string { return "unset " + name + ";\n" }

func (posix) fail() string { return "false;\n" }
