package cxx

import (
	"errors"
	"fmt"
	"strings"
)

type lexer struct {
	text    string   // The input, with each splice removed.
	at      int      // The position in text.
	splices []splice // The splices that offset has not passed yet.
	removed int      // The total size of the splices that offset has passed.
}

// splice is a line continuation: a backslash and a newline, of size bytes, that were removed just before lexer.text[at].
type splice struct{ at, size int }

func newLexer(text string) *lexer {
	l := &lexer{}
	var joined strings.Builder
	joined.Grow(len(text))
	for physical := range strings.Lines(text) {
		kept, isSpliced := strings.CutSuffix(physical, "\\\n")
		if !isSpliced {
			kept, isSpliced = strings.CutSuffix(physical, "\\\r\n")
		}
		joined.WriteString(kept)
		if isSpliced {
			l.splices = append(l.splices, splice{at: joined.Len(), size: len(physical) - len(kept)})
		}
	}
	l.text = joined.String()
	const byteOrderMark = "\ufeff"
	if strings.HasPrefix(l.text, byteOrderMark) {
		l.at = len(byteOrderMark)
	}
	return l
}

// offset returns the present position in the original text.
func (l *lexer) offset() int {
	for len(l.splices) > 0 && l.splices[0].at < l.at {
		l.removed += l.splices[0].size
		l.splices = l.splices[1:]
	}
	return l.at + l.removed
}

// line reads one logical line, and appends its tokens to buffer.
func (l *lexer) line(buffer []Token) (Line, error) {
	line := Line{Tokens: buffer}
	for {
		if err := l.skipBlanks(); err != nil {
			return line, err
		}
		if l.at == len(l.text) || l.text[l.at] == '\n' {
			l.at = min(l.at+1, len(l.text))
			line.End = l.offset()
			return line, nil
		}
		isFirst := line.Directive == "" && len(line.Tokens) == 0
		if isFirst {
			line.Start = l.offset()
		}
		token, err := l.token(&line)
		switch {
		case err != nil:
			return line, err
		case isFirst && token.Text == "#":
			line.Directive = "#"
		case line.Directive == "#" && len(line.Tokens) == 0 && token.Kind == Word:
			line.Directive += token.Text
		default:
			line.Tokens = append(line.Tokens, token)
		}
	}
}

// skipBlanks skips comments too. It stops at a newline that is not inside /* and */.
func (l *lexer) skipBlanks() error {
	for l.at < len(l.text) {
		rest := l.text[l.at:]
		switch {
		case rest[0] <= ' ' && rest[0] != '\n':
			l.at++
		case strings.HasPrefix(rest, "//"):
			l.at += len(restOfLine(rest))
		case strings.HasPrefix(rest, "/*"):
			length := strings.Index(rest[2:], "*/")
			if length < 0 {
				return errors.New("a comment does not end")
			}
			l.at += len("/*") + length + len("*/")
		default:
			return nil
		}
	}
	return nil
}

func restOfLine(text string) string {
	rest, _, _ := strings.Cut(text, "\n")
	return rest
}

// token reads the token that follows those of line.
func (l *lexer) token(line *Line) (token Token, err error) {
	rest := l.text[l.at:]
	length := 0
	switch first := rest[0]; {
	case (first == '<' || first == '"') && expectsHeaderName(line):
		token.Kind = HeaderName
		length, err = headerNameLength(rest)
	case first == '"' || first == '\'':
		token.Kind = Literal
		length, err = quotedLength(rest)
	case isDigit(first):
		token.Kind = Literal
		length = numberLength(rest)
	case isWordByte(first):
		for length < len(rest) && isWordByte(rest[length]) {
			length++
		}
		if strings.HasPrefix(rest[length:], `"`) && isRawPrefix(rest[:length]) {
			token.Kind = Literal
			length, err = rawStringLength(rest)
		}
	default:
		token.Kind = Punctuation
		token.Text, length = punctuation(rest)
	}
	if token.Kind != Punctuation {
		token.Text = rest[:length]
	}
	l.at += length
	token.End = l.offset()
	return token, err
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || isDigit(c) || c == '_' || c == '$' || c >= 0x80
}

// ReadsFile reports whether the line is a directive whose operand names a file.
func (line Line) ReadsFile() bool {
	switch line.Directive {
	case "#include", "#include_next", "#import", "#embed":
		return true
	}
	return false
}

// TestsForFile reports whether a word is __has_include, __has_embed, or is named like a wrapper such as _CCCL_HAS_INCLUDE.
func TestsForFile(word string) bool {
	for _, part := range [...]string{"has_include", "HAS_INCLUDE", "has_embed"} {
		if strings.Contains(word, part) {
			return true
		}
	}
	return false
}

func expectsHeaderName(line *Line) bool {
	count := len(line.Tokens)
	switch {
	case line.ReadsFile():
		return count == 0
	case line.Directive == "#if" || line.Directive == "#elif":
		return TextAt(line.Tokens, count-1) == "(" && TestsForFile(TextAt(line.Tokens, count-2))
	}
	return false
}

func headerNameLength(text string) (int, error) {
	closer := byte('"')
	if text[0] == '<' {
		closer = '>'
	}
	end := strings.IndexByte(restOfLine(text[1:]), closer)
	if end < 0 {
		return 0, fmt.Errorf("the header name %s does not end", restOfLine(text))
	}
	return end + 2, nil
}

// quotedLength returns the length of the string or character literal at the start of text. If the quote is not closed, as in
// "#error don't", the literal reaches to the end of the line.
func quotedLength(text string) (int, error) {
	line := restOfLine(text)
	for i := 1; i < len(line); i++ {
		switch line[i] {
		case '\\':
			i++
		case line[0]:
			return i + 1, nil
		}
	}
	if strings.Contains(line, "/*") {
		return 0, fmt.Errorf("cannot tell whether a comment starts in %s", line)
	}
	return len(line), nil
}

// numberLength covers suffixes and the separators of 1'000. The sign of an exponent becomes a token of its own.
func numberLength(text string) int {
	for i := 1; i < len(text); i++ {
		isSeparator := text[i] == '\'' && i+1 < len(text) && isWordByte(text[i+1])
		if !isWordByte(text[i]) && text[i] != '.' && !isSeparator {
			return i
		}
	}
	return len(text)
}

func isRawPrefix(word string) bool {
	return word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R"
}

// rawStringLength returns the length of the R"delimiter(content)delimiter" at the start of text. The text may also be
// OpenCL C, which has no raw strings. So it returns an error if a C compiler could see a directive or a comment in the content.
func rawStringLength(text string) (int, error) {
	_, afterQuote, _ := strings.Cut(text, `"`)
	delimiter, rest, _ := strings.Cut(afterQuote, "(")
	content, rest, isClosed := strings.Cut(rest, ")"+delimiter+`"`)
	if !isClosed || strings.Contains(content, "#") || strings.Contains(content, "%:") || strings.Contains(content, "/*") {
		return 0, fmt.Errorf("cannot tell what the raw string %.40q holds", text)
	}
	return len(text) - len(rest), nil
}

func punctuation(text string) (spelling string, length int) {
	switch pair := text[:min(2, len(text))]; pair {
	case "::", "##":
		return pair, 2
	case "%:":
		if strings.HasPrefix(text, "%:%:") {
			return "##", 4
		}
		return "#", 2
	case "<%":
		return "{", 2
	case "%>":
		return "}", 2
	case ":>":
		return "]", 2
	case "<:":
		if !strings.HasPrefix(text, "<::") { // In "vector<::Name>", the characters "<:" are no digraph.
			return "[", 2
		}
	}
	return text[:1], 1
}
