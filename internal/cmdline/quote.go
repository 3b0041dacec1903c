package cmdline

import (
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Quote returns text as one word for sh. It adds quotes only if they are needed, so that an
// ordinary word also survives a bare $(...), which removes none.
func Quote(text string) string {
	if text != "" && IsPlain(text) && text[0] != '=' { // zsh expands a leading =.
		return text
	}
	return SingleQuote(text)
}

// SingleQuote returns text as one word for sh, always in quotes.
func SingleQuote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// IsPlain reports whether no character of text has a meaning for sh.
func IsPlain(text string) bool {
	for _, c := range []byte(text) {
		if c < utf8.RuneSelf && !isAlphanumeric(c) && !isOneOf(c, "_-+=/.,:@%") {
			return false
		}
	}
	return true
}

// Quote returns text as one word of this syntax. It returns false if the syntax cannot express the text:
// cgo, for example, has no escapes, so it cannot read a word that has a space and both kinds of quote.
func (s Syntax) Quote(text string) (word string, ok bool) {
	if s.substitutions {
		word = Quote(text)
		return word, s.isOneWord(word, text)
	}
	if s.isOneWord(text, text) {
		return text, true
	}
	for _, quote := range s.quotes {
		if !strings.ContainsRune(text, quote) {
			return string(quote) + text + string(quote), true
		}
	}
	return "", false
}

// isOneWord reports whether written reads as text, and leaves no quotation open for the next word.
func (s Syntax) isOneWord(written, text string) bool {
	read, length := s.readWord(written+" ", nil)
	return written != "" && read == text && length == len(written)
}

// QuotePowerShell returns text as one quoted word for PowerShell, using only ASCII.
func QuotePowerShell(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return DoubleQuotePowerShell(text)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// DoubleQuotePowerShell returns text in PowerShell's double quotes, the only kind that has escapes.
// It uses only ASCII, because PowerShell decodes a program's output with the console's code page.
func DoubleQuotePowerShell(text string) string {
	var word strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		switch r := rune(unit); {
		case r == '`' || r == '$' || r == '"':
			word.WriteString("`" + string(r))
		case ' ' <= r && r <= '~':
			word.WriteRune(r)
		default: // Windows PowerShell 5.1 does not have the escape `u{...}.
			fmt.Fprintf(&word, "$([char]0x%x)", unit)
		}
	}
	return `"` + word.String() + `"`
}

// QuoteForAnyShell returns text as one word of a command that the user will paste into an unknown shell.
// It prefers double quotes, which mean the same in sh, fish, cmd and PowerShell if nothing in them is expanded.
// Otherwise it quotes for sh, or on Windows for PowerShell.
func QuoteForAnyShell(text string, windows bool) string {
	slashed := text
	if windows {
		slashed = strings.ReplaceAll(text, `\`, "/")
	}
	switch {
	case text != "" && IsPlain(slashed) && !strings.Contains(text, "%"):
		return text
	case windows && strings.ContainsAny(text, "$`\""):
		return QuotePowerShell(text)
	case !windows && strings.ContainsAny(text, "$`\"\\!"):
		return SingleQuote(text)
	}
	return `"` + text + `"`
}
