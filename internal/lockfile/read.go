package lockfile

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/store"
)

// maxSize is far above real use: a lock for three platforms has some 20 kB.
const maxSize = host.MaxTextSize

// Read reads the lock file in a directory. With none, it returns nil and no error.
//
// With an error that matches ErrDamaged, it also returns all that it could read, with the first side of each merge
// conflict. That is only a hint for writing the file again.
func Read(m host.Machine, dir string) (*Lock, error) {
	file := host.Paths(m).Join(dir, Name)
	info, err := m.Stat(file)
	target, _ := m.Readlink(file)
	isLink := target != ""
	if errors.Is(err, fs.ErrNotExist) && !isLink {
		return nil, nil
	}
	if err == nil && info.Size() > maxSize {
		problem := fmt.Sprintf("%s has %d bytes, and a lock file may have at most %d", file, info.Size(), maxSize)
		return &Lock{File: file}, lockError{ErrDamaged, problem}
	}
	// In a cloned repository, the lock file may be a link to a private file such as ~/.ssh/id_rsa. Its content must not
	// leak, so no error quotes a line. Also, `cuda-env snapshot` records every line that m.Lines returns. So first ask
	// only for a line like "format 1", and read a linked file whole only if it has one.
	lines, err := m.Lines(file, 1, func(line string) bool {
		fields := strings.Fields(line)
		return len(fields) == 2 && fields[0] == "format"
	})
	if err == nil && (len(lines) > 0 || !isLink) {
		lines, err = m.Lines(file, maxSize, hasContent)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the lock file %s: %w", file, err)
	}
	return parse(file, lines)
}

// Validate checks that the text of a lock can be read again. It fails if a source has given a name or a checksum that no lock may hold.
func (l *Lock) Validate() error {
	_, err := parseText(l.File, l.Text())
	return err
}

func parseText(file, text string) (*Lock, error) {
	lines, err := host.ScanLines(strings.NewReader(text), maxSize, hasContent)
	if err != nil {
		return nil, err
	}
	return parse(file, lines)
}

// hasContent is false for empty lines and comments. A file whose lines end in CR alone reads as one long comment, so a
// comment that contains a CR counts as content, and parseLine reports it.
func hasContent(line string) bool {
	return line != "" && (!strings.HasPrefix(line, "#") || strings.Contains(line, "\r"))
}

// parser reads a lock line by line.
type parser struct {
	lock  *Lock
	count int // The number of lines that were parsed, without comments and empty lines.
	ended bool
}

func parse(file string, lines []host.Line) (*Lock, error) {
	p := parser{lock: &Lock{File: file}}
	var conflict, first error
	damaged := func(number int, problem error) error {
		return lockError{ErrDamaged, fmt.Sprintf("%s:%d: %v", file, number, problem)}
	}
	last, inOtherSide := 1, false
	for _, line := range lines {
		last = line.Number
		// git's markers. "|||||||" starts the common ancestor, with merge.conflictStyle=diff3.
		switch marker := line.Text[:min(len(line.Text), 7)]; marker {
		case "<<<<<<<", "|||||||", "=======", ">>>>>>>":
			conflict = cmp.Or(conflict, damaged(line.Number, errors.New("it has a merge conflict")))
			inOtherSide = marker == "|||||||" || marker == "======="
			continue
		}
		if inOtherSide {
			continue
		}
		err := p.parseLine(line.Text)
		if errors.Is(err, ErrNewer) {
			return nil, lockError{ErrNewer, fmt.Sprintf("%s:%d: %s", file, line.Number, Problem(err))}
		}
		if err != nil {
			first = cmp.Or(first, damaged(line.Number, err))
		}
		p.count++
	}
	if !p.ended {
		first = cmp.Or(first, damaged(last, errors.New(`the file stops here, before its line "end"`)))
	}
	return p.lock, cmp.Or(conflict, first)
}

func (p *parser) parseLine(line string) error {
	fields := strings.Fields(line)
	valueOf := func(key string) string {
		if len(fields) == 2 && fields[0] == key {
			return fields[1]
		}
		return ""
	}
	switch {
	case strings.Contains(line, "\r"):
		return errors.New("a line ends with a bare carriage return, instead of LF or CRLF")
	case p.ended:
		return errors.New(`there is text after the line "end"`)
	case p.count == 0:
		return checkFormat(valueOf("format"))
	case p.count == 1:
		return p.setSource(store.Source(valueOf("source")))
	case p.count == 2:
		return p.setRelease(valueOf("release"))
	case p.count == 3:
		return p.setRequire(fields)
	case valueOf("end") != "":
		p.ended = true
		return p.checkEnd(valueOf("end"))
	case strings.HasPrefix(line, "["):
		return p.startSection(line)
	}
	return p.addPart(fields)
}

func checkFormat(text string) error {
	number, err := strconv.Atoi(text)
	switch {
	case err != nil || number < 1:
		return fmt.Errorf(`a lock file starts with "format %d"`, format)
	case number > format:
		return lockError{ErrNewer, fmt.Sprintf("the file has format %d, and this program reads only format %d", number, format)}
	}
	return nil
}

func (p *parser) setSource(source store.Source) error {
	if source != store.NVIDIA && source != store.CondaForge {
		return fmt.Errorf(`expected "source %s" or "source %s"`, store.NVIDIA, store.CondaForge)
	}
	p.lock.Source = source
	return nil
}

func (p *parser) setRelease(release string) error {
	example := "12.4.1"
	if p.lock.Source == store.CondaForge {
		example = "12.4"
	}
	_, isVersion := version.Parse(release)
	hasOnlyNumbers := strings.Trim(release, "0123456789.") == ""
	hasRightLength := strings.Count(release, ".") == strings.Count(example, ".")
	if !isVersion || !hasOnlyNumbers || !hasRightLength {
		return fmt.Errorf(`expected a line like "release %s"`, example)
	}
	p.lock.Release = release
	return nil
}

func (p *parser) setRequire(fields []string) error {
	isOdd := func(name string) bool { return !isWord(name, "_-.=") }
	if len(fields) < 2 || fields[0] != "require" || slices.ContainsFunc(fields, isOdd) {
		return errors.New(`expected a line like "require cudnn=9.10 nvcc"`)
	}
	p.lock.Require = fields[1:]
	return nil
}

func (p *parser) checkEnd(seal string) error {
	if !strings.EqualFold(seal, p.lock.seal()) {
		return errors.New("the checksum here does not match the lines before it, so an edit or a merge has changed them")
	}
	isEmpty := func(s Section) bool { return len(s.Parts) == 0 }
	if len(p.lock.Sections) == 0 || slices.ContainsFunc(p.lock.Sections, isEmpty) {
		return errors.New("a platform has no archives or packages")
	}
	return nil
}

func (p *parser) startSection(line string) error {
	words := strings.Fields(strings.Trim(line, "[]"))
	platform, compiler, _ := strings.Cut(strings.Join(words, " "), " ")
	system, processor, _ := strings.Cut(platform, "-")
	section := Section{Platform: store.Platform{OS: system, Arch: processor}, Compiler: compiler}
	isRepeated := slices.ContainsFunc(p.lock.Sections, func(s Section) bool {
		return s.Platform == section.Platform && (s.Compiler == "") == (compiler == "")
	})
	p.lock.Sections = append(p.lock.Sections, section)
	isValidPlatform := isWord(system, "") && isWord(processor, "")
	isValidCompiler := compiler == "" || store.IsCompilerRelease(compiler)
	switch {
	case !strings.HasSuffix(line, "]") || !isValidPlatform || !isValidCompiler:
		return errors.New(`expected a line like "[linux-amd64]" or "[linux-amd64 gxx13]"`)
	case isRepeated:
		return errors.New("this platform is in the file twice")
	}
	return nil
}

func (p *parser) addPart(fields []string) error {
	if len(p.lock.Sections) == 0 {
		return errors.New(`expected a line like "[linux-amd64]"`)
	}
	section := &p.lock.Sections[len(p.lock.Sections)-1]
	part, err := parsePart(fields, section.Compiler == "" && p.lock.Source != store.CondaForge)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(section.Parts, func(other store.Part) bool { return other.Name == part.Name }) {
		return fmt.Errorf("%s is locked twice for this platform", part.Name)
	}
	// The checksum in the line "end" detects only accidents, because anyone can compute it. So also check that the
	// parts belong to the release. Otherwise a forged lock could put CUDA 12.9 into the store's directory for 12.4,
	// which other projects share.
	if part.Name == "cuda_cudart" || part.Name == "cuda-version" {
		if minorOf(part.Version) != minorOf(p.lock.Release) {
			return fmt.Errorf("%s %s does not belong to CUDA %s", part.Name, part.Version, p.lock.Release)
		}
	}
	section.Parts = append(section.Parts, part)
	return nil
}

func parsePart(fields []string, isArchive bool) (store.Part, error) {
	if len(fields) != 5 {
		return store.Part{}, fmt.Errorf("expected 5 fields (name, version, size, checksum, and path or build), but found %d", len(fields))
	}
	part := store.Part{Name: fields[0], Version: fields[1], SHA256: strings.ToLower(fields[3])}
	size, sizeErr := strconv.ParseUint(fields[2], 10, 34) // 16 GiB is the limit for an archive.
	part.Size = int64(size)                               //nolint:gosec // It has 34 bits.
	sum, sumErr := hex.DecodeString(part.SHA256)
	switch {
	case !isWord(part.Name, "_-.+") || !isWord(part.Version, "_-.+~!"):
		return part, errors.New("the name or the version has a character that is not allowed")
	case sizeErr != nil || size == 0:
		return part, errors.New("the size is not a number of bytes between 1 and 16 GiB")
	case sumErr != nil || len(sum) != 32:
		return part, errors.New("the checksum is not a SHA-256 of 64 hexadecimal digits")
	case isArchive && !isArchivePath(fields[4]):
		return part, errors.New("the path does not look like PRODUCT/redist/NAME.tar.xz or PRODUCT/redist/NAME.zip")
	case isArchive:
		part.Path = fields[4]
	case !isWord(fields[4], "_.+"):
		return part, errors.New("the build string has a character that is not allowed")
	default:
		part.Build = fields[4]
	}
	return part, nil
}

func isArchivePath(text string) bool {
	_, below, _ := strings.Cut(text, "/")
	isArchive := strings.HasSuffix(text, ".tar.xz") || path.Ext(text) == ".zip"
	return isWord(text, "_-.+~/") && fs.ValidPath(text) && strings.HasPrefix(below, "redist/") && isArchive
}

// isWord reports whether text has only ASCII letters, digits and some punctuation. It must start with a letter, a digit
// or "_", so that it cannot be an option for conda, or a name like "..".
func isWord(text, punctuation string) bool {
	for i, r := range text {
		isAlphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		isAllowedPunctuation := strings.ContainsRune(punctuation, r) && (i > 0 || r == '_')
		if !isAlphanumeric && !isAllowedPunctuation {
			return false
		}
	}
	return text != "" && len(text) < 512
}

// minorOf gives 12.4 for a release like "12.4.1", and for a part's version like "12.4.127.1".
func minorOf(text string) version.Version {
	numbers, _ := version.Numbers(text)
	if len(numbers) < 2 {
		return version.Unknown()
	}
	return version.Version{Major: numbers[0], Minor: numbers[1]}
}
