package batch

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// The forms of PTX are from NVIDIA's "Parallel Thread Execution ISA", chapter 5.4, "Variables".
var (
	// dynamicShared matches ".extern .shared .align 16 .b8 tile[];", and captures the alignment and the name.
	dynamicShared = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^\.extern \.shared \.align (\d+) \S+ ([\w$]+)`)
	})
	// directCall matches "call.uni (retval0), _Z1fi" if the function has a C++ name, and captures that name.
	directCall = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`call(?:\.uni)?\s+(?:\(\w+\),\s*)?(_Z[\w$]+)`)
	})
	// variable matches the declaration of a variable that outlives a launch, and captures its name.
	variable = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*(?:\.\w+ )*\.(?:global|const) (?:\S+ )*?\.[a-z]+\d* ([\w$]+)(?:[\[;]| =)`)
	})
	// literalData matches the names that NVRTC gives to strings, to the initializers of local arrays and to libdevice's tables.
	literalData = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:\$str|__unnamed_|__const_|constinit|__cudart_)`)
	})
)

// CheckOutput returns why the PTX of a joined program may differ from that of its parts compiled alone, or nil.
func CheckOutput(ptx string) error {
	// PTX writes a string as a list of numbers. One that holds our tag came from __FILE__ or the like, in a header.
	var numbers []string
	for _, character := range []byte(tagStart) {
		numbers = append(numbers, strconv.Itoa(int(character)))
	}
	if strings.Contains(ptx, strings.Join(numbers, ", ")) {
		return errors.New("a string holds the name of a part's file, namespace or kernel")
	}
	// A kernel that calls through a pointer gets registers and stack for every function that the call might reach, in any part.
	if strings.Contains(ptx, ".callprototype") {
		return errors.New("a function is called through a pointer")
	}
	// The optimizer looks at all callers of a function to decide whether to inline it, and which arguments are constant.
	// The callers of a header's function may be in several parts.
	for _, match := range directCall().FindAllStringSubmatch(ptx, -1) {
		if !strings.Contains(match[1], tagStart) {
			return fmt.Errorf("the function %s of a header is not inlined", match[1])
		}
	}
	return checkDynamicShared(ptx)
}

// checkDynamicShared returns an error if the extern __shared__ arrays of one part may affect another part. An array that
// is declared inside an extern "C" kernel has C linkage, so the parts' namespaces do not separate such arrays.
func checkDynamicShared(ptx string) error {
	if !strings.Contains(ptx, ".extern .shared") { // This search is much faster than the regular expression.
		return nil
	}
	const usualAlignment = 16 // That of float4.
	alignments := map[int]bool{}
	for _, match := range dynamicShared().FindAllStringSubmatch(ptx, -1) {
		alignment, _ := strconv.Atoi(match[1]) // It is all digits.
		name := match[2]
		// If one part asks for a larger alignment, the kernels of the other parts get more padding in their shared memory.
		// The compiler merges arrays of the same name, and keeps the largest alignment. So even if the PTX has only one
		// alignment, an unusually large one may come from only some of the parts.
		alignments[alignment] = true
		if len(alignments) > 1 || alignment > usualAlignment {
			return errors.New("the parts may align dynamic shared memory differently")
		}
		// If a kernel has the array's name plus a suffix, PTXOf would give both the same symbol when it removes the suffix.
		if strings.Contains(ptx, ".entry "+name+"_"+tagStart) {
			return fmt.Errorf("%s is a kernel in one part, and an array in another", name)
		}
	}
	return nil
}

// HasOwnVariable reports whether the PTX defines a variable in a part's namespace, which has changed the variable's symbol.
func HasOwnVariable(ptx string) bool {
	for line := range strings.Lines(ptx) {
		if strings.Contains(line, tagStart) && variable().MatchString(line) {
			return true
		}
	}
	return false
}

// HasState reports whether code in the PTX uses a variable that may change, such as a __device__ variable of a header.
// The parts must then not share a loaded module, in which they would all have one copy of it.
func HasState(ptx string) bool {
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\n,;[](){}+-", r) }
	variables, used := map[string]bool{}, map[string]bool{}
	for line := range strings.Lines(ptx) {
		if strings.Contains(line, ".global ") || strings.Contains(line, ".const ") {
			if match := variable().FindStringSubmatch(line); match != nil {
				variables[match[1]] = true
				continue
			}
		}
		for word := range strings.FieldsFuncSeq(line, isSeparator) {
			used[word] = true
		}
	}
	for name := range variables {
		if used[name] && !literalData().MatchString(name) {
			return true
		}
	}
	return false
}

// PTXOf returns the joined PTX with the kernels of one part under their own names.
func PTXOf(ptx string, index int) string { return strings.ReplaceAll(ptx, Suffix(index), "") }

// CubinOf returns a copy of the joined cubin with the kernels of one part under their own names.
//
// A cubin is an ELF file. The names of its symbols and sections (".text.NAME", ".nv.info.NAME") are strings that end in NUL.
// Overwriting the suffix with NUL bytes shortens those names, and changes no offset in the file.
func CubinOf(cubin []byte, index int) []byte {
	suffix := Suffix(index) + "\x00"
	return bytes.ReplaceAll(cubin, []byte(suffix), make([]byte, len(suffix)))
}
