package doctor

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// includedFiles reads the make rule that nvcc -MD writes, which has one file on each line.
func includedFiles(rule string) []string {
	unescape := strings.NewReplacer(`\ `, " ", `\#`, "#", "$$", "$")
	var files []string
	for line := range strings.Lines(rule) {
		withoutContinuation := strings.TrimSuffix(strings.TrimSpace(line), `\`)
		files = append(files, unescape.Replace(strings.TrimSpace(withoutContinuation)))
	}
	return files
}

// linkedFiles reads the output of a linker's --trace.
func linkedFiles(output string) []string {
	var files []string
	for line := range strings.Lines(output) {
		if file := tracedFile(strings.TrimSpace(line)); file != "" {
			files = append(files, file)
		}
	}
	return files
}

// tracedFile returns the file in a line of --trace, or "" for any other line. Linkers write a path,
// "path(member)", "(path)member", "-lname (path)" or "trace: path".
func tracedFile(line string) string {
	line = strings.TrimPrefix(line, "trace: ")
	if strings.HasPrefix(line, "-l") || strings.HasPrefix(line, "(") {
		_, line, _ = strings.Cut(line, "(")
		line = line[:max(0, strings.LastIndex(line, ")"))]
	} else if archive, _, found := strings.Cut(line, ".a("); found && strings.HasSuffix(line, ")") {
		line = archive + ".a"
	}
	if !strings.HasPrefix(line, "/") || strings.Contains(line, ": ") {
		return ""
	}
	return line
}

// errorLines picks the lines that say why a build failed.
func errorLines(output string) []string {
	const maxLines = 20
	var errors, others []string
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		isQuotedSource := strings.HasPrefix(strings.TrimLeft(line, "0123456789 "), "|")
		if line == "" || tracedFile(line) != "" || isQuotedSource || strings.HasSuffix(line, " generated.") {
			continue
		}
		line = printable(line)
		if containsAny(strings.ToLower(line), "error", "fatal", "cannot ", "not found", "undefined", "denied", "no space") {
			errors = append(errors, line)
		} else {
			others = append(others, line)
		}
	}
	if len(errors) == 0 {
		errors = others
	}
	errors = slices.Compact(errors)
	return errors[:min(len(errors), maxLines)]
}

// printable shortens a line of another program's output, and takes out what could disturb a terminal.
func printable(line string) string {
	const maxLength = 400
	line = colourCodes().ReplaceAllString(line, "")
	if len(line) > maxLength {
		line = line[:maxLength] + "..."
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(line, "?"))
}

var colourCodes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;]*[mK]") })

// headerErrors are the messages of gcc, clang, cl.exe and nvcc's own front end for a header that they do not find.
var headerErrors = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`error: (\S+): No such file or directory|error: '(\S+)' file not found|Cannot open include file: '(\S+)'|cannot open source file "(\S+)"`)
})

// missingHeaderIn returns the first header that a compiler's output reports as missing, or "".
func missingHeaderIn(output string) string {
	match := headerErrors().FindStringSubmatch(output)
	if match == nil {
		return ""
	}
	return cmp.Or(match[1:]...)
}

// withHeaders returns the name that asks for a component together with its headers, such as "cublas-dev" for cuBLAS.
func withHeaders(row *component.Row) component.Name {
	if row.HasTwin() {
		return row.Name.Dev()
	}
	return row.Name
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
