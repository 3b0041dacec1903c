package jitcache

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/base/cxx"
)

// references is what one file can make the preprocessor read. It covers every branch of every #if, so it may hold
// too much, but never too little. Its strings are copies, so that the text of the file can be freed.
type references struct {
	names  []headerName
	macros []string // The operands of computed includes: #include MACRO.
	// backEndPaths holds, for "#define __THRUST_X <__THRUST_HOST_SYSTEM_ROOT/detail/x.h>", "detail/x.h" under "__THRUST_X".
	backEndPaths map[string]string
	// needsCCCL is set if the file uses macros whose effect we know only as CCCL's own headers use them.
	needsCCCL bool
	err       error // Why the file's effect is not known.
}

type headerName struct {
	name   string
	quoted bool
}

// ccclWrapper is CCCL's name for __has_include, from cuda/std/__cccl/preprocessor.h.
const ccclWrapper = "_CCCL_HAS_INCLUDE"

var (
	clockMacros = []string{"__DATE__", "__TIME__", "__TIMESTAMP__"}
	fileTests   = []string{"__has_include", "__has_embed"}
	thrustMacro = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(__THRUST_\w+)<__THRUST_(?:HOST|DEVICE)_SYSTEM_ROOT/([\w/.]+)>$`)
	})
)

func scan(text string) *references {
	found := &references{backEndPaths: map[string]string{}}
	if strings.Contains(text, ".incbin") {
		found.err = errors.New("it makes the assembler read a file")
		return found
	}
	found.err = cxx.Read(text, found.addLine)
	return found
}

func (r *references) addLine(line cxx.Line) error {
	first := cxx.TextAt(line.Tokens, 0)
	switch {
	case line.ReadsFile():
		if !r.addName(line.Tokens, 0) {
			r.macros = append(r.macros, strings.Clone(first))
		}
	case line.Directive == "#define" && strings.HasPrefix(first, "__THRUST_"):
		r.needsCCCL = true
		if match := thrustMacro().FindStringSubmatch(spell(line.Tokens, "")); match != nil {
			r.backEndPaths[match[1]] = match[2]
		}
	case line.Directive == "#define" && spell(line.Tokens, "") == ccclWrapper+"(_X)__has_include(_X)":
		return nil // addFileTest sees each use of the wrapper.
	case line.Directive == "#pragma" && (first == "include_alias" || cxx.TextAt(line.Tokens, 1) == "dependency"):
		return unknownEffect(line)
	}
	for i, token := range line.Tokens {
		if token.Kind != cxx.Word || !strings.Contains(token.Text, "_") {
			continue
		}
		if isPieceOf(token.Text, clockMacros) {
			return errors.New("it uses the date or the time")
		}
		if (cxx.TestsForFile(token.Text) || isPieceOf(token.Text, fileTests)) && !r.addFileTest(line, i) {
			return unknownEffect(line)
		}
	}
	return nil
}

// isPieceOf reports whether word is one of names, or enough of one that ## might make the whole, as "__TI" ## "ME__" does.
func isPieceOf(word string, names []string) bool {
	const shortestStart = 4
	for _, name := range names {
		isStart := len(word) >= shortestStart && strings.HasPrefix(name, word)
		isEnd := len(word) > len(name)-shortestStart && strings.HasSuffix(name, word)
		if isStart || isEnd {
			return true
		}
	}
	return false
}

// addFileTest handles line.Tokens[i], which is __has_include or the like, and reports whether its effect is known.
// It is not known inside a #define: the operand's words may be macros, and "name" is looked up beside the file that uses the macro.
func (r *references) addFileTest(line cxx.Line, i int) bool {
	word := line.Tokens[i].Text
	switch line.Directive {
	case "#ifdef", "#ifndef", "#elifdef", "#elifndef", "#undef", "#define":
		return i == 0 // It is the name of the macro.
	case "#if", "#elif":
		before := cxx.TextAt(line.Tokens, i-1)
		if before == "defined" || before == "(" && cxx.TextAt(line.Tokens, i-2) == "defined" {
			return true
		}
		// A wrapper expands macros in its operand, so that <DIR/a.h> may mean any file.
		r.needsCCCL = r.needsCCCL || word == ccclWrapper
		return (word == ccclWrapper || strings.HasPrefix(word, "__has_")) && r.addName(line.Tokens, i+2)
	}
	return false
}

// addName adds tokens[i] if it is "name" or <name>, and reports whether it is.
func (r *references) addName(tokens []cxx.Token, i int) bool {
	if i >= len(tokens) || tokens[i].Kind != cxx.HeaderName {
		return false
	}
	text := tokens[i].Text
	r.names = append(r.names, headerName{name: strings.Clone(text[1 : len(text)-1]), quoted: text[0] == '"'})
	return true
}

func spell(tokens []cxx.Token, separator string) string {
	var text strings.Builder
	for _, token := range tokens {
		text.WriteString(separator)
		text.WriteString(token.Text)
	}
	return text.String()
}

func unknownEffect(line cxx.Line) error {
	return fmt.Errorf("cannot tell which files this reads: %s%s", cmp.Or(line.Directive, "..."), spell(line.Tokens, " "))
}
