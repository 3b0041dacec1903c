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

// references lists the headers that one file includes or tests for. It covers every branch of every #if, so it may list
// headers that the compiler does not read, but never misses one.
// Its strings are copies, so that the text of the file can be freed.
type references struct {
	names  []headerName
	macros []string // The operands of computed includes: #include MACRO.
	// backEndPaths holds, for "#define __THRUST_X <__THRUST_HOST_SYSTEM_ROOT/detail/x.h>", "detail/x.h" under "__THRUST_X".
	backEndPaths map[string]string
	// needsCCCL is set if the file uses _CCCL_HAS_INCLUDE or defines a __THRUST_ macro. We know which files those name only in
	// the headers of CCCL (libcu++, CUB and Thrust). If any other file has this set, the compilation is not cached.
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
		return nil // This is CCCL's definition of the wrapper. It reads no file, and addFileTest handles each use.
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

// isPieceOf reports whether word is one of names, or a long enough start or end of one. A macro can paste such pieces
// together: __TI ## ME__ gives __TIME__.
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

// addFileTest adds the header that line.Tokens[i] tests for. That token is __has_include or a similar word. It returns false
// if we cannot tell which file is meant. That is so in the body of a #define: the words of the operand may be macros
// themselves, and a "name" is looked up beside whichever file uses the macro.
func (r *references) addFileTest(line cxx.Line, i int) bool {
	word := line.Tokens[i].Text
	switch line.Directive {
	case "#ifdef", "#ifndef", "#elifdef", "#elifndef", "#undef", "#define":
		return i == 0 // As in "#ifdef __has_include", the word is only the name of a macro, and tests for no file.
	case "#if", "#elif":
		before := cxx.TextAt(line.Tokens, i-1)
		if before == "defined" || before == "(" && cxx.TextAt(line.Tokens, i-2) == "defined" {
			return true
		}
		// Unlike __has_include, CCCL's wrapper expands macros in its operand. If DIR is a macro, <DIR/a.h> may mean any file.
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
