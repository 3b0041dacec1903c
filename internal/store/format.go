package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// format is the version of the store's layout that this release reads and writes.
const format = 1

const formatFile = "store-format"

// ErrFormat is matched by the error for a store that this release cannot use.
var ErrFormat = errors.New("unsupported store format")

// CheckFormat refuses a store of another format. One that does not exist yet passes.
func (s Store) CheckFormat() error {
	_, err := s.readFormat()
	return err
}

func (s Store) readFormat() (recorded bool, err error) {
	file := s.paths.Join(s.Dir, formatFile)
	lines, err := s.machine.Lines(file, 1, func(line string) bool { return strings.Trim(line, "\x00") != "" })
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("cannot read the store's format: %w", err)
	case len(lines) == 0: // Another process is writing the file, or a kill or a power loss left it blank.
		return false, nil
	}
	number, err := strconv.Atoi(lines[0].Text)
	switch {
	case err != nil || number < 1:
		return false, fmt.Errorf("%w: %s holds %.20q instead of a number: repair that file, or set %s to another directory",
			ErrFormat, file, lines[0].Text, s.Setting)
	case number > format:
		return false, fmt.Errorf("%w: %s has format %d, and this program reads only format %d: upgrade the program, or set %s to another directory",
			ErrFormat, s.Dir, number, format, s.Setting)
	}
	return true, nil
}

// Create makes the store's directory, its format file and the subdirectory dir, unless they exist. dir is ToolkitsDir
// or ViewsDir. Call it before writing to the store. It changes nothing in a store of another format. Several processes
// may call it at once.
func (s Store) Create(dir string) error {
	if !s.machine.Live() {
		return errors.New("cannot write to the store of a recorded machine")
	}
	recorded, err := s.readFormat()
	if err != nil {
		return err
	}
	if err := s.create(dir, recorded); err != nil {
		return fmt.Errorf("cannot create the store: %w: set %s to a writable directory", err, s.Setting)
	}
	return nil
}

func (s Store) create(dir string, formatIsRecorded bool) error {
	top, err := makeDirAll(s.Dir)
	if err != nil {
		return err
	}
	if !formatIsRecorded {
		file := filepath.Join(s.Dir, formatFile)
		if err := os.WriteFile(file, []byte(strconv.Itoa(format)+"\n"), 0o666); err != nil {
			return err
		}
		Inherit(file, top)
	}
	err = os.Mkdir(dir, 0o777)
	if err == nil {
		Inherit(dir, top)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// makeDirAll is os.MkdirAll, except that each new directory belongs to the owner of its parent.
// So a first `sudo cuda-env install` does not leave a store in a user's home that the user cannot write to.
func makeDirAll(dir string) (fs.FileInfo, error) {
	info, err := os.Stat(dir)
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) == dir {
		return info, err
	}
	parent, err := makeDirAll(filepath.Dir(dir))
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o777); err == nil {
		inheritOwner(dir, parent)
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.Stat(dir)
}
