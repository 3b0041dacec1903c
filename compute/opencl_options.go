package compute

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/cudaenv/cudaenv/internal/native/opencl"
)

// openCLInput turns a list of options into the one string that clBuildProgram takes. Drivers split that string at spaces, and
// each has its own rules for quotes. So each -D option becomes a #define in the source, and an -I directory whose name has
// spaces or quotes is passed under another name (see addAlias).
type openCLInput struct {
	macros      string
	comments    string // Put before the source, so that the driver's own cache tells apart builds whose headers differ.
	words       []string
	directories []*os.File
}

// macroDefinition turns what follows -D, such as "N=4", into directives.
func macroDefinition(macro string) string {
	head, value, hasValue := strings.Cut(macro, "=")
	if !hasValue {
		value = "1"
	}
	name, _, _ := strings.Cut(head, "(")
	// The empty line ends the macro even if its value ends in a backslash.
	return fmt.Sprintf("#undef %s\n#define %s %s\n\n", name, head, value)
}

func (in *openCLInput) add(option string) error {
	if macro, found := strings.CutPrefix(option, "-D"); found {
		in.macros += macroDefinition(macro)
		return nil
	}
	directory, isDirectory := strings.CutPrefix(option, "-I")
	if isDirectory && in.addAlias(directory) {
		return nil
	}
	if strings.Contains(option, `"`) {
		return badArgument("OpenCL cannot be given the option %q, which holds a double quote", option)
	}
	if isDirectory && strings.ContainsAny(directory, " \t") {
		option = `-I "` + directory + `"`
	}
	in.words = append(in.words, option)
	return nil
}

// addAlias passes a directory whose name holds blanks or quotes as /proc/PID/fd/N, and reports whether it did.
// The OpenCL standard lets such a name be quoted, but PoCL 3.1 ignores the quotes.
func (in *openCLInput) addAlias(directory string) bool {
	if runtime.GOOS != "linux" || !strings.ContainsAny(directory, " \t\v\f\"'\\") {
		return false
	}
	file, err := os.Open(directory + "/.") // With "/.", anything but a directory fails at once. Opening a FIFO would hang.
	if err != nil {
		return false
	}
	in.directories = append(in.directories, file)
	alias := fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd())
	if _, err := os.Stat(alias); err != nil {
		return false
	}
	in.words = append(in.words, "-I"+alias)
	// In a later build, the same /proc/PID/fd/N may be another directory. Put the real name into a comment in the source,
	// so that the driver's own cache does not take the two builds for one.
	in.comments += fmt.Sprintf("// %q\n", directory)
	return true
}

func (in *openCLInput) source(text string) string {
	if in.macros+in.comments == "" {
		return text
	}
	return in.comments + in.macros + "#line 1\n" + text
}

func (in *openCLInput) options() string {
	return strings.Join(append([]string{opencl.KeepParameters}, in.words...), " ")
}

func (in *openCLInput) close() {
	for _, directory := range in.directories {
		_ = directory.Close() // Nothing was written, so closing cannot lose data.
	}
}
