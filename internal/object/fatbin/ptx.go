package fatbin

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
)

// ErrNotPTX is the error for text that does not start as PTX does, with a .version directive.
var ErrNotPTX = errors.New("it has no PTX .version directive")

// ReadPTX reads the directives at the start of a PTX file. Text has no length field, so it also
// goes through the rest, to see that the file does not end inside a function.
func ReadPTX(r io.Reader) (Module, error) {
	words := ptxWords{r: bufio.NewReader(r)}
	if words.next() != ".version" {
		return Module{}, ErrNotPTX
	}
	isa, _ := version.Numbers(words.next())
	directive := words.next()
	code, ok := compat.ParseCode(words.next())
	if len(isa) != 2 || directive != ".target" || !ok {
		return Module{}, errors.New("its .version and .target directives are invalid")
	}
	code.PTX, code.ISA = true, version.Version{Major: isa[0], Minor: isa[1]}
	module := Module{Images: []Image{{Code: code}}, NoKernels: true, CUDAMajor: compat.ReleaseForISA(code.ISA).Major}
	depth, inDeclaration, declared, last := 0, false, false, ""
	for word := words.next(); word != ""; word = words.next() {
		last = word
		switch word {
		case "{":
			declared = true
			depth++
		case "}":
			depth--
			inDeclaration = false
		case ";":
			inDeclaration, declared = false, true
		case ".entry", ".func":
			module.NoKernels, inDeclaration = false, true
		case ".visible", ".extern", ".weak", ".global", ".const", ".shared", ".section":
			inDeclaration = true
		}
	}
	switch {
	case !errors.Is(words.err, io.EOF):
		return Module{}, words.err
	case depth != 0 || inDeclaration || strings.HasPrefix(last, "."):
		return Module{}, errors.New("it ends inside a function or declaration")
	case !declared:
		return Module{}, errors.New("it ends before its first function or variable")
	}
	return module, nil
}

// ptxWords splits PTX into words, braces and semicolons, and drops comments and strings.
type ptxWords struct {
	r    *bufio.Reader
	word []byte
	err  error
}

// next returns "" at the end.
func (w *ptxWords) next() string {
	const maxWord = 32 // Longer than any word that we look for.
	w.word = w.word[:0]
	for w.err == nil {
		var c byte
		c, w.err = w.r.ReadByte()
		isWordByte := c > ' ' && c < 0x80 && !strings.ContainsRune(`{};,()/"`, rune(c))
		switch {
		case w.err != nil:
		case isWordByte:
			if len(w.word) < maxWord {
				w.word = append(w.word, c)
			}
		case len(w.word) > 0:
			w.err = w.r.UnreadByte()
			return string(w.word)
		case c == '{' || c == '}' || c == ';':
			return string(c)
		case c == '"':
			w.skipPast(0, '"')
		case c == '/':
			switch following, _ := w.r.Peek(1); string(following) {
			case "/":
				w.skipPast(0, '\n')
			case "*":
				_, w.err = w.r.ReadByte() // The opening star does not also close the comment, as in "/*/".
				w.skipPast('*', '/')
			}
		}
	}
	return string(w.word)
}

// skipPast reads up to the byte last. If before is not 0, that byte must precede it.
func (w *ptxWords) skipPast(before, last byte) {
	for previous := byte(0); w.err == nil; {
		var c byte
		c, w.err = w.r.ReadByte()
		if c == last && (before == 0 || previous == before) {
			return
		}
		previous = c
	}
}
