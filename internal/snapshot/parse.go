package snapshot

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/ldcache"
)

// Limits on a snapshot, besides MaxSize.
const (
	maxPathLength = 4096
	maxEntries    = 50000 // Files, links and directories, including the parent directories that have no line of their own.
)

type parser struct {
	Snapshot
	line, pathCount int
	started, ended  bool   // Whether the header, and "end", have been read.
	base            string // The directory of the last "in" line, at which relative paths start.
	open            *entry // The entry that a "|" line adds to.
}

// parse ignores the text before the header and after "end", such as a shell's prompt or a bug report.
func parse(text string) (*Snapshot, error) {
	p := parser{line: 1}
	for number, line := range significantLines(text) {
		p.line = number
		if err := p.parseLine(line); err != nil {
			return nil, &FormatError{Line: p.line, Problem: err.Error()}
		}
	}
	switch {
	case !p.started:
		problem := fmt.Sprintf(`a snapshot starts with a line like "%s %d": make one with cuda-env snapshot`, header, formatVersion)
		return nil, &FormatError{Line: p.line, Problem: problem}
	case !p.ended:
		return nil, &FormatError{Line: p.line, Problem: `the snapshot stops here without its last line, "end": copy all of it`}
	}
	return &p.Snapshot, nil
}

func (p *parser) parseLine(line string) error {
	version, isHeader := findHeader(line)
	switch {
	case !p.started && version > formatVersion:
		return fmt.Errorf("its format is %d, and this release reads up to %d: use a newer cudaenv", version, formatVersion)
	case !p.started:
		p.started = isHeader
		return nil
	case p.ended && (isHeader || isEnd(line)):
		return errors.New(`there is text after "end" that is part of a snapshot: a file can hold only one`)
	case p.ended:
		return nil
	case isEnd(line) && p.os != "" && p.arch != "":
		p.ended = true
		return nil
	case line[0] == '|':
		return p.content(line[1:])
	}
	p.open = nil
	keyword, rest := line, ""
	if end := strings.IndexFunc(line, unicode.IsSpace); end >= 0 {
		keyword, rest = line[:end], strings.TrimSpace(line[end:])
	}
	if keyword != "os" && keyword != "arch" && (p.os == "" || p.arch == "") {
		return errors.New(`"os" and "arch" must come first`)
	}
	keyword, attributes, _ := strings.Cut(keyword, "(")
	switch k := kind(keyword); k {
	case kindDir, kindFile, kindScript, kindBinary, kindEmpty, kindSpecial, kindLink:
		return p.entry(k, attributes, rest)
	}
	if attributes != "" {
		return fmt.Errorf("%.40q takes no attributes", keyword)
	}
	return p.setting(keyword, rest)
}

func (p *parser) setting(keyword, rest string) (err error) {
	switch keyword {
	case "os":
		isKnown := rest == "linux" || rest == "windows" || rest == "darwin" || rest == "freebsd"
		err = setOnce(&p.os, rest, isKnown, "linux, windows or darwin")
	case "arch":
		err = setOnce(&p.arch, rest, isArch(rest), "a GOARCH value, such as amd64 or arm64")
	case "env":
		err = p.variable(rest)
	case "cwd":
		p.cwd, err = p.quotedPath(rest)
	case "home":
		p.home, err = p.quotedPath(rest)
	case "executable":
		p.executable, err = p.quotedPath(rest)
	case "in":
		p.base = ""
		p.base, err = p.quotedPath(rest)
	case "cache":
		err = p.answer(&p.cache, rest)
	case "probe":
		err = p.answer(&p.probes, rest)
	case "loaded":
		err = p.listed(&p.loaded, rest)
	case "registry":
		err = p.listed(&p.registry, rest)
	case "cache-damaged":
		p.cacheDamaged = true
		if rest != "" {
			err = errors.New(`"cache-damaged" takes no value`)
		}
	// An "end" alone on its line never gets here, because parseLine handles it.
	case "end":
		err = errors.New(`"end" takes no value`)
	default:
		err = fmt.Errorf("%.40q is not a keyword of the format (was a long line wrapped?)", keyword)
	}
	return err
}

func isArch(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
}

func setOnce(field *string, value string, valid bool, want string) error {
	switch {
	case *field != "":
		return errors.New("this setting is given twice")
	case !valid:
		return fmt.Errorf("%.40q must be %s", value, want)
	}
	*field = value
	return nil
}

func (p *parser) variable(text string) error {
	name, value, ok := strings.Cut(text, "=")
	if name = strings.TrimSpace(name); !ok || name == "" {
		return errors.New(`expected the form "env NAME=VALUE"`)
	}
	value, err := unquote(value)
	p.environ = append(p.environ, name+"="+value)
	return err
}

func (p *parser) answer(list *[]ldcache.Entry, text string) error {
	name, path, err := cutArrow(text)
	if err == nil {
		path, err = p.path(path)
	}
	*list = append(*list, ldcache.Entry{Name: name, Path: path})
	return err
}

func (p *parser) listed(list *[]string, text string) error {
	path, err := p.quotedPath(text)
	*list = append(*list, path)
	return err
}

func (p *parser) quotedPath(text string) (string, error) {
	path, err := unquote(text)
	if err != nil {
		return "", err
	}
	return p.path(path)
}

func (p *parser) path(path string) (string, error) {
	paths := p.paths()
	p.pathCount++
	switch {
	case p.pathCount > maxEntries:
		return "", errTooManyEntries
	case path == "":
		return "", errors.New("a path is missing")
	case !paths.IsAbs(path) && p.base == "":
		return "", fmt.Errorf(`%.80q is not an absolute path on %s, and no "in" comes before it`, path, p.os)
	case !paths.IsAbs(path):
		path = paths.Join(p.base, path)
	}
	if len(path) > maxPathLength {
		return "", fmt.Errorf("a path is longer than %d bytes", maxPathLength)
	}
	return paths.Clean(path), nil
}

var errTooManyEntries = fmt.Errorf("there are more than %d files", maxEntries)

func (p *parser) entry(k kind, attributes, rest string) (err error) {
	e := &entry{kind: k, access: k.defaultAccess(), line: p.line}
	if k == kindBinary {
		e.binary = p.nativeBinary()
	}
	if k != kindLink {
		e.path, err = p.quotedPath(rest)
	} else if e.path, e.target, err = cutArrow(rest); err == nil {
		e.path, err = p.path(e.path)
	}
	if err != nil {
		return err
	}
	if k == kindLink && (e.target == "" || len(e.target) > maxPathLength) {
		return errors.New("the link's target is empty or too long")
	}
	if k == kindFile || k == kindScript || k == kindBinary {
		p.open = e
	}
	p.entries = append(p.entries, e)
	if attributes == "" {
		return nil
	}
	attributes, closed := strings.CutSuffix(attributes, ")")
	if !closed {
		return errors.New(`attributes must end with ")" and contain no spaces`)
	}
	for attribute := range strings.SplitSeq(attributes, ",") {
		if !e.set(attribute) {
			return fmt.Errorf("%.40q is not an attribute of a %s", attribute, k)
		}
	}
	return nil
}

// set applies an attribute such as "mode=r-x" or "truncated". It reports false if the entry cannot have it.
func (e *entry) set(attribute string) bool {
	name, value, _ := strings.Cut(attribute, "=")
	switch {
	case name == "mode" && e.kind != kindLink && len(value) == 3:
		isDir := e.kind == kindDir
		read, write, execute := value[:1], value[1:2], value[2:]
		e.access = access{
			read:          read == "r",
			worldWritable: write == "w" && isDir,
			execute:       execute != "-",
			sticky:        execute == "t" && isDir,
		}
		return strings.ContainsAny(read, "r-") && strings.ContainsAny(write, "w-") && strings.ContainsAny(execute, "xt-")
	case e.kind != kindBinary:
		return false
	case name == "arch" && (isArch(value) || value == ""):
		e.binary.Arch = value
	case attribute == "elf":
		e.binary.Format = binfile.ELF
	case attribute == "pe":
		e.binary.Format = binfile.PE
	case attribute == "truncated":
		e.binary.Truncated = true
	case attribute == "stub":
		e.binary.Stub = true
	default:
		return false
	}
	return true
}

// content reads `| text`, or `|"text"` for a line that needs escapes.
func (p *parser) content(text string) (err error) {
	if p.open == nil {
		return errors.New(`a "|" line must follow a file, a script or a binary`)
	}
	if strings.HasPrefix(text, `"`) {
		text, err = unquote(text)
	}
	p.open.lines = append(p.open.lines, strings.TrimSpace(text))
	return err
}
