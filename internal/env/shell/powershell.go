package shell

import "github.com/cudaenv/cudaenv/internal/cmdline"

// powerShell prints only ASCII, one statement a line: PowerShell decodes a program's output with
// the console's code page, takes typographic quotes for quotes, and pipes text line by line.
type powerShell struct{}

func (powerShell) set(name, value string) (string, error) {
	if err := requireUTF8(value); err != nil {
		return "", err
	}
	return "$env:" + name + " = " + cmdline.DoubleQuotePowerShell(value) + ";\n", nil
}

func (powerShell) unset(name string) string { return "$env:" + name + " = $null;\n" }

// fail stops a script only if PowerShell reads it after the program has ended, as in
// `(cuda-env) | Invoke-Expression`. Before that, a throw becomes a mere "failed to run" error.
func (powerShell) fail() string { return "throw 'cuda-env failed';\n" }
