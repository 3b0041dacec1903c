// Package nvccfile reads the two kinds of text that say where an nvcc's toolkit is:
// nvcc.profile, and a shell script that wraps the real compiler. It runs neither.
package nvccfile

import (
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
)

// maxValue limits the length of a variable's value. Without a limit, a few lines like "A = $(A)$(A)" could fill all
// memory.
const maxValue = 16 << 10

// Profile is the directories that an nvcc.profile names, as written: not cleaned, not verified.
type Profile struct {
	Include, Library, Tools, Libdevice []string
	// CICC is the only directory in which nvcc looks for its helper cicc. It is "" if nvcc searches PATH instead, as
	// that of CUDA 12.4 does.
	CICC string
}

// IsProfileLine reports whether ParseProfile needs a line of nvcc.profile: an assignment to a variable that may hold a
// directory.
func IsProfileLine(line string) bool {
	name, _, assigns := strings.Cut(line, "=")
	return assigns && !strings.HasPrefix(line, "#") && !strings.Contains(name, "_FLAGS")
}

// ParseProfile evaluates the lines of an nvcc.profile. here is nvcc's directory,
// and target is "targets/x86_64-linux" or similar, where the toolkit has one.
func ParseProfile(lines []string, here, target string, windows bool) Profile {
	// Evaluate the profile with a placeholder for nvcc's directory, and put the real one in at the end. Otherwise a
	// quote or a colon in the directory's name would be read as the profile's own syntax.
	const placeholder = "\x00"
	withHere := func(dirs []string) []string {
		for i, dir := range dirs {
			dirs[i] = strings.ReplaceAll(dir, placeholder, here)
		}
		return dirs
	}
	values := map[string]string{
		"_HERE_": placeholder, "_THERE_": placeholder, "_SPACE_": " ", "_NVVM_BRANCH_": "nvvm", "_WIN_PLATFORM_": "x64", "_TARGET_DIR_": target,
	}
	if target == "" {
		values["_TARGET_SIZE_"] = "64"
	}
	for _, line := range lines {
		if IsProfileLine(line) {
			assign(values, line)
		}
	}
	separator := ":"
	if windows {
		separator = ";"
	}
	return Profile{
		Include:   withHere(optionValues(values["INCLUDES"]+" "+values["SYSTEM_INCLUDES"], "-I", "-isystem")),
		Library:   withHere(optionValues(values["LIBRARIES"], "-L", "/LIBPATH:")),
		Tools:     withHere(nonEmpty(strings.Split(values["CICC_PATH"]+separator+values["PATH"], separator))),
		Libdevice: withHere(nonEmpty([]string{values["NVVMIR_LIBRARY_DIR"]})),
		CICC:      strings.Join(withHere(nonEmpty([]string{values["CICC_PATH"]})), ""),
	}
}

// assign evaluates one line. In nvcc.profile, "+=" prepends, "=+" appends, and "?=" assigns only an unset variable.
func assign(values map[string]string, line string) {
	left, right, _ := strings.Cut(line, "=")
	right, appends := strings.CutPrefix(right, "+")
	left, prepends := strings.CutSuffix(left, "+")
	left, ifUnset := strings.CutSuffix(left, "?")
	name := strings.TrimSpace(left)
	value := expandProfile(strings.TrimSpace(right), values)
	old, isSet := values[name]
	switch {
	case appends:
		value = old + " " + value
	case prepends && name == "PATH":
		value += old // A profile ends the value with the separator, as in "PATH += $(TOP)/bin:".
	case prepends:
		value += " " + old
	case ifUnset && isSet:
		return
	}
	if len(value) <= maxValue {
		values[name] = value
	}
}

func expandProfile(text string, values map[string]string) string {
	var expanded strings.Builder
	for expanded.Len() <= maxValue {
		before, rest, opens := strings.Cut(text, "$(")
		name, after, closes := strings.Cut(rest, ")")
		if !opens || !closes {
			break
		}
		expanded.WriteString(before + values[name])
		text = after
	}
	return expanded.String() + text
}

// optionValues returns the operands of the given options, whether joined to them or not.
func optionValues(text string, options ...string) []string {
	var operands []string
	pending := false
	for _, field := range cmdline.NVCC.Split(text) {
		if pending {
			operands, pending = append(operands, field), false
			continue
		}
		for _, option := range options {
			if operand, ok := strings.CutPrefix(field, option); ok {
				operands, pending = append(operands, operand), operand == ""
				break
			}
		}
	}
	return nonEmpty(operands)
}

// nonEmpty removes the double quotes and the surrounding white space from each field, and drops the fields that are
// then empty.
func nonEmpty(fields []string) []string {
	var kept []string
	for _, field := range fields {
		if field = strings.TrimSpace(strings.ReplaceAll(field, `"`, "")); field != "" {
			kept = append(kept, field)
		}
	}
	return kept
}
