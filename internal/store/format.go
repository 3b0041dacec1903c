package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
)

// Format is the version of the store's layout that this release reads and writes.
const Format = 1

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
	lines, err := s.machine.Lines(file, 1, func(line string) bool { return line != "" })
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("cannot read the store's format: %w", err)
	case len(lines) == 0: // Create is writing it, or was killed while it did.
		return false, nil
	}
	switch number, err := strconv.Atoi(lines[0].Text); {
	case err != nil || number < 1:
		return false, fmt.Errorf("%w: %s holds %.20q instead of a number: repair that file, or set %s to another directory",
			ErrFormat, file, lines[0].Text, HomeVariable)
	case number > Format:
		return false, fmt.Errorf("%w: %s has format %d, and this cuda-env reads only format %d: upgrade cuda-env, or set %s to another directory",
			ErrFormat, s.Dir, number, Format, HomeVariable)
	}
	return true, nil
}

// Create makes the store's directory and records its format, unless that is done already.
// Call it before writing to the store. It changes nothing in a store of another format.
// Several processes may call it at once.
func (s Store) Create() error {
	if !s.machine.Live() {
		return errors.New("cannot write to the store of a recorded machine")
	}
	if recorded, err := s.readFormat(); recorded || err != nil {
		return err
	}
	err := os.MkdirAll(s.Dir, 0o777)
	if err == nil {
		err = os.WriteFile(s.paths.Join(s.Dir, formatFile), []byte(strconv.Itoa(Format)+"\n"), 0o666)
	}
	if err != nil {
		return fmt.Errorf("cannot create the store: %w: set %s to a writable directory", err, HomeVariable)
	}
	return nil
}
