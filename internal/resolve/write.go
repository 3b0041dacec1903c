package resolve

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

// Lines returns the pin as the lines of a new file.
func (p *Pin) Lines() []string { return p.merge(nil) }

// Write creates or updates the pin's file on this machine, atomically. An existing file keeps its comments, and
// the lines for which the pin has no value. If one of those lines is invalid, the file is left as it is.
func (p *Pin) Write() error {
	old, err := readLines(host.Real(), p.File, func(string) bool { return true })
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text := strings.Join(p.merge(old), "\n") + "\n"
	lines, _ := host.ScanLines(strings.NewReader(text), MaxPinSize, isSetting) // Reading a string cannot fail.
	if _, err := parsePin(p.File, lines); err != nil {
		return err
	}
	// Renaming replaces a link and not its target, which in a cloned repository could be any file of the user's.
	temporary := p.File + "." + strconv.Itoa(os.Getpid())
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) //nolint:gosec // A source file: the umask decides.
	if err == nil {
		defer func() { _ = os.Remove(temporary) }() // After the rename there is nothing to remove.
		_, err = file.WriteString(text)
		if err = errors.Join(err, file.Close()); err == nil {
			err = os.Rename(temporary, p.File)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", p.File, err)
	}
	return nil
}

// merge puts the pin's values into the lines of a file.
func (p *Pin) merge(old []host.Line) []string {
	const keyVersion = "" // The version's line has no key.
	settings := map[string]string{keyVersion: p.Version}
	if len(p.Require) > 0 {
		settings[keyRequire] = keyRequire + ": " + component.Join(p.Require)
	}
	if len(p.GPUs) > 0 {
		settings[keyGPU] = keyGPU + ": " + compat.JoinCapabilities(p.GPUs)
	}
	var lines []string
	written, previous := map[string]bool{}, 0
	for _, line := range old {
		lines = append(lines, make([]string, line.Number-previous-1)...) // The empty lines before it.
		previous = line.Number
		content := withoutComment(line.Text)
		comment := strings.TrimPrefix(line.Text, content)
		switch key, _ := cutKey(content); {
		case content == "" || settings[key] == "" || key == keyVersion && written[key]:
			lines = append(lines, line.Text)
		case written[key]: // The new list replaces all the lines of the old one.
			lines = append(lines, strings.TrimSpace(comment))
		default:
			lines, written[key] = append(lines, settings[key]+comment), true
		}
	}
	for _, key := range []string{keyVersion, keyRequire, keyGPU} {
		if settings[key] != "" && !written[key] {
			lines = append(lines, settings[key])
		}
	}
	return lines
}

// VersionToPin returns the version of the toolkit that the options choose, whatever an existing pin says.
// If nothing is installed for ForPython, and nothing else limits the choice, it is the framework's own version.
func VersionToPin(options Options) (string, error) {
	const advice = "give a version, as in `cuda-env pin 12.4`"
	options.PinDir = ""
	request, err := Resolve(options)
	if err != nil {
		return "", err
	}
	in, err := request.Find()
	onlyForPython := request.Framework != nil && request.Root == "" && request.Version == "" && !request.ForGPU
	switch {
	case errors.Is(err, discover.ErrNotFound) && onlyForPython:
		return request.Framework.CUDA.String(), nil
	case err != nil:
		return "", fmt.Errorf("there is no installation to take a version from: %s\n%w", advice, err)
	case !in.Version.Known():
		return "", fmt.Errorf("cannot pin %s: %s", in, advice)
	}
	return in.Version.String(), nil
}
