package batch

import (
	"errors"
	"fmt"

	"github.com/cudaenv/cudaenv/internal/base/cxx"
)

// condition is the token that stands for an #if, #else, #endif or the like.
const condition = "#if"

var (
	closerOf = map[string]string{"(": ")", "[": "]", "{": "}"}
	closers  = set(") ] }")
)

// item is a token, or an opening bracket with all that it encloses.
type item struct {
	cxx.Token
	inner     []item
	fromMacro bool
}

// maxDepth bounds the recursion of addWords. It is the nesting that the C++ standard asks compilers to support (annex B).
const maxDepth = 256

// nest groups tokens by their brackets.
func nest(tokens []cxx.Token) ([]item, error) {
	// open is a stack of the brackets that are not closed yet. open[0] is no bracket: it collects the items of the top level.
	open := []item{{}}
	for _, token := range tokens {
		next := item{Token: token}
		last := len(open) - 1
		switch {
		case closerOf[token.Text] != "" && last == maxDepth:
			return nil, errors.New("its brackets are nested too deeply")
		case closerOf[token.Text] != "":
			open = append(open, next)
			continue
		case closers[token.Text] && closerOf[open[last].Text] != token.Text:
			return nil, fmt.Errorf("a %s has no matching opening bracket", token.Text)
		case closers[token.Text]:
			next, open = open[last], open[:last]
		}
		parent := &open[len(open)-1]
		parent.inner = append(parent.inner, next)
	}
	if len(open) > 1 {
		return nil, fmt.Errorf("a %s is not closed", open[1].Text)
	}
	return open[0].inner, nil
}

// addWords adds the words of items to a set, with those inside brackets.
func addWords(words map[string]bool, items []item) {
	for _, next := range items {
		if next.Kind == cxx.Word {
			words[next.Text] = true
		}
		addWords(words, next.inner)
	}
}

// cursor is the items that are still to be parsed.
type cursor []item

// peek returns the text of the item n places ahead, or "" past the end.
func (c *cursor) peek(n int) string {
	if n >= len(*c) {
		return ""
	}
	return (*c)[n].Text
}

// next takes one item. Past the end, its text is empty.
func (c *cursor) next() item {
	if len(*c) == 0 {
		return item{Token: cxx.Token{Kind: cxx.Punctuation}}
	}
	first := (*c)[0]
	*c = (*c)[1:]
	return first
}

// skipAngles advances past the template arguments or parameters at the cursor, from "<" to the matching ">". If they contain
// the operator "less than", as in "S<a < b>", it reaches the end of the declaration first, and returns an error.
func (c *cursor) skipAngles() error {
	for depth := 0; ; {
		switch c.next().Text {
		case "<":
			depth++
		case ">":
			depth--
		case "", ";", "{", condition:
			return errors.New("a < has no matching >")
		}
		if depth == 0 {
			return nil
		}
	}
}
