package snapshot

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/cmdline"
)

var webAddress = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?P<scheme>https?://)(?:\S*@)?(?P<host>[^/?#\s]*)\S*`)
})

// firstOption matches the start of "-x" or "@file", with the separator before it. CMake's lists use ";" for that.
var firstOption = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\s;](-[^\s]|@)`) })

// redact removes from a variable's value the parts that may be secrets, and that no answer needs.
func redact(name, value string, windows bool) string {
	// conda's activation scripts copy a variable such as CFLAGS, with any secrets in it, to a name that ends in
	// _BACKUP or _CONDA_NVCC_BACKUP. Treat such a copy as the variable itself.
	name = strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(name), "_BACKUP"), "_CONDA_NVCC")
	endsWith := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
	}
	switch {
	case value == "" || value == "UNSET": // Those scripts save "UNSET" for a variable that is not set.
		return value
	case name == undo.Variable:
		return undo.MapValues(value, func(variable, text string) string { return redact(variable, text, windows) })
	case endsWith("_HOST", "_ID", "_KEY", "PASSWORD", "PROXY", "SECRET", "TOKEN"):
		// Our commands test only whether such a variable is set, so its value is not needed.
		return "redacted"
	case endsWith("FLAGS", "ARGS"):
		return cmdline.OfVariable(name, windows).SearchAndCompilerOptions(value)
	case endsWith("CC", "CXX", "CCBIN", "COMPILER"):
		return redactCommand(name, value, windows)
	case strings.Contains(value, "://"):
		// A mirror's token may be in its user information, its path or its query.
		return webAddress().ReplaceAllString(value, "${scheme}${host}")
	}
	return value
}

// redactCommand keeps the programs of a compiler's command line, such as "ccache nvcc", and its relevant options.
func redactCommand(name, value string, windows bool) string {
	command, options := value, ""
	if start := firstOption().FindStringIndex(value); start != nil {
		command, options = value[:start[0]], value[start[0]+1:]
	}
	isAssignment := func(word string) bool {
		return strings.Contains(word, "=") && !strings.ContainsAny(variableName(word), `/\`)
	}
	command = strings.Join(slices.DeleteFunc(strings.Split(command, " "), isAssignment), " ")
	if options = cmdline.OfVariable(name, windows).SearchAndCompilerOptions(options); options != "" {
		return command + " " + options
	}
	return command
}
