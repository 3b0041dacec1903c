package resolve

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

// Lines returns the pin as the lines of a new file.
func (p *Pin) Lines() []string { return strings.Split(strings.TrimSuffix(p.edit(""), "\n"), "\n") }

// Write creates or updates the pin's file on this machine. It changes only the settings for which the pin has a value.
// If the new content would not be a valid pin file, it returns parsePin's error and leaves the file as it is.
//
// The file is changed in place under a lock, as the go command changes go.mod. So a link stays a link, and the file
// keeps its owner and mode. lockedfile restores the old content if a write fails.
func (p *Pin) Write() error {
	if err := checkReplaceable(p.File); err != nil {
		return err
	}
	_, statErr := os.Lstat(p.File)
	err := lockedfile.Transform(p.File, p.rewrite)
	if err != nil && errors.Is(statErr, fs.ErrNotExist) {
		_ = os.Remove(p.File) // Transform has created an empty file, which would be an invalid pin.
	}
	if err != nil && !errors.Is(err, discover.ErrInvalid) {
		return fmt.Errorf("cannot write %s: %w", p.File, err)
	}
	return err
}

// checkReplaceable refuses a file that is too large or is no regular file. It also refuses a link to anything but a
// pin file: the link may come with a cloned repository, and lead to any file of the user's.
func checkReplaceable(file string) error {
	m := host.Real()
	if target, err := os.Readlink(file); err == nil {
		_, err := readPin(m, file, true)
		if err != nil && (!host.Exists(m, file) || !leadsToPinName(m, file)) {
			return invalid("%s is a link to %s, which is not a valid pin file: remove the link, or correct that file", file, target)
		}
	}
	if _, err := readSettings(m, file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// rewrite returns the new content of a pin file, in the encoding of the old.
func (p *Pin) rewrite(old []byte) ([]byte, error) {
	codec := encoding.Nop // UTF-8. Bytes in a comment that are not UTF-8 stay as they are.
	switch {
	case bytes.HasPrefix(old, []byte{0xff, 0xfe}):
		codec = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(old, []byte{0xfe, 0xff}):
		codec = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	text, err := codec.NewDecoder().String(string(old))
	if err != nil {
		return nil, err
	}
	const byteOrderMark = "\ufeff"
	body, hadMark := strings.CutPrefix(text, byteOrderMark)
	text = p.edit(body)
	if hadMark {
		text = byteOrderMark + text
	}
	content, err := codec.NewEncoder().Bytes([]byte(text))
	if err != nil {
		return nil, err
	}
	if len(content) > MaxPinSize {
		return nil, invalid("%s would have %d bytes, and a pin file may have at most %d", p.File, len(content), MaxPinSize)
	}
	lines, err := host.ScanLines(bytes.NewReader(content), MaxPinSize, isSetting)
	if err == nil {
		_, err = parsePin(p.File, lines)
	}
	return content, err
}

// settings returns the line for each value that the pin has, by key.
func (p *Pin) settings() map[string]string {
	settings := map[string]string{keyVersion: p.Version}
	if len(p.Require) > 0 {
		settings[keyRequire] = keyRequire + ": " + component.Join(component.Shorten(p.Require))
	}
	if len(p.GPUs) > 0 {
		settings[keyGPU] = keyGPU + ": " + compat.JoinGPUs(p.GPUs)
	}
	return settings
}

// edit puts the pin's values into the text of a file. Comments, spaces and line endings stay as they are.
func (p *Pin) edit(old string) string {
	settings, written := p.settings(), map[string]bool{}
	text := ""
	for line := range strings.Lines(old) {
		setting := withoutComment(line)
		key, _ := cutKey(setting)
		before, after, _ := strings.Cut(line, setting)
		switch {
		case setting == "" || settings[key] == "":
			text += line
		case !written[key]:
			text += before + settings[key] + after
			written[key] = true
		case key == keyVersion: // A second version, as in a merge conflict. Keep it, so that the file is refused.
			text += line
		case strings.Contains(after, "#"): // The new list replaces every line of the old one, but not their comments.
			text += before + strings.TrimLeft(after, " \t")
		}
	}
	newline := "\n"
	if strings.Contains(old, "\r\n") {
		newline = "\r\n"
	}
	for _, key := range []string{keyVersion, keyRequire, keyGPU} {
		if settings[key] == "" || written[key] {
			continue
		}
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += newline
		}
		text += settings[key] + newline
	}
	return text
}

// VersionToPin returns the version that `cuda-env pin` writes if it is given none: that of the toolkit which the
// options choose, whatever an existing pin file says. If no toolkit is installed for --for-python or --for-file, and no
// other flag limits the choice, it returns the CUDA version that the framework or the file was built for.
func VersionToPin(options Options) (string, error) {
	const advice = "give a version, as in `cuda-env pin 12.4`"
	options.PinDir = ""
	request, err := Resolve(options)
	if err != nil {
		return "", err
	}
	in, err := request.Find()
	unlimited := request.Root == "" && request.Version == "" && !request.ForGPU
	switch {
	case errors.Is(err, discover.ErrNotFound) && unlimited && request.Framework != nil:
		return request.Framework.CUDA.String(), nil
	case errors.Is(err, discover.ErrNotFound) && unlimited && request.File != nil && len(request.File.Majors) > 0:
		return request.File.Versions(), nil
	case err != nil:
		return "", fmt.Errorf("there is no installation to take a version from: %s\n%w", advice, err)
	case !in.Version.Known():
		return "", fmt.Errorf("cannot pin %s: %s", in, advice)
	}
	return in.Version.String(), nil
}
