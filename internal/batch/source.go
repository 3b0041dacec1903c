package batch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cudaenv/cudaenv/internal/base/cxx"
)

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

// callerWords holds the built-ins that tell a function the file, the name or the column of its caller, as in
// "void log(const char *file = __builtin_FILE());". All can be different in a joined program.
var callerWords = set(`__builtin_FILE __builtin_FILE_NAME __builtin_FUNCTION __builtin_COLUMN __builtin_source_location source_location`)

// revealing holds the words that a source must not use if it is to be joined. Most give the name of the file, a function or
// a type, which is different in a joined program; assert is a macro that uses two of them. __COUNTER__ and the
// pragmas would affect the parts that follow.
var revealing = set(`__FILE__ __FILE_NAME__ __BASE_FILE__ __INCLUDE_LEVEL__ __func__ __FUNCTION__ __PRETTY_FUNCTION__ __FUNCSIG__
	assert typeid __COUNTER__ _Pragma __pragma`)

func checkWords(tokens []cxx.Token) error {
	for i, token := range tokens {
		if revealing[token.Text] || callerWords[token.Text] || token.Kind == cxx.Word && cxx.TestsForFile(token.Text) {
			return fmt.Errorf("it uses %s", token.Text)
		}
		// Some of libcu++'s internal macros expand to pragmas, such as _CCCL_PRAGMA(pack(1)).
		if strings.HasPrefix(token.Text, "_CCCL_") || strings.HasPrefix(token.Text, "_LIBCUDACXX_") {
			return fmt.Errorf("it uses the internal macro %s", token.Text)
		}
		// A friend is a member of the enclosing namespace. Alone, it may redeclare or define a function or a class of a header.
		if token.Text == "friend" {
			return errors.New("it declares a friend")
		}
		// "extern int n;" refers to a variable of the enclosing namespace, even inside a function. Alone, that may be
		// a header's global n. In a joined program it would be another n, in the part's namespace.
		if token.Text == "extern" && cxx.TextAt(tokens, i+1) != `"C"` && !isInSharedDeclaration(tokens, i) {
			return errors.New("it has an extern declaration")
		}
	}
	return nil
}

// isInSharedDeclaration reports whether __shared__ comes just before tokens[i], or after it and before the next semicolon.
func isInSharedDeclaration(tokens []cxx.Token, i int) bool {
	for _, token := range tokens[max(0, i-1):] {
		if token.Text == "__shared__" {
			return true
		}
		if token.Text == ";" && token.End > tokens[i].End {
			break
		}
	}
	return false
}

// dynamicSharedNames returns the "a" of each "extern __shared__ int a[];", in any scope.
func dynamicSharedNames(items []item) (names []item) {
	isInDeclaration := false
	for i, next := range items {
		rest := cursor(items[i+1:])
		switch after := rest.peek(0); {
		case next.Text == "extern":
			isInDeclaration = after != `"C"` // checkWords allows no other use of extern.
		case next.Text == ";":
			isInDeclaration = false
		case isInDeclaration && (after == "[" && next.Text != "[" || after == ";" && next.Kind == cxx.Word):
			names = append(names, next)
		}
		names = append(names, dynamicSharedNames(next.inner)...)
	}
	return names
}

// definesType reports whether the tokens may define a class, an enumeration or a lambda, in any scope.
func definesType(tokens []cxx.Token) bool {
	for i, token := range tokens {
		if classKeys[token.Text] && !isTemplateParameter(tokens, i) {
			return true
		}
		// A "[" is a subscript or an array's bound if it follows an operand or a name. Any other may start a lambda.
		if token.Text == "[" && (i == 0 || !endsOperand(tokens[i-1])) {
			return true
		}
		// The test above misses a lambda that follows a cast or a macro, as in "(F)[]() {}". So look at what follows "]" too.
		if after := cxx.TextAt(tokens, i+1); token.Text == "]" && (after == "(" || after == "{") {
			return true
		}
	}
	return false
}

// hasConversion reports whether the tokens may declare a conversion function, such as "operator float()".
func hasConversion(tokens []cxx.Token) bool {
	for i, token := range tokens {
		if cxx.TextAt(tokens, i-1) == "operator" && (token.Kind == cxx.Word || token.Text == "::") {
			return true
		}
	}
	return false
}

// isTemplateParameter reports whether tokens[i] is the "class" of a parameter, as in "template <class T, class U>".
func isTemplateParameter(tokens []cxx.Token, i int) bool {
	before := cxx.TextAt(tokens, i-1)
	return before == "<" || before == "," && cxx.TextAt(tokens, i+2) != "{"
}

func endsOperand(token cxx.Token) bool {
	if token.Kind == cxx.Word {
		return token.Text != "return"
	}
	return token.Kind == cxx.Literal || token.Text == ")" || token.Text == "]"
}

// checkMacro returns nil if a use of the macro inside a function cannot affect what is outside it.
func checkMacro(definition []cxx.Token) error {
	for i, token := range definition {
		// Parse must see which names a using-declaration or an extern __shared__ array has, and a macro could hide them.
		after := cxx.TextAt(definition, i+1)
		hidesName := token.Text == "extern" && after != `"C"` || token.Text == "using" && cxx.TextAt(definition, i+2) != "="
		if token.Text == "##" || token.Text == "namespace" || hidesName {
			return fmt.Errorf("the macro %s uses %s", definition[0].Text, token.Text)
		}
	}
	_, err := nest(definition)
	return errors.Join(err, checkWords(definition))
}

// Headers describes the user's own headers. The toolkit's headers are not examined: we assume that they do not depend on
// the namespace of the code that uses them.
type Headers struct {
	words        map[string]bool
	hasTemplates bool
	hasTypeMacro bool // One of the headers' macros may expand to the definition of a class, an enumeration or a lambda.
}

// ReadHeaders returns an error if the sources that include these headers must be compiled alone.
func ReadHeaders(texts []string) (*Headers, error) {
	headers := &Headers{words: map[string]bool{}}
	for _, text := range texts {
		err := cxx.Read(text, func(line cxx.Line) error {
			for _, token := range line.Tokens {
				if callerWords[token.Text] {
					return fmt.Errorf("a header uses %s", token.Text)
				}
				headers.words[token.Text] = true
			}
			// In a joined program NVRTC does not warn about an unused constant, and this pragma may make that an error.
			if line.Directive == "#pragma" && strings.HasSuffix(cxx.TextAt(line.Tokens, 0), "diag_error") {
				return errors.New("a header turns a warning into an error")
			}
			if line.Directive == "#define" {
				headers.hasTypeMacro = headers.hasTypeMacro || definesType(line.Tokens)
				return checkMacro(line.Tokens)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	headers.hasTemplates = headers.words["template"] || headers.words["auto"]
	return headers, nil
}

// macro is one that the options or the source define.
type macro struct {
	tokens []cxx.Token // What follows the name.
	from   int         // The offset in the body at which it is defined.
	// isSimple is set if the macro has no parameters, is defined outside any #if, and is never redefined or undefined.
	isSimple bool
}

// reader turns the lines of a source into tokens and macros.
type reader struct {
	tokens     []cxx.Token
	macros     map[string]*macro
	depth      int   // The number of open brackets.
	conditions []int // The depth at each open #if.
}

// Parse returns an error if the source must be compiled alone. options holds the compiler's -D and -U as directives.
func Parse(source, options string, headers *Headers) (*Part, error) {
	if strings.Contains(source, tagStart) || strings.HasPrefix(source, "\ufeff") {
		return nil, errors.New("it contains " + tagStart + ", or starts with a byte order mark")
	}
	if !utf8.ValidString(source) { // NVRTC takes the byte 0xff for the end of the program, even in a comment.
		return nil, errors.New("it is not UTF-8")
	}
	r := &reader{macros: map[string]*macro{}}
	if _, _, err := r.readPrologue(options); err != nil {
		return nil, err
	}
	prologue := cxx.Prologue(source)
	directives, comments, err := r.readPrologue(prologue)
	if err != nil {
		return nil, err
	}
	part := &Part{Prologue: directives, comments: comments, firstLine: strings.Count(prologue, "\n") + 1}

	body := source[len(prologue):]
	err = cxx.Read(body, func(line cxx.Line) error {
		if line.Directive == "#define" || line.Directive == "#undef" {
			part.macros = append(part.macros, cxx.TextAt(line.Tokens, 0))
		}
		return r.readLine(line)
	})
	if err != nil {
		return nil, err
	}
	if len(r.conditions) > 0 {
		return nil, errors.New("an #if does not end")
	}
	// A header's template may call a function that the header declares further down. The compiler finds that function only in
	// the namespace of an argument's type (argument-dependent lookup). For a type of the source, even a lambda or a
	// class inside a function, that would no longer be the global namespace.
	hasTypes := headers.hasTypeMacro || r.anywhere(definesType)
	if headers.hasTemplates && hasTypes {
		return nil, errors.New("it defines a type, and its headers have templates")
	}
	// The same goes for the toolkit's templates, if a type converts to one whose operators are global, such as __half.
	if prologue != "" && r.anywhere(hasConversion) {
		return nil, errors.New("it has includes and a conversion function")
	}
	items, err := nest(r.tokens)
	if err != nil {
		return nil, err
	}
	p := newParser(r.macros, headers, prologue != "")
	p.imported = importedNames(r.tokens)
	if err := p.parse(items); err != nil {
		return nil, err
	}
	if hasTypes {
		if err := p.declareImported(); err != nil {
			return nil, err
		}
	}

	start := 0
	for _, end := range append(p.kernelEnds, len(body)) {
		part.body = append(part.body, body[start:end])
		start = end
	}
	part.plain = slices.Sorted(maps.Keys(p.plain))
	part.declared = slices.Sorted(maps.Keys(p.declared))
	part.namespaces = usedNamespaces(r.tokens)
	return part, nil
}

// anywhere reports whether test is true for the code or for one of the macros.
func (r *reader) anywhere(test func([]cxx.Token) bool) bool {
	for _, defined := range r.macros {
		if test(defined.tokens) {
			return true
		}
	}
	return test(r.tokens)
}

// readPrologue records the macros of text, which has only directives and comments. It returns the two apart.
func (r *reader) readPrologue(text string) (directives, comments string, err error) {
	end := 0
	err = cxx.Read(text, func(line cxx.Line) error {
		comments += text[end:line.Start]
		directives += text[line.Start:line.End]
		end = line.End
		if line.Directive == "#include" {
			return nil
		}
		line.End = 0 // The macro is defined from the start of the body.
		return r.readLine(line)
	})
	return directives, comments, err
}

func (r *reader) readLine(line cxx.Line) error {
	if err := checkWords(line.Tokens); err != nil {
		return err
	}
	switch line.Directive {
	case "":
		return r.readCode(line.Tokens)
	case "#define", "#undef":
		return r.readMacro(line)
	case "#if", "#ifdef", "#ifndef", "#elif", "#else", "#endif":
		return r.readCondition(line.Directive)
	case "#error":
		return nil
	case "#pragma":
		if name := cxx.TextAt(line.Tokens, 0); r.depth > 0 && (name == "unroll" || name == "nounroll") {
			return nil
		}
	}
	return fmt.Errorf("it uses %s %s", line.Directive, cxx.TextAt(line.Tokens, 0))
}

// errBranch is the error for an #if that has a branch with unbalanced brackets. If each branch is balanced, we can parse
// all branches one after another, and need not know which one the compiler takes.
var errBranch = errors.New("a branch of an #if has unbalanced brackets")

func (r *reader) readCode(tokens []cxx.Token) error {
	for _, token := range tokens {
		if closerOf[token.Text] != "" {
			r.depth++
		} else if closers[token.Text] {
			r.depth--
		}
		if len(r.conditions) > 0 && r.depth < r.conditions[len(r.conditions)-1] {
			return errBranch
		}
	}
	r.tokens = append(r.tokens, tokens...)
	return nil
}

func (r *reader) readCondition(directive string) error {
	r.tokens = append(r.tokens, cxx.Token{Kind: cxx.Punctuation, Text: condition})
	if strings.HasPrefix(directive, "#if") {
		r.conditions = append(r.conditions, r.depth)
		return nil
	}
	last := len(r.conditions) - 1
	if last < 0 || r.conditions[last] != r.depth {
		return errBranch
	}
	if directive == "#endif" {
		r.conditions = r.conditions[:last]
	}
	return nil
}

func (r *reader) readMacro(line cxx.Line) error {
	if len(line.Tokens) == 0 || line.Tokens[0].Kind != cxx.Word {
		return fmt.Errorf("a %s has no name", line.Directive)
	}
	name := line.Tokens[0].Text
	defined := &macro{tokens: slices.Clone(line.Tokens[1:]), from: line.End}
	isOnlyDefinition := line.Directive == "#define" && r.macros[name] == nil && len(r.conditions) == 0
	defined.isSimple = isOnlyDefinition && !cxx.IsMacroWithParameters(line.Tokens)
	if earlier := r.macros[name]; earlier != nil {
		// Keep the tokens of the earlier definition too, because noteTemplate must see every word that the macro can expand to.
		defined.tokens = append(defined.tokens, earlier.tokens...)
	}
	r.macros[name] = defined
	return checkMacro(line.Tokens)
}

// importedNames returns the "c" of each "using a::b::c;", in any scope. For "using a::operator+;" the name is "operator".
func importedNames(tokens []cxx.Token) map[string]bool {
	names := map[string]bool{}
	isInDeclaration := false
	for i, token := range tokens {
		switch after := cxx.TextAt(tokens, i+1); {
		case token.Text == "using":
			isInDeclaration = after != "namespace"
		case token.Text == ";" || token.Text == "=":
			isInDeclaration = false
		case isInDeclaration && token.Kind == cxx.Word && (after == ";" || after == "," || token.Text == "operator"):
			names[token.Text] = true
		}
	}
	return names
}

// usedNamespaces returns the "a::b" of each "using namespace a::b;". It replaces an alias of the source by what it stands for.
func usedNamespaces(tokens []cxx.Token) (used []string) {
	aliases := map[string][]string{}
	pathAt := func(start int) (paths []string) {
		rest := ""
		for i := start + 1; i < len(tokens) && tokens[i].Text != ";"; i++ {
			rest += tokens[i].Text
		}
		first := cxx.TextAt(tokens, start)
		if aliases[first] == nil {
			return []string{first + rest}
		}
		for _, meaning := range aliases[first] { // There may be several, because each function can define this alias differently.
			paths = append(paths, meaning+rest)
		}
		return paths
	}
	for i, token := range tokens {
		switch name := cxx.TextAt(tokens, i+1); {
		case token.Text != "namespace":
		case cxx.TextAt(tokens, i+2) == "=":
			aliases[name] = append(aliases[name], pathAt(i+3)...)
			slices.Sort(aliases[name])
			aliases[name] = slices.Compact(aliases[name])
		default:
			used = append(used, pathAt(i+1)...)
		}
	}
	slices.Sort(used)
	return slices.Compact(used)
}
