package resolve

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

// PinName is the name of the file that pins a project's CUDA version.
const PinName = ".cuda-version"

// MaxPinSize is the size in bytes of the largest pin file that is read.
const MaxPinSize = 16 << 10

// The keys of a pin file. No key may ever take a path, a URL or a command as its value, because the file comes with a
// cloned repository and cannot be trusted.
const (
	keyVersion = "" // The line with the version is just "12.4", with no key.
	keyRequire = "require"
	keyGPU     = "gpu"
)

// Pin is what a pin file asks for.
type Pin struct {
	File    string
	Version string // A version or a range, with its patch number if it has one.
	Require []component.Name
	GPUs    []compat.GPU
}

// findPinFrom is FindPin for a directory that may be relative. A working directory that was deleted is in no project.
func findPinFrom(m host.Machine, dir string) (*Pin, error) {
	paths := host.Paths(m)
	if paths.IsAbs(dir) {
		return FindPin(m, dir)
	}
	if workingDir, err := m.Getwd(); err == nil && paths.IsAbs(workingDir) {
		return FindPin(m, paths.Join(workingDir, dir))
	}
	return nil, nil
}

// FindPin reads the nearest pin file in an absolute directory or above it. With none, it returns nil and no error.
//
// If dir was reached through a symbolic link, the project may be above the link (src/build -> /scratch/build) or above
// its target (~/shortcut -> src/sub). So both paths are climbed together, and the nearest file wins.
func FindPin(m host.Machine, dir string) (*Pin, error) {
	paths := host.Paths(m)
	for dirs := []string{paths.Clean(dir), host.RealPath(m, dir)}; len(dirs) > 0; {
		var parents []string
		for _, dir := range slices.Compact(dirs) {
			file := paths.Join(dir, PinName)
			if present, isLink := lookFor(m, file); present {
				return readPin(m, file, isLink)
			}
			if parent := paths.Dir(dir); parent != dir {
				parents = append(parents, parent)
			}
		}
		dirs = parents
	}
	return nil, nil
}

// lookFor reports whether a file exists, and whether it is a symbolic link. A broken link counts as present, so that it
// gives an error and is not skipped.
func lookFor(m host.Machine, file string) (present, isLink bool) {
	_, err := m.Readlink(file)
	if err == nil {
		return true, true
	}
	return !errors.Is(err, fs.ErrNotExist) && host.Exists(m, file), false
}

func readPin(m host.Machine, file string, isLink bool) (*Pin, error) {
	lines, err := readSettings(m, file)
	if err != nil {
		return nil, err
	}
	pin, err := parsePin(file, lines)
	if err != nil && isLink && !leadsToPinName(m, file) {
		// In a cloned repository, the link may lead to any private file of the user's. parsePin's error quotes a line,
		// which could end up in a public CI log.
		return nil, invalid("%s is a link to %s, which is not a valid pin file", file, host.RealPath(m, file))
	}
	return pin, err
}

func leadsToPinName(m host.Machine, link string) bool {
	return host.Paths(m).Base(host.RealPath(m, link)) == PinName
}

// readSettings returns the lines of a pin file that are neither empty nor comments.
func readSettings(m host.Machine, file string) ([]host.Line, error) {
	if info, err := m.Stat(file); err == nil && info.Size() > MaxPinSize {
		return nil, invalid("%s has %d bytes, and a pin file may have at most %d", file, info.Size(), MaxPinSize)
	}
	lines, err := m.Lines(file, MaxPinSize, isSetting)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", invalid("cannot read the pin file %s", file), err)
	}
	return lines, nil
}

// isSetting reports whether parsePin must see a line: false for a comment or an empty line. A snapshot records only the
// lines that we ask for, so the comments stay private.
func isSetting(line string) bool { return withoutComment(line) != "" || strings.Contains(line, "\r") }

func withoutComment(line string) string {
	text, _, _ := strings.Cut(line, "#")
	return strings.TrimSpace(text)
}

func parsePin(file string, lines []host.Line) (*Pin, error) {
	pin := &Pin{File: file}
	for _, line := range lines {
		// With CR alone as the line ending, the whole file is one line, and its first comment would hide the rest.
		if strings.Contains(line.Text, "\r") {
			return nil, invalid("%s:%d: a line ends with a bare carriage return: save the file with LF or CRLF line endings", file, line.Number)
		}
		if err := pin.parseLine(withoutComment(line.Text)); err != nil {
			return nil, invalid("%s:%d: %v", file, line.Number, err)
		}
	}
	if pin.Version == "" {
		return nil, invalid("%s names no CUDA version: add a line such as 12.4, or delete the file", file)
	}
	return pin, nil
}

func (p *Pin) parseLine(line string) (err error) {
	key, value := cutKey(line)
	switch {
	case key == keyRequire:
		p.Require, err = component.Parse(append(p.Require, SplitComponents(value)...))
	case key == keyGPU:
		p.GPUs, err = compat.ParseGPUs(compat.JoinGPUs(p.GPUs) + "," + value)
	case key != keyVersion:
		return fmt.Errorf("unknown key %.40q: a line holds only a version, or starts with \"%s:\" or \"%s:\"", key, keyRequire, keyGPU)
	case p.Version != "":
		return fmt.Errorf("%.40q follows the version %s: a pin has one version, and other lines start with \"%s:\" or \"%s:\"", line, p.Version, keyRequire, keyGPU)
	default:
		p.Version, err = ParsePinVersion(line)
	}
	return err
}

// cutKey splits "key: value". A line with no key gives an empty one.
func cutKey(line string) (key, value string) {
	if key, value, found := strings.Cut(line, ":"); found {
		return strings.ToLower(strings.TrimSpace(key)), value
	}
	return "", line
}

// ParsePinVersion checks a version or a range, and returns it as a pin file holds it.
func ParsePinVersion(text string) (string, error) {
	versions, err := version.ParseRange(text)
	if err != nil {
		return "", err
	}
	if versions.IsEmpty() {
		return "", fmt.Errorf("no version matches %q: a comma joins conditions that must all hold, as in \">=12.2,<13\"", text)
	}
	// Other version managers write v12.4.
	normal := version.Normalize(strings.TrimPrefix(version.Normalize(text), "v"))
	if normal == "" {
		return "", errors.New("the version is empty")
	}
	return strings.Join(strings.Fields(normal), ""), nil
}

// SplitComponents splits lists of component names at commas and spaces. It does not check the names.
func SplitComponents(lists ...string) []component.Name {
	var names []component.Name
	for name := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(lists, " "), ",", " ")) {
		names = append(names, component.Name(name))
	}
	return names
}

// invalid returns an error that matches discover.ErrInvalid.
func invalid(format string, args ...any) error {
	return &discover.Error{Message: fmt.Sprintf(format, args...), Causes: []error{discover.ErrInvalid}}
}
