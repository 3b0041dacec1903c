package cxx

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// outline separates tokens by blanks, and ends each line with a bar.
func outline(text string) (string, error) {
	var words []string
	err := Read(text, func(line Line) error {
		words = append(words, line.Directive)
		for _, token := range line.Tokens {
			words = append(words, token.Text)
		}
		words = append(words, "|")
		return nil
	})
	return strings.Join(strings.Fields(strings.Join(words, " ")), " "), err
}

func TestRead(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff a::b<::c> // d\r\n\n e":           "a :: b < :: c > | e |",
		"/* 1\n2 */ # /* 3\n*/ include <a//b.h>":  "#include <a//b.h> |",
		"#inc\\\r\nlude \"a\\\"\n":                `#include "a\" |`,
		"// goes on \\\n#include <a>\nb":          "b |",
		"#if __has_include(<a/*b>) < 1":           "#if __has_include ( <a/*b> ) < 1 |",
		`"/*" '"' "\"" 1'000.5f x`:                `"/*" '"' "\"" 1'000.5f x |`,
		"#error don't\n{":                         "#error don 't | { |",
		"R\"x(a)\"\n})x\" b":                      `R"x(a)" })x" b |`,
		"%:define A(x) <% x%:%:y<:0:> %>\n# 1 a#": "#define A ( x ) { x ## y [ 0 ] } | # 1 a # |",
	} {
		got, err := outline(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got)
	}
}

func TestReadRefusesWhatCompilersDisagreeOn(t *testing.T) {
	for _, text := range []string{"a\x00", "??=if", "a\rb", "// a \\ \nb", "/* a", "#include <a", "don't /*\n*/", "R\"(\n#include <a>\n)\"", `R"(a`} {
		_, err := outline(text)
		assert.Error(t, err, text)
	}
}

// Offsets are those of the original text, although the lexer removes splices.
func FuzzOffsets(f *testing.F) {
	f.Add("#define A \\\n 1\nke\\\r\nrnel\\\n(x) // c\n")
	f.Fuzz(func(t *testing.T, text string) {
		previous := 0
		_ = Read(text, func(line Line) error {
			require.LessOrEqual(t, previous, line.Start)
			for _, token := range line.Tokens {
				if token.Kind == Word {
					require.Equal(t, token.Text[len(token.Text)-1], text[token.End-1])
				}
			}
			require.LessOrEqual(t, line.End, len(text))
			previous = line.End
			return nil
		})
	})
}

func TestPrologue(t *testing.T) {
	for _, parts := range [][2]string{
		{"// A.\n#define A \\\n 1\n#include <a> /* b\nc */\n#include \"d\"\r\n", "#define B\nint x;\n#include <e>\n"},
		{"", "#if 1\n#include <a>\n#endif\n"},
		{"", "#include <a>"},
	} {
		assert.Equal(t, parts[0], Prologue(parts[0]+parts[1]))
	}
}
