package rtc

import (
	"slices"
	"strings"
)

// Flag is one of NVRTC's options. Name is its long name without dashes, or empty for an option that is not in knownFlags.
type Flag struct{ Name, Value string }

// Flags is a parsed command line.
type Flags []Flag

type flagSpec struct {
	long, short string
	hasValue    bool
}

// knownFlags is "Supported Compile Options" of nvrtc.h, without those that read or write other files, such as --time and --pch.
var knownFlags = []flagSpec{
	{"gpu-architecture", "arch", true}, {"std", "", true},
	{"define-macro", "D", true}, {"undefine-macro", "U", true},
	{"include-path", "I", true}, {"pre-include", "include", true}, {"no-source-include", "", false},
	{"device-c", "dc", false}, {"device-w", "dw", false}, {"relocatable-device-code", "rdc", true}, {"extensible-whole-program", "ewp", false},
	{"dlink-time-opt", "dlto", false}, {"no-cache", "", false},
	{"device-debug", "G", false}, {"generate-line-info", "lineinfo", false},
	{"dopt", "", true}, {"Ofast-compile", "Ofc", true}, {"ptxas-options", "Xptxas", true}, {"maxrregcount", "", true},
	{"ftz", "", true}, {"prec-sqrt", "", true}, {"prec-div", "", true}, {"fmad", "", true}, {"use_fast_math", "", false},
	{"extra-device-vectorization", "", false}, {"modify-stack-limit", "", true}, {"jump-table-density", "jtd", true},
	{"device-stack-protector", "", false}, {"frandom-seed", "", true}, {"split-compile", "", true}, {"minimal", "", false},
	{"builtin-move-forward", "", true}, {"builtin-initializer-list", "", true},
	{"restrict", "", false}, {"device-as-default-execution-space", "default-device", false},
	{"device-int128", "", false}, {"device-float128", "", false},
	{"disable-warnings", "w", false}, {"optimization-info", "opt-info", true}, {"brief-diagnostics", "brief-diag", true},
	{"display-error-number", "err-no", false}, {"no-display-error-number", "no-err-no", false},
	{"diag-error", "", true}, {"diag-suppress", "", true}, {"diag-warn", "", true},
}

// ParseFlags reads "-name=value", "-name value" in one element or two, and "-Ivalue".
func ParseFlags(elements []string) (flags Flags) {
	for i := 0; i < len(elements); i++ {
		text := strings.TrimSpace(elements[i])
		nameEnd := strings.IndexAny(text+"=", "= \t")
		if len(text) > 2 && slices.Contains([]string{"-D", "-U", "-I"}, text[:2]) {
			nameEnd = 2
		}
		name := strings.TrimLeft(text[:nameEnd], "-")
		known := slices.IndexFunc(knownFlags, func(spec flagSpec) bool {
			return name != "" && (name == spec.long || name == spec.short)
		})
		if known < 0 {
			flags = append(flags, Flag{Value: text})
			continue
		}
		value := strings.TrimPrefix(strings.TrimSpace(text[nameEnd:]), "=")
		if knownFlags[known].hasValue && nameEnd == len(text) && i+1 < len(elements) {
			i++
			value = elements[i]
		}
		flags = append(flags, Flag{Name: knownFlags[known].long, Value: strings.TrimSpace(value)})
	}
	return flags
}

// WithArchitecture returns a command line in which architecture replaces any that it had.
func WithArchitecture(elements []string, architecture string) (changed []string) {
	for i := 0; i < len(elements); i++ {
		switch flag := ParseFlags(elements[i : i+1])[0]; {
		case flag.Name != "gpu-architecture" || !strings.Contains(elements[i], "-"): // Not the directory of "-I", "arch".
			changed = append(changed, elements[i])
		case flag.Value == "":
			i++ // The next element is its value.
		}
	}
	return append(changed, "--gpu-architecture="+architecture)
}

// Last returns the value of the last option of that name, or "".
func (flags Flags) Last(name string) (value string) {
	for _, flag := range flags {
		if flag.Name == name {
			value = flag.Value
		}
	}
	return value
}

// Has reports whether there is an option with one of the names.
func (flags Flags) Has(names ...string) bool {
	return slices.ContainsFunc(flags, func(flag Flag) bool { return slices.Contains(names, flag.Name) })
}

// RecordsPaths reports whether the output has debugging information, which names the sources by absolute paths.
func (flags Flags) RecordsPaths() bool { return flags.Has("device-debug", "generate-line-info") }

// Directives returns the options -D, -U and -include as lines of source: "-DN=4" gives "#define N 4".
func (flags Flags) Directives() string {
	var text strings.Builder
	for _, flag := range flags {
		switch flag.Name {
		case "pre-include":
			text.WriteString(`#include "` + strings.Trim(flag.Value, `"`) + "\"\n")
		case "undefine-macro":
			text.WriteString("#undef " + flag.Value + "\n\n")
		case "define-macro":
			name, value, hasValue := strings.Cut(flag.Value, "=")
			if !hasValue {
				value = "1"
			}
			// The empty line ends the macro even if its value ends in a backslash.
			text.WriteString("#define " + name + " " + value + "\n\n")
		}
	}
	return text.String()
}
