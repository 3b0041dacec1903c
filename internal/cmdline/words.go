// Package cmdline splits, quotes and edits the words of a command line: the value of a variable
// such as CFLAGS, a line of a shell script, or a command that we print for the user to run.
//
// Each reader of a command line has its own rules for quotes. A [Syntax] holds one reader's rules.
package cmdline

import "strings"

// WhiteSpace holds the characters that separate words.
const WhiteSpace = " \t\r\n"

// A Syntax is the way in which one program reads a command line.
type Syntax struct {
	quotes           string // The characters that open a quotation.
	quotesWholeWords bool   // A quote is an ordinary character unless it starts the word.
	escapes          bool   // A backslash makes the next character ordinary.
	substitutions    bool   // $NAME, ${...}, $(...) and `...` are single pieces of a word, even with spaces inside.
	operators        bool   // The characters ;&|()<> end a word, and # starts a comment.
	unbroken         bool   // The whole line is one word, even with spaces in it.
	commaLists       bool   // One option may name several directories, as in -I/a,/b.
	windowsPaths     bool   // A colon belongs to a drive letter, and does not separate directories.
}

var (
	// POSIX is the syntax of the arguments of a command in sh. It is also that of CFLAGS and its like, because Make
	// passes them to sh.
	POSIX = Syntax{quotes: `'"`, escapes: true, substitutions: true}

	// Script is the syntax of a whole line of sh, which may have several commands and a comment.
	Script = Syntax{quotes: `'"`, escapes: true, substitutions: true, operators: true}

	// Cgo is the syntax of CGO_CFLAGS and its like. See Split in Go's cmd/internal/quoted.
	Cgo = Syntax{quotes: `'"`, quotesWholeWords: true}

	// NVCC is the syntax of NVCC_PREPEND_FLAGS, NVCC_APPEND_FLAGS and the values in nvcc.profile.
	// NVIDIA does not document it. It was observed with `nvcc --dryrun` of CUDA 11.8, 12.4 and 13.0.
	NVCC = Syntax{quotes: `"`, commaLists: true}
)

// OfVariable returns the syntax of an environment variable that holds options for a compiler or linker.
func OfVariable(name string, windows bool) Syntax {
	syntax := POSIX
	switch {
	case strings.HasPrefix(name, "CGO_"):
		syntax = Cgo
	case strings.HasPrefix(name, "NVCC_"):
		syntax = NVCC
	case name == "CUDAFLAGS":
		// These are options of nvcc, but CMake writes them into a shell command. So they have sh's quotes and nvcc's
		// lists.
		syntax.commaLists = true
	}
	if windows {
		syntax.escapes = false
		syntax.windowsPaths = true
	}
	return syntax
}

// A Word is one word of a command line.
type Word struct {
	Text       string // Without quotes and escapes. A substitution such as $HOME is left as it is.
	Written    string // As it stands in the line.
	Start, End int    // The offsets of Written in the line.
}

// Words returns the words of a line. A quotation that is not closed runs to the end of the line.
func (s Syntax) Words(line string) []Word {
	var words []Word
	for at := 0; at < len(line); {
		if s.isSeparator(line[at]) {
			at++
			continue
		}
		if s.operators && line[at] == '#' {
			break
		}
		text, length := s.readWord(line[at:], nil)
		words = append(words, Word{Text: text, Written: line[at : at+length], Start: at, End: at + length})
		at += length
	}
	return words
}

// Split returns the Text of each word of a line.
func (s Syntax) Split(line string) []string {
	var texts []string
	for _, word := range s.Words(line) {
		texts = append(texts, word.Text)
	}
	return texts
}

// CutOptions splits a command, such as the value of CUDACXX, before its first option: `"/my cuda/nvcc" -O2` gives the
// program /my cuda/nvcc and the options " -O2", as they are written. If there are several words before the first
// option, as for a path with a space but no quotes, they all count as the program.
func (s Syntax) CutOptions(command string) (program, options string) {
	words := s.Words(command)
	count := 0
	for count < len(words) && (count == 0 || !strings.HasPrefix(words[count].Text, "-")) {
		count++
	}
	if count == 0 {
		return "", ""
	}
	first, last := words[0], words[count-1]
	if count < len(words) {
		options = command[last.End:]
	}
	if count == 1 {
		return first.Text, options
	}
	return command[first.Start:last.End], options
}

// Expand returns the text of a word of sh, given as it is written. It calls substitute for the value
// of each $NAME, ${...}, $(...) and `...` that is not in single quotes.
func Expand(written string, substitute func(substitution string) string) string {
	syntax := POSIX
	syntax.unbroken = true // In ${NAME:-a b}, the default "a b" is one word although it has a space.
	text, _ := syntax.readWord(written, substitute)
	return text
}

func (s Syntax) isSeparator(c byte) bool {
	if s.unbroken {
		return false
	}
	return isOneOf(c, WhiteSpace) || s.operators && isOneOf(c, ";&|()<>")
}

// readWord returns the text of the word that line starts with, and its written length.
// With a nil substitute, substitutions stay as they are written.
func (s Syntax) readWord(line string, substitute func(string) string) (text string, length int) {
	var word strings.Builder
	var openQuote byte
	for length < len(line) {
		rest := line[length:]
		c, size := rest[0], 1
		switch {
		case openQuote == 0 && s.isSeparator(c):
			return word.String(), length
		case openQuote != 0 && c == openQuote:
			openQuote = 0
		case openQuote == 0 && isOneOf(c, s.quotes) && (length == 0 || !s.quotesWholeWords):
			openQuote = c
		case openQuote == '\'':
			word.WriteByte(c)
		case s.escapes && isEscape(rest, openQuote):
			word.WriteByte(rest[1])
			size = 2
		case s.substitutions && isOneOf(c, "$`"):
			size = substitutionLength(rest)
			value := rest[:size]
			if substitute != nil {
				value = substitute(value)
			}
			word.WriteString(value)
		default:
			word.WriteByte(c)
		}
		length += size
	}
	return word.String(), length
}

// isEscape reports whether text starts with a backslash that escapes the next character. Inside double
// quotes, only four characters can be escaped (POSIX Shell Command Language, section 2.2.3).
func isEscape(text string, openQuote byte) bool {
	if len(text) < 2 || text[0] != '\\' {
		return false
	}
	return openQuote == 0 || isOneOf(text[1], "$`\"\\")
}

// substitutionLength measures the $NAME, ${...}, $(...) or `...` that text starts with.
func substitutionLength(text string) int {
	switch {
	case text[0] == '`':
		inside, _, _ := strings.Cut(text[1:], "`")
		return min(len(inside)+2, len(text))
	case strings.HasPrefix(text, "$("):
		return bracketedLength(text, '(', ')')
	case strings.HasPrefix(text, "${"):
		return bracketedLength(text, '{', '}')
	}
	return 1 + nameLength(text[1:])
}

// bracketedLength returns the length of text up to and including the bracket that closes its first one.
func bracketedLength(text string, opening, closing byte) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case opening:
			depth++
		case closing:
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// IsName reports whether text is made of the characters of a variable's name: letters, digits and "_".
func IsName(text string) bool { return text != "" && nameLength(text) == len(text) }

func nameLength(text string) int {
	for i := range len(text) {
		if text[i] != '_' && !isAlphanumeric(text[i]) {
			return i
		}
	}
	return len(text)
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func isOneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }
