// Package batch joins CUDA sources into one program for NVRTC, so that its fixed cost is paid once, without changing what any means.
//
// Sources that start with the same #include lines share those lines. The rest of each goes into a namespace of its own, its
// kernels get a suffix, and its macros are undefined after it. Three checks make sure that this changes nothing:
//
//   - [Parse] accepts only forms of which we know that they mean the same in a namespace.
//   - [Join] adds lines that fail to compile if a name of a source is also one of NVRTC or of a header. In a namespace it
//     would hide that name, where at global scope it overloads or redefines it.
//   - [CheckOutput] looks for effects of one source on another that show only in the PTX.
//
// A source that fails a check, or that the compiler's log names, must be compiled alone.
package batch

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// tagStart begins every name that we add.
const tagStart = "cudaenv_part"

// tag returns a text such as "cudaenv_part3_". It is in the namespace, the file name and the kernels' suffix of the part at
// index, so that [Blamed] can tell which part a message is about.
func tag(index int) string { return fmt.Sprintf("%s%d_", tagStart, index) }

var tagInLog = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(tagStart + `(\d+)_`)
})

// Suffix returns what follows the names of the kernels of the part at index, in the joined program.
func Suffix(index int) string { return "_" + tag(index) + "kernel" }

// Part is a source that can be joined with others that have the same Prologue.
type Part struct {
	// Prologue is the directives up to the last #include, without the comments between them.
	Prologue string

	comments   string   // The comments that Prologue leaves out. The compiler may warn about them.
	body       []string // The rest of the source, cut after each kernel's name.
	firstLine  int      // The number of the body's first line.
	macros     []string // The macros that the body defines or undefines.
	plain      []string // Words in its declarations that Parse assumed are not macros. Join checks that no header defines them.
	declared   []string // The names that it declares at namespace scope.
	namespaces []string // The "a::b" of each "using namespace a::b;", in any scope.
}

// Size returns the number of bytes that the part adds to a program.
func (p *Part) Size() (size int) {
	for _, text := range p.body {
		size += len(text)
	}
	return size
}

// Join returns the source of one program that holds all the parts.
func Join(parts []*Part) string {
	var text strings.Builder
	text.WriteString(parts[0].Prologue)
	for index, part := range parts {
		part.write(&text, index)
	}
	return text.String()
}

func (p *Part) write(text *strings.Builder, index int) {
	name := tag(index)
	fmt.Fprintf(text, "#line 1 \"%sfile\"\n", name)
	for _, words := range [][]string{p.macros, p.plain} {
		for _, word := range words {
			// An undeclared type is an error after which the compiler goes on and reports the other parts too, unlike
			// #error. static_assert would not do either, because headers that support old compilers define it as nothing.
			fmt.Fprintf(text, "#ifdef %s\ntypedef %[2]sheader_has_this_macro %[2]serror;\n#endif\n", word, name)
		}
	}
	fmt.Fprintf(text, "namespace %sspace {\n%s\n#line %d\n", name, p.comments, p.firstLine)
	text.WriteString(strings.Join(p.body, Suffix(index)))
	text.WriteString("\n\n}\n") // The empty line ends a last line that ends in a backslash.
	for _, macro := range p.macros {
		fmt.Fprintf(text, "#undef %s\n", macro)
	}

	// Declare each of the part's names as a class template, and look it up as if it were global. The lookup is
	// ambiguous, which is an error, if anything else of that name is global or in a namespace that the part uses.
	fmt.Fprintf(text, "namespace %snames {\n", name)
	for _, declared := range p.declared {
		fmt.Fprintf(text, "template <int> struct %s;\n", declared)
	}
	fmt.Fprintf(text, "}\nnamespace %scheck {\n", name)
	for _, namespace := range append([]string{name + "names"}, p.namespaces...) {
		fmt.Fprintf(text, "using namespace %s;\n", namespace)
	}
	for i, declared := range p.declared {
		fmt.Fprintf(text, "typedef %s<0> *%s%d;\n", declared, name, i)
	}
	text.WriteString("}\n")
}

// Blamed returns the indices of the parts that the compiler's log names.
func Blamed(log string) map[int]bool {
	blamed := map[int]bool{}
	for _, match := range tagInLog().FindAllStringSubmatch(log, -1) {
		if index, err := strconv.Atoi(match[1]); err == nil {
			blamed[index] = true
		}
	}
	return blamed
}
