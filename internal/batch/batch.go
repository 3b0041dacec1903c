// Package batch joins CUDA sources into one program, so that NVRTC's fixed cost for a program is paid only once. Each source
// must mean the same in the joined program as it does alone. A source that is ready to be joined is a [Part].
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
	body       []string // The source after the prologue, split after each kernel's name, where Join inserts the suffix.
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
		part.writeNameCheck(&text, index)
	}
	return text.String()
}

func (p *Part) write(text *strings.Builder, index int) {
	name := tag(index)
	fmt.Fprintf(text, "#line 1 \"%sfile\"\n", name)
	for _, words := range [][]string{p.macros, p.plain} {
		for _, word := range words {
			// If a header or an option has defined this word as a macro, cause an error by naming an undeclared type.
			// #error would stop the compiler before it reports the other parts. static_assert is no choice either,
			// because headers that support old compilers define it as an empty macro.
			fmt.Fprintf(text, "#ifdef %s\ntypedef %[2]sheader_has_this_macro %[2]serror;\n#endif\n", word, name)
		}
	}
	fmt.Fprintf(text, "namespace %sspace {\n%s\n#line %d\n", name, p.comments, p.firstLine)
	text.WriteString(strings.Join(p.body, Suffix(index)))
	text.WriteString("\n\n}\n") // The empty line ends a last line that ends in a backslash.
	for _, macro := range p.macros {
		fmt.Fprintf(text, "#undef %s\n", macro)
	}
}

// writeNameCheck writes code that fails to compile if a name that the part declares is also declared globally, or in
// a namespace that the part has a using-directive for. For a part that declares f, the code is:
//
//	namespace names { template <int> struct f; }
//	namespace check { using namespace names; typedef f<0> *unused; }
//
// The using-directive makes names::f visible as if it were global, so any other f makes the lookup ambiguous.
func (p *Part) writeNameCheck(text *strings.Builder, index int) {
	name := tag(index)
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
