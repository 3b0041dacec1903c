// Package cxx splits C and C++ source into lines of tokens, as the first three phases of translation do
// (C++17, [lex.phases]). It expands no macro and evaluates no #if.
package cxx

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// Kind is a kind of token.
type Kind uint8

// The kinds of token.
const (
	Word        Kind = iota // An identifier or a keyword.
	Literal                 // A number, a character or a string.
	HeaderName              // <stdio.h> or "mine.h", after #include or in __has_include(...).
	Punctuation             // One character, or "::" or "##". A digraph has its usual spelling: "<%" gives "{".
)

// Token is one preprocessing token.
type Token struct {
	Kind Kind
	Text string
	End  int // The offset just past it, in the text that was given to Read.
}

// Line is a logical line. It goes on past a backslash at the end of a physical line, and through a comment of several lines.
type Line struct {
	// Directive is "#" and the name, such as "#include". It is "#" alone if no name follows, and empty for a line of code.
	Directive  string
	Tokens     []Token // The tokens after the directive's name, or all tokens of a line of code.
	Start, End int     // The offsets of its first token, and just past its newline.
}

// Read calls visit with each line that has a token, and stops at its first error. Line.Tokens is valid only during that call.
// Read fails on text that compilers split in different ways, such as trigraphs.
func Read(text string, visit func(Line) error) error {
	if err := checkCharacters(text); err != nil {
		return err
	}
	l := newLexer(text)
	var tokens []Token
	for l.at < len(l.text) {
		line, err := l.line(tokens[:0])
		if err != nil {
			return err
		}
		tokens = line.Tokens
		if line.Directive == "" && len(line.Tokens) == 0 {
			continue
		}
		if err := visit(line); err != nil {
			return err
		}
	}
	return nil
}

// blankAfterBackslash matches a backslash that only blanks separate from the end of its line. GCC and Clang then join the
// two lines, but standard C++ before C++23 does not.
var blankAfterBackslash = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\[ \t]+\r?\n`)
})

func checkCharacters(text string) error {
	// A NUL byte suggests that the text is UTF-16. The other strings are the trigraphs for # \ ^ { and }.
	// OpenCL C replaces trigraphs, but C++17 does not.
	for _, unusual := range []string{"\x00", "??=", "??/", "??'", "??<", "??>"} {
		if strings.Contains(text, unusual) {
			return fmt.Errorf("it holds %q", unusual)
		}
	}
	if strings.Count(text, "\r") != strings.Count(text, "\r\n") {
		return errors.New("it holds a carriage return without a line feed")
	}
	if blankAfterBackslash().MatchString(text) {
		return errors.New("a line ends in a backslash and a blank")
	}
	return nil
}

// IsMacroWithParameters reports whether the tokens of a #define start with a name and a parenthesis that no blank separates.
func IsMacroWithParameters(definition []Token) bool {
	return len(definition) > 1 && definition[1].Text == "(" && definition[1].End == definition[0].End+1
}

// TextAt returns the text of tokens[i], or "" if there is no such token.
func TextAt(tokens []Token, i int) string {
	if i < 0 || i >= len(tokens) {
		return ""
	}
	return tokens[i].Text
}
