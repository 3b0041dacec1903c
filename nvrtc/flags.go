package nvrtc

import (
	"slices"
	"strings"
)

// flag is one of NVRTC's options, under its long name without dashes.
type flag struct{ name, value string }

type flagList []flag

// flagSpec describes an option whose only effect is on the output. From "Supported Compile Options" in nvrtc.h.
type flagSpec struct {
	long, short string
	hasValue    bool
}

// knownFlags leaves out the options that write or read other files, such as --time and --pch.
var knownFlags = []flagSpec{
	{"gpu-architecture", "arch", true}, {"std", "", true},
	{"define-macro", "D", true}, {"undefine-macro", "U", true},
	{"include-path", "I", true}, {"pre-include", "include", true}, {"no-source-include", "", false},
	{"device-c", "dc", false}, {"device-w", "dw", false}, {"relocatable-device-code", "rdc", true}, {"extensible-whole-program", "ewp", false},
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

// parseFlags reads "-name=value", "-name value" in one element or two, and "-Ivalue". An unknown option gets no name.
func parseFlags(elements []string) (flags flagList) {
	for i := 0; i < len(elements); i++ {
		text := strings.TrimSpace(elements[i])
		end := strings.IndexAny(text+"=", "= \t")
		if len(text) > 2 && slices.Contains([]string{"-D", "-U", "-I"}, text[:2]) {
			end = 2
		}
		name, value := strings.TrimLeft(text[:end], "-"), strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text[end:]), "="))
		known := slices.IndexFunc(knownFlags, func(spec flagSpec) bool { return name != "" && (name == spec.long || name == spec.short) })
		if known < 0 {
			flags = append(flags, flag{value: text})
			continue
		}
		if knownFlags[known].hasValue && end == len(text) && i+1 < len(elements) {
			i++
			value = strings.TrimSpace(elements[i])
		}
		flags = append(flags, flag{knownFlags[known].long, value})
	}
	return flags
}

func (flags flagList) last(name string) (value string) {
	for _, f := range flags {
		if f.name == name {
			value = f.value
		}
	}
	return value
}

// recordsPaths reports whether the output has debugging information, which names the sources by absolute paths.
func (flags flagList) recordsPaths() bool {
	return slices.ContainsFunc(flags, func(f flag) bool { return f.name == "device-debug" || f.name == "generate-line-info" })
}
