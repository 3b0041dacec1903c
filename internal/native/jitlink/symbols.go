package jitlink

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// symbol is a function or a variable that other inputs can see.
type symbol struct {
	name string
	// linkage is PTX's word: "extern" for a declaration, "visible" for a definition, or "weak" for a definition that
	// several inputs may have, such as an instance of a template.
	linkage string
	// shape is what all declarations must agree on, such as "a global variable of 4 bytes". It is empty if it is not known.
	shape string
}

// checkSymbols describes the first fault in the cubins and the PTX among inputs, or returns "". It finds a symbol that is
// defined twice, declarations that disagree, and a damaged cubin.
//
// We check this before calling nvJitLink. For the first two faults, nvJitLink prints to standard error and not to its log,
// and release 13.0 then reports success. A truncated cubin crashes it.
func checkSymbols(inputs []Input) string {
	definedIn, shapes := map[string]string{}, map[string]string{}
	for _, input := range inputs {
		symbols, err := input.symbols()
		if err != nil {
			return fmt.Sprintf("the cubin of %s is damaged: %v", input.Name, err)
		}
		for _, s := range symbols {
			if s.linkage == "visible" {
				// PTX also declares a function ahead of its definition, so one input may seem to define it twice.
				if first := definedIn[s.name]; first != "" && first != input.Name {
					return fmt.Sprintf("multiple definitions of %s: in %s and in %s", s.name, first, input.Name)
				}
				definedIn[s.name] = input.Name
			}
			earlier := shapes[s.name]
			if s.shape != "" && earlier != "" && s.shape != earlier {
				return fmt.Sprintf("%s is %s in %s, but %s in an earlier program", s.name, s.shape, input.Name, earlier)
			}
			shapes[s.name] = cmp.Or(earlier, s.shape)
		}
	}
	return ""
}

// systemCalls are the functions that the driver defines for printf, malloc, free and assert.
var systemCalls = []string{"vprintf", "malloc", "free", "__assertfail"}

// checkResolved returns a message that names the symbols which the inputs use and do not define, or "" if there are none.
// It also returns "" if an input is LTO IR, whose symbols we cannot read.
func checkResolved(inputs []Input) string {
	isDefined := map[string]bool{}
	for _, input := range inputs {
		if input.Kind == LTOIR {
			return ""
		}
		symbols, _ := input.symbols() // checkSymbols has reported a damaged cubin.
		for _, s := range symbols {
			isDefined[s.name] = isDefined[s.name] || s.linkage != "extern" || slices.Contains(systemCalls, s.name)
		}
	}
	maps.DeleteFunc(isDefined, func(_ string, defined bool) bool { return defined })
	if len(isDefined) == 0 {
		return ""
	}
	return "no program defines " + strings.Join(slices.Sorted(maps.Keys(isDefined)), ", ")
}

func (input Input) symbols() ([]symbol, error) {
	switch input.Kind {
	case Cubin:
		symbols, err := cubinSymbols(input.Data)
		return append(symbols, ptxSymbols(input.PTX)...), err
	case PTX:
		return ptxSymbols(string(input.Data)), nil
	}
	return nil, nil // We cannot read LTO IR. For that kind of input, nvJitLink reports faults properly itself.
}

func cubinSymbols(cubin []byte) (symbols []symbol, err error) {
	const (
		// versionAt is the offset of e_version in the ELF header. Before CUDA 13, a cubin has the toolkit's version
		// there, and debug/elf refuses any value but EV_CURRENT.
		versionAt = 20
		// inSharedMemory is the bit of st_other that marks an extern __shared__ array, which needs no definition.
		inSharedMemory = 0x40
	)
	cubin = slices.Clone(cubin)
	if len(cubin) >= versionAt+4 {
		binary.LittleEndian.PutUint32(cubin[versionAt:], uint32(elf.EV_CURRENT))
	}
	file, err := elf.NewFile(bytes.NewReader(cubin))
	if err != nil {
		return nil, err
	}
	all, err := file.Symbols()
	for _, s := range all {
		binding := elf.ST_BIND(s.Info)
		switch {
		case binding == elf.STB_LOCAL || s.Other&inSharedMemory != 0:
		case binding == elf.STB_WEAK:
			symbols = append(symbols, symbol{name: s.Name, linkage: "weak"})
		case s.Section == elf.SHN_UNDEF:
			symbols = append(symbols, symbol{name: s.Name, linkage: "extern"})
		default:
			symbols = append(symbols, symbol{name: s.Name, linkage: "visible"})
		}
	}
	return symbols, err
}

// These match declarations as NVRTC writes them:
//
//	.visible .func  (.param .b32 func_retval0) _Z2opi(.param .b32 _Z2opi_param_0)
//	.extern .global .align 4 .b8 table[16];
var (
	ptxFunction = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^\.(visible|extern|weak) \.(?:func|entry)\s+(\([^)]*\))?\s*([\w$]+)\s*(\([^)]*\))?`)
	})
	ptxVariable = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^\.(visible|extern|weak) \.(global|const) .*?(\.[bsuf]\d+ ([\w$]+)(?:\[\d*\])?)`)
	})
	ptxValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\.[bsuf](\d+) [\w$]+(?:\[(\d+)\])?`)
	})
)

func ptxSymbols(ptx string) (symbols []symbol) {
	for _, match := range ptxFunction().FindAllStringSubmatch(ptx, -1) {
		result, name, parameters := match[2], match[3], match[4]
		shape := fmt.Sprintf("a function from (%s) bytes to (%s)", sizes(parameters), sizes(result))
		symbols = append(symbols, symbol{name: name, linkage: match[1], shape: shape})
	}
	for _, match := range ptxVariable().FindAllStringSubmatch(ptx, -1) {
		space, value, name := match[2], match[3], match[4]
		variable := symbol{name: name, linkage: match[1]}
		if !strings.HasSuffix(value, "[]") {
			variable.shape = fmt.Sprintf("a %s variable of %s bytes", space, sizes(value))
		}
		symbols = append(symbols, variable)
	}
	return symbols
}

// sizes lists the bytes of each value in PTX: "4, 16" for ".param .b32 a, .param .b8 b[16]".
func sizes(declarations string) string {
	var all []string
	for _, match := range ptxValue().FindAllStringSubmatch(declarations, -1) {
		bits, _ := strconv.Atoi(match[1])
		elements, _ := strconv.Atoi(cmp.Or(match[2], "1"))
		all = append(all, strconv.Itoa(bits/8*elements))
	}
	return strings.Join(all, ", ")
}
