package batch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/cxx"
)

var (
	// cudaSpecifiers may be macros in NVRTC, but are known to declare nothing.
	cudaSpecifiers = set(`__global__ __device__ __host__ __shared__ __constant__ __managed__ __forceinline__ __noinline__ __inline__ __restrict__`)
	// withOperand holds the specifiers that are followed by parentheses which are not a function's parameters.
	withOperand = set(`__launch_bounds__ __cluster_dims__ __maxnreg__ __align__ alignas decltype noexcept __attribute__`)
	// plainAttributes may be in __attribute__((...)). Others, such as "device", could hide what is declared.
	plainAttributes = set(`aligned packed always_inline noinline unused`)
	// keywords are those of C++ that can stand before a declaration's name.
	keywords = set(`auto bool char const constexpr double extern float inline int long short signed static template typedef
		typename unsigned void volatile struct class union enum operator`)
	// takenInPTX holds names that C++ allows, but that mean something else in PTX. Alone, a kernel or a constant keeps its name there.
	takenInPTX = set(`_ WARP_SZ function_name inlined_at vprintf`)
	classKeys  = set(`struct class union enum`)
	// customizationPoints are the functions that templates in libcu++ look up in the namespace of an argument's type
	// (argument-dependent lookup), so that a user can define them.
	customizationPoints = set(`swap iter_swap iter_move get begin end rbegin rend size data get_property`)
)

// parser finds the names that a source declares at namespace scope. It accepts types, constants, extern __shared__ arrays,
// functions, and kernels that are extern "C". It returns an error for anything else, such as operators, namespaces and __device__ variables.
type parser struct {
	macros      map[string]*macro
	headers     *Headers
	hasIncludes bool
	imported    map[string]bool // The names in using-declarations.

	declared   map[string]bool // The declared names. The value is true for a kernel.
	defined    map[string]bool // The names of functions. The value is true once the function has a body.
	plain      map[string]bool // The words that we assumed are not macros of a header. See Part.plain.
	inTemplate map[string]bool // Every word that occurs in a template that we have parsed so far.
	kernelEnds []int           // The offset after each kernel's name.
}

func newParser(macros map[string]*macro, headers *Headers, hasIncludes bool) *parser {
	return &parser{
		macros: macros, headers: headers, hasIncludes: hasIncludes,
		declared: map[string]bool{}, defined: map[string]bool{}, plain: map[string]bool{}, inTemplate: map[string]bool{},
	}
}

func (p *parser) parse(items []item) error {
	if err := p.declarations(items, false); err != nil {
		return err
	}
	for name, hasBody := range p.defined {
		if !hasBody { // What looked like a function may be a variable, as in "__device__ Vector v(1, 2);".
			return fmt.Errorf("%s is declared and not defined", name)
		}
	}
	// An extern __shared__ array is a member of the enclosing namespace, even if it is declared inside a function.
	// That goes for the functions of a header too, where the check of names cannot see it.
	for _, name := range dynamicSharedNames(items) {
		if p.headers.words["extern"] && p.headers.words[name.Text] {
			return fmt.Errorf("a header may declare the array %s too", name.Text)
		}
		if err := p.declare(name, false); err != nil {
			return err
		}
	}
	return nil
}

// declareImported treats the name in each using-declaration as declared, so that Join checks that it is not global too.
// "using a::abs;" in a block hides the global abs. Alone, a call still finds that if an argument has a type of the source,
// by argument-dependent lookup. In a joined program the type is not global, so the call would not find it.
func (p *parser) declareImported() error {
	for name := range p.imported {
		if err := p.declare(item{Token: cxx.Token{Kind: cxx.Word, Text: name}}, false); err != nil {
			return err
		}
	}
	return nil
}

// declarations parses a sequence of declarations. isC is set inside extern "C" { ... }.
func (p *parser) declarations(items []item, isC bool) error {
	rest, err := p.expand(items)
	for err == nil && len(rest) > 0 {
		before := rest
		err = p.declaration(&rest, isC)
		p.noteTemplate(before[:len(before)-len(rest)])
	}
	return err
}

// expand replaces each macro of the source or the options by its definition. It does not look inside brackets, such as a
// function's body: checkMacro has made sure that a macro which is used there cannot affect the code outside.
func (p *parser) expand(items []item) (expanded cursor, err error) {
	for _, next := range items {
		used := p.macros[next.Text]
		if used == nil {
			expanded = append(expanded, next)
			continue
		}
		replacement, _ := nest(used.tokens) // This cannot fail, because checkMacro has made the same call.
		isNested := slices.ContainsFunc(replacement, func(part item) bool { return p.macros[part.Text] != nil })
		if !used.isSimple || isNested || next.fromMacro || next.End < used.from {
			return nil, fmt.Errorf("cannot tell what the macro %s declares", next.Text)
		}
		for _, part := range replacement {
			part.fromMacro = true
			expanded = append(expanded, part)
		}
	}
	return expanded, nil
}

// noteTemplate adds the words of a declaration to p.inTemplate, if the declaration may contain a template or a generic
// lambda. Any macro may be used in the declaration, so the words of all macros count too.
func (p *parser) noteTemplate(declaration []item) {
	words := map[string]bool{}
	addWords(words, declaration)
	for _, defined := range p.macros {
		for _, token := range defined.tokens {
			words[token.Text] = true
		}
	}
	if words["template"] || words["auto"] {
		maps.Copy(p.inTemplate, words)
	}
}

func (p *parser) declaration(c *cursor, isC bool) error {
	switch first := c.peek(0); {
	case first == ";" || first == condition:
		c.next()
		return nil
	case first == "static_assert" && c.peek(1) == "(":
		*c = (*c)[2:]
		return nil
	case first == "extern" && c.peek(1) == `"C"` && c.peek(2) == "{":
		block := (*c)[2]
		*c = (*c)[3:]
		if block.fromMacro {
			return errors.New("a macro holds a block of declarations")
		}
		return p.declarations(block.inner, true)
	case first == "namespace" && c.peek(2) == "=":
		return errors.Join(p.declare((*c)[1], false), p.skipRest(c))
	case first == "using" && c.peek(1) == "namespace":
		return p.skipRest(c) // Part.writeNameCheck detects a clash with a name in that namespace.
	}

	h, err := p.head(c)
	if err != nil {
		return err
	}
	isC = isC || h.has[`"C"`]
	isAlias := h.has["typedef"] || h.has["using"]
	isDynamicShared := h.has["extern"] && h.has["__shared__"] && !isC
	switch {
	case h.isClass(c.peek(0)):
		return p.class(c, h)
	case c.peek(0) == "(" && isAlias:
		return errors.New("it has a typedef of a function")
	case c.peek(0) == "(":
		return p.function(c, h, isC)
	case h.has["using"] && c.peek(0) == "=":
		c.next()
		aliased, err := p.head(c) // The type may have commas between < and >.
		if aliased.isClass(c.peek(0)) {
			return errors.New("an alias declares a class or an enumeration")
		}
		return errors.Join(err, p.declare(h.back(0), false), p.skipRest(c))
	case h.has["using"] && p.templateMayCall(h.back(0).Text):
		return fmt.Errorf("an earlier template may call %s", h.back(0).Text)
	case isAlias || isDynamicShared || h.isConstant():
		return errors.Join(p.declare(h.back(0), false), p.skipRest(c))
	}
	return fmt.Errorf("it declares the variable %s", h.back(0).Text)
}

// head is the start of a declaration, up to and including its name. It leaves out attributes and all that is between < and >.
// For "template <class T> __device__ T f(T x)", the items are: template __device__ T f.
type head struct {
	items []item
	has   map[string]bool
}

// back returns the item that is n places before the last.
func (h head) back(n int) item {
	if n >= len(h.items) {
		return item{Token: cxx.Token{Kind: cxx.Punctuation}}
	}
	return h.items[len(h.items)-1-n]
}

// isClass reports whether the head, with the item after it, starts a class or an enumeration.
func (h head) isClass(after string) bool {
	endsInClass := classKeys[h.back(0).Text] || classKeys[h.back(1).Text]
	return endsInClass && (after == "{" || after == ":" || after == ";" && !h.has["typedef"])
}

func (h head) isConstant() bool {
	isOnDevice := h.has["__device__"] || h.has["__constant__"] || h.has["__managed__"] || h.has["__shared__"] || h.has["extern"]
	return !isOnDevice && (h.has["constexpr"] || h.has["const"] && !h.has["*"] && !h.has["&"])
}

func (p *parser) head(c *cursor) (head, error) {
	h := head{has: map[string]bool{}}
	for len(*c) > 0 {
		next := (*c)[0]
		switch {
		case next.Text == "operator" || next.Text == "namespace":
			return h, fmt.Errorf("it has a declaration with the keyword %s", next.Text)
		case next.Text == "<":
			if err := c.skipAngles(); err != nil {
				return h, err
			}
		case withOperand[next.Text] && c.peek(1) == "(":
			c.next()
			if err := checkAttribute(next.Text, c.next()); err != nil {
				return h, err
			}
		case next.Kind == cxx.Word || slices.Contains([]string{"::", "*", "&", `"C"`}, next.Text):
			if next.Kind == cxx.Word && !keywords[next.Text] && !cudaSpecifiers[next.Text] {
				p.plain[next.Text] = true
			}
			h.items = append(h.items, c.next())
			h.has[next.Text] = true
		default:
			return h, nil
		}
	}
	return h, nil
}

func checkAttribute(specifier string, operand item) error {
	words := map[string]bool{}
	addWords(words, operand.inner)
	for word := range words {
		if specifier == "__attribute__" && !plainAttributes[word] {
			return fmt.Errorf("it uses the attribute %s", word)
		}
	}
	return nil
}

func (p *parser) declare(name item, isKernel bool) error {
	isReserved := keywords[name.Text] || cudaSpecifiers[name.Text] || takenInPTX[name.Text] || name.Text == "main"
	if name.Kind != cxx.Word || isReserved || p.macros[name.Text] != nil {
		return fmt.Errorf("cannot tell what is declared at %q", name.Text)
	}
	if wasKernel, isKnown := p.declared[name.Text]; isKnown && wasKernel != isKernel {
		return fmt.Errorf("a kernel shares the name %s", name.Text)
	}
	p.declared[name.Text] = isKernel
	p.plain[name.Text] = true
	return nil
}

// skipRest takes the rest of a declaration, with its semicolon. It finds the further names in "const int a = 1, b = 2;".
func (p *parser) skipRest(c *cursor) error {
	for {
		switch c.next().Text {
		case ";":
			return nil
		case "", condition:
			return errors.New("a declaration does not end")
		case ",":
			if c.peek(1) != "=" {
				return errors.New("cannot tell what follows a comma")
			}
			if err := p.declare(c.next(), false); err != nil {
				return err
			}
		}
	}
}

func (p *parser) class(c *cursor, h head) error {
	if h.has["using"] {
		return errors.New("it has a using enum")
	}
	if name := h.back(0); !classKeys[name.Text] {
		if err := p.declare(name, false); err != nil {
			return err
		}
	}
	for c.peek(0) != "{" && c.peek(0) != ";" { // The base classes.
		if text := c.next().Text; text == "" || text == condition {
			return errors.New("a class has no body")
		}
	}
	body := c.next()
	if body.Text == ";" {
		return nil
	}
	if h.has["enum"] && !h.has["class"] && !h.has["struct"] {
		if err := p.enumerators(body.inner); err != nil {
			return err
		}
	}
	after, err := p.head(c)
	switch {
	case err != nil:
		return err
	case h.has["typedef"]:
		return errors.Join(p.declare(after.back(0), false), p.skipRest(c))
	case len(after.items) > 0 || c.next().Text != ";":
		return errors.New("it declares a variable together with its type")
	}
	return nil
}

func (p *parser) enumerators(items []item) error {
	isAtStart := true
	for _, next := range items {
		if isAtStart && next.Kind == cxx.Word {
			if err := p.declare(next, false); err != nil {
				return err
			}
		}
		isAtStart = next.Text == "," || next.Text == condition
	}
	return nil
}

// templateMayCall reports whether an earlier template may call a function of that name.
//
// A template can call a function that is declared after it, but only by argument-dependent lookup: the function, or
// a using-declaration of it, must be in the namespace of an argument's type. For a float4 that is the global namespace,
// which the declaration would leave.
func (p *parser) templateMayCall(name string) bool {
	return p.inTemplate[name] || p.headers.hasTemplates && p.headers.words[name] || p.hasIncludes && customizationPoints[name]
}

func (p *parser) function(c *cursor, h head, isC bool) error {
	name, isKernel := h.back(0), h.has["__global__"]
	if err := p.declare(name, isKernel); err != nil {
		return err
	}
	switch {
	case h.back(1).Text == "::":
		return fmt.Errorf("it defines %s outside its class", name.Text)
	case isKernel && (!isC || h.has["static"] || h.has["template"] || name.fromMacro):
		return fmt.Errorf(`the kernel %s is not plainly extern "C", so a namespace would change its symbol`, name.Text)
	case isKernel && strings.HasPrefix(name.Text, "__"): // Alone, it may replace a function of libdevice, such as __nv_sinf.
		return fmt.Errorf("the kernel %s has a reserved name", name.Text)
	case isKernel:
		p.kernelEnds = append(p.kernelEnds, name.End)
	case isC:
		return fmt.Errorf(`%s is extern "C", so it is the same function in every namespace`, name.Text)
	case p.templateMayCall(name.Text) || p.headers.words[name.Text]:
		return fmt.Errorf("an earlier template may call %s", name.Text)
	case p.imported[name.Text]:
		// "using a::f;" in a block hides the source's own f. A call can then find it only by argument-dependent lookup.
		return fmt.Errorf("a using-declaration hides %s", name.Text)
	}

	c.next()                             // The parameters.
	if _, err := p.head(c); err != nil { // noexcept and attributes.
		return err
	}
	if c.peek(0) == "-" && c.peek(1) == ">" {
		*c = (*c)[2:]
		if _, err := p.head(c); err != nil {
			return err
		}
	}
	end := c.next().Text
	if end != "{" && end != ";" {
		return fmt.Errorf("cannot tell what follows the parameters of %s", name.Text)
	}
	p.defined[name.Text] = p.defined[name.Text] || end == "{"
	return nil
}
