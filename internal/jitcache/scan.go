package jitcache

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/cudaenv/cudaenv/internal/base/lazy"
)

// references is what one file can make the preprocessor read. Conditionals and most comments are ignored,
// so it may hold too much, but never too little.
type references struct {
	names  []headerName
	macros []string // The operands of computed includes: #include MACRO.
	// inBackEnd maps the name of each macro that thrustMacro matches to the path below the back end's directory.
	inBackEnd map[string]string
	err       error // Why the file's effect is not known.
}

type headerName struct {
	name   string
	quoted bool
}

var (
	clockMacro = lazy.Regexp(`^__(DATE|TIME|TIMESTAMP)__`)
	// hasInclude matches __has_include, __has_embed and wrappers such as _CCCL_HAS_INCLUDE, with the operand's parenthesis.
	hasInclude  = lazy.Regexp(`(?i)has_(?:include|embed)\w*[ \t]*(\([ \t]*)?`)
	wrapper     = lazy.Regexp(`(?i)^\w*has_include`)
	thrustMacro = lazy.Regexp(`^(__THRUST_\w+)\s+<__THRUST_(?:HOST|DEVICE)_SYSTEM_ROOT/([\w/.]+)>`)
	identifier  = lazy.Regexp(`^\w+`)
)

func scan(text []byte) (found references) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	text = bytes.ReplaceAll(text, []byte("\\\n"), nil)
	for _, start := range []string{"__DATE__", "__TIME"} {
		for _, rest, ok := bytes.Cut(text, []byte(start)); ok; _, rest, ok = bytes.Cut(rest, []byte(start)) {
			if clockMacro().Match(append([]byte(start), rest[:min(len(rest), 8)]...)) {
				return references{err: errors.New("it uses the date or the time")}
			}
		}
	}
	// These are UTF-16, two trigraphs, and the assembler's way to read a file.
	for _, unusual := range []string{"\x00", "??=", "??/", ".incbin"} {
		if bytes.Contains(text, []byte(unusual)) {
			return references{err: fmt.Errorf("it holds %q", unusual)}
		}
	}
	found.inBackEnd = map[string]string{}
	for line := range bytes.Lines(text) {
		for more := true; more; _, line, more = bytes.Cut(line, []byte("*/")) { // A directive may follow a comment.
			if line = skipBlanks(line); bytes.HasPrefix(line, []byte("#")) {
				found.addDirective(line[1:])
			} else if bytes.HasPrefix(line, []byte("%:")) {
				found.addDirective(line[2:])
			}
		}
	}
	return found
}

func skipBlanks(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	return text
}

func (r *references) addDirective(line []byte) {
	line = skipBlanks(line)
	rest := bytes.TrimLeft(line, "abcdefghijklmnopqrstuvwxyz_")
	understood := true
	switch directive := string(line[:len(line)-len(rest)]); directive {
	case "include", "include_next", "import", "embed":
		if rest = skipBlanks(rest); !r.addName(rest) {
			r.macros = append(r.macros, string(identifier().Find(rest)))
		}
	case "if", "elif", "define":
		if rest = skipBlanks(rest); bytes.HasPrefix(rest, []byte("__THRUST_")) {
			if match := thrustMacro().FindSubmatch(rest); match != nil {
				r.inBackEnd[string(match[1])] = string(match[2])
			}
		}
		if !bytes.Contains(rest, []byte("has_")) && !bytes.Contains(rest, []byte("HAS_")) {
			break
		}
		for _, at := range hasInclude().FindAllSubmatchIndex(rest, -1) {
			isCall := at[2] >= 0
			if isCall && r.addName(rest[at[1]:]) {
				continue
			}
			// That leaves "defined(__has_include)", and the definition of a wrapper whose uses we will recognize.
			understood = understood && (directive != "define" && !isCall || directive == "define" && wrapper().Match(rest))
		}
	default: // A comment or a stray backslash may hide the directive's name.
		understood = !bytes.HasPrefix(rest, []byte("\\")) && (directive != "" || !bytes.HasPrefix(rest, []byte("/*")))
	}
	if !understood {
		r.err = fmt.Errorf("cannot tell what #%s reads", bytes.TrimSpace(line))
	}
}

// addName reports whether text starts with "name" or <name>.
func (r *references) addName(text []byte) bool {
	for _, ends := range [...]string{`""`, "<>"} {
		if rest, ok := bytes.CutPrefix(text, []byte(ends[:1])); ok {
			name, _, closed := bytes.Cut(rest, []byte(ends[1:]))
			r.names = append(r.names, headerName{string(name), ends[0] == '"'})
			return closed
		}
	}
	return false
}
