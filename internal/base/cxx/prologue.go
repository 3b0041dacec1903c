package cxx

import "errors"

var errEndOfPrologue = errors.New("end of the prologue")

// Prologue returns the start of a source, up to the last #include that only comments, #include, #define and #undef precede.
// It is empty if there is no such #include.
func Prologue(source string) string {
	end := 0
	// If Read fails further down, the lines before that place are still a prologue.
	_ = Read(source, func(line Line) error {
		switch line.Directive {
		case "#include":
			if len(line.Tokens) != 1 || source[line.End-1] != '\n' {
				return errEndOfPrologue
			}
			end = line.End
		case "#define", "#undef":
		default:
			return errEndOfPrologue
		}
		return nil
	})
	return source[:end]
}
