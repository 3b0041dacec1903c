package shell

import (
	"fmt"

	"github.com/cudaenv/cudaenv/internal/cmdline"
)

// powerShell prints only ASCII, one statement a line: PowerShell decodes a program's output with
// the console's code page, takes typographic quotes for quotes, and pipes text line by line.
type powerShell struct{}

func (powerShell) set(name, value string) (string, error) {
	if err := requireUTF8(value); err != nil {
		return "", err
	}
	return "$env:" + name + " = " + cmdline.DoubleQuotePowerShell(value) + ";\n", nil
}

// Python's venv saves PATH in the environment. virtualenv and uv save it in a global variable.
func (powerShell) replaceSavedPath(path string) (string, error) {
	word := cmdline.DoubleQuotePowerShell(path)
	inEnvironment := fmt.Sprintf("if (Test-Path env:%s) { $env:%[1]s = %s };\n", savedPath, word)
	inVariable := fmt.Sprintf("if (Test-Path variable:global:%s) { $global:%[1]s = %s };\n", savedPath, word)
	return inEnvironment + inVariable, requireUTF8(path)
}

func (powerShell) unset(name string) string { return "$env:" + name + " = $null;\n" }

// fail needs the parentheses in `(cuda-env) | Invoke-Expression`. Without them, PowerShell evaluates the throw
// while cuda-env still runs, reports it as "failed to run", and goes on with the script.
func (powerShell) fail() string { return "throw 'cuda-env failed';\n" }
