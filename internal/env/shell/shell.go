// Package shell prints changes to the environment for a shell to evaluate, or as dotenv or JSON.
// A value comes back byte for byte, or is refused.
package shell

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
)

// A Shell prints for one language.
type Shell struct {
	name    string
	printer printer
}

// A printer writes single statements, each with its terminator and line ending.
type printer interface {
	// set returns the reason if the language cannot express the value.
	set(name, value string) (string, error)
	unset(name string) string
	// fail returns a statement that ends a script which stops at errors, but leaves an interactive shell open.
	fail() string
}

// A venvPrinter prints for a shell in which a virtual environment's `activate` saves PATH in _OLD_VIRTUAL_PATH.
type venvPrinter interface {
	// replaceSavedPath returns a statement that changes the saved PATH, and does nothing if none is saved.
	replaceSavedPath(path string) (string, error)
}

var _ = []venvPrinter{posix{}, fish{}, csh{}, powerShell{}, cmd{}}

// savedPath is the variable's name in the scripts of Python's venv, of virtualenv and of uv.
const savedPath = "_OLD_VIRTUAL_PATH"

// An encloser is a printer whose statements are parts of one document.
type encloser interface {
	enclose(statements []string) string
}

// all lists the languages. windows says whether the script is for Windows, where sh, fish and csh keep PATH in another
// form than other programs.
func all(windows bool) []Shell {
	return []Shell{
		{"sh", posix{windows}}, {"bash", posix{windows}}, {"zsh", posix{windows}},
		{"fish", fish{windows}},
		{"csh", csh{windows: windows}}, {"tcsh", csh{windows: windows, tcsh: true}},
		{"powershell", powerShell{}}, {"pwsh", powerShell{}},
		{"cmd", cmd{}},
		{"nushell", nushell{}}, {"nu", nushell{}},
		{"dotenv", dotenv{}},
		{"json", jsonObject{}},
	}
}

// Names lists what Named accepts.
func Names() []string {
	var names []string
	for _, shell := range all(false) {
		names = append(names, shell.name)
	}
	return names
}

// Default returns POSIX sh, or PowerShell for Windows.
func Default(windows bool) Shell {
	if windows {
		return Shell{"powershell", powerShell{}}
	}
	return Shell{"sh", posix{}}
}

// Named returns the shell of that name, as it is on Windows or elsewhere. It also takes the
// shell's file, as in --shell "$SHELL". The empty name means the default.
func Named(name string, windows bool) (Shell, error) {
	if name == "" {
		return Default(windows), nil
	}
	program := strings.TrimSuffix(strings.ToLower(name[strings.LastIndexAny(name, `/\`)+1:]), ".exe")
	switch program {
	case "dash", "ash", "ksh":
		program = "sh"
	}
	for _, shell := range all(windows) {
		if shell.name == program {
			return shell, nil
		}
	}
	return Shell{}, fmt.Errorf("unknown shell %q: use one of %s", name, strings.Join(Names(), ", "))
}

// Script returns all of the changes or none: a shell must never apply half of them.
func (s Shell) Script(changes []envvar.Change) (string, error) {
	statements := make([]string, len(changes))
	for i, change := range changes {
		var err error
		if statements[i], err = s.statement(change); err != nil {
			return "", change.Refuse(s.name, err)
		}
	}
	if document, ok := s.printer.(encloser); ok {
		return document.enclose(statements), nil
	}
	return strings.Join(statements, ""), nil
}

// PathAfterVenv returns a script that makes a virtual environment's `deactivate` restore this PATH. The script is
// empty for an empty path, for the data formats, and for nushell, whose `deactivate` drops a whole overlay instead.
func (s Shell) PathAfterVenv(path string) (string, error) {
	printer, ok := s.printer.(venvPrinter)
	if !ok || path == "" {
		return "", nil
	}
	statement, err := printer.replaceSavedPath(path)
	if err != nil {
		return "", envvar.Change{Name: savedPath, Value: path}.Refuse(s.name, err)
	}
	return statement, nil
}

// Failure returns what to print in place of a script. It is empty for dotenv and json.
func (s Shell) Failure() string { return s.printer.fail() }

func (s Shell) statement(change envvar.Change) (string, error) {
	switch {
	case change.Unset:
		return s.printer.unset(change.Name), nil
	case strings.Contains(change.Value, "\x00"):
		return "", errors.New("no variable can hold a NUL byte")
	}
	return s.printer.set(change.Name, change.Value)
}

var (
	errNotUTF8     = errors.New("it is not valid UTF-8")
	errWindowsPath = errors.New("on Windows this shell keeps PATH in Unix form")
)

func requireUTF8(value string) error {
	if !utf8.ValidString(value) {
		return errNotUTF8
	}
	return nil
}

func isControl(r rune) bool { return r < ' ' || r == 0x7f }

func isPrintableASCII(r rune) bool { return ' ' <= r && r <= '~' }
