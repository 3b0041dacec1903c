package batch

import (
	"bytes"
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// The forms of PTX are from NVIDIA's "Parallel Thread Execution ISA", chapter 5.4, "Variables".
var (
	dynamicShared = regexp.MustCompile(`^\.extern \.shared \.align (\d+)`)
	// variable matches the declaration of a variable that outlives a launch, and captures its name.
	variable = regexp.MustCompile(`^\s*(?:\.\w+ )*\.(?:global|const) (?:\S+ )*?\.[a-z]+\d* ([\w$]+)(?:[\[;]| =)`)
	// literalData matches the names that NVRTC gives to strings, to the initializers of local arrays and to libdevice's tables.
	literalData = regexp.MustCompile(`^(?:\$str|__unnamed_|__const_|constinit|__cudart_)`)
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
	// ptxas gives a kernel the registers and the stack for every function that such a call might reach, in any part.
	if strings.Contains(ptx, ".callprototype") {
		return errors.New("a function is called through a pointer")
	}
	// A stricter alignment in one part would pad the shared memory of the kernels of others.
	alignments := map[string]bool{}
	for line := range strings.Lines(ptx) {
		if match := dynamicShared.FindStringSubmatch(line); match != nil {
			alignments[match[1]] = true
		}
	}
	if len(alignments) > 1 {
		return errors.New("the parts align dynamic shared memory differently")
	}
	return nil
}

// HasState reports whether code in the PTX uses a variable that may change, such as a __device__ variable of a header.
// The parts must then not share a loaded module, in which they would all have one copy of it.
func HasState(ptx string) bool {
	variables, used := map[string]bool{}, map[string]bool{}
	for line := range strings.Lines(ptx) {
		if strings.Contains(line, ".global ") || strings.Contains(line, ".const ") {
			if match := variable.FindStringSubmatch(line); match != nil {
				variables[match[1]] = true
				continue
			}
		}
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(" \t\n,;[](){}+-", r) }) {
			used[word] = true
		}
	}
	for name := range variables {
		if used[name] && !literalData.MatchString(name) {
			return true
		}
	}
	return false
}

// PTXOf returns the joined PTX with the kernels of one part under their own names.
func PTXOf(ptx string, index int) string { return strings.ReplaceAll(ptx, Suffix(index), "") }

// CubinOf returns a copy of the joined cubin with the kernels of one part under their own names. A cubin is an ELF file, whose
// symbols and sections (".text.NAME", ".nv.info.NAME") point to names that end in NUL. Ending those earlier moves nothing.
func CubinOf(cubin []byte, index int) []byte {
	suffix := Suffix(index) + "\x00"
	return bytes.ReplaceAll(cubin, []byte(suffix), make([]byte, len(suffix)))
}
