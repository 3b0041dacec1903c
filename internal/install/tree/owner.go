package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// CheckWritable returns an error that names the owner if a directory exists and we may not add files to it.
func CheckWritable(dir string) error {
	if err := checkAccess(dir); err != nil && !isAbsent(err) {
		return ExplainPermission(&fs.PathError{Op: "cannot write to", Path: dir, Err: err})
	}
	return nil
}

// PermissionError is a permission error whose text says who owns the file, and what the user can do.
type PermissionError struct{ error }

// Unwrap returns an error that matches fs.ErrPermission.
func (e PermissionError) Unwrap() error { return e.error }

// ExplainPermission turns a permission error into a PermissionError. It returns other errors unchanged.
func ExplainPermission(err error) error {
	pathErr, hasPath := errors.AsType[*fs.PathError](err)
	if !hasPath || !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// If the file is missing or out of reach, the nearest parent that we can see is what stops us.
	path := pathErr.Path
	info, statErr := os.Stat(path)
	for statErr != nil && filepath.Dir(path) != path {
		path = filepath.Dir(path)
		info, statErr = os.Stat(path)
	}
	owner := ""
	if statErr == nil {
		owner = ownerOf(info)
	}
	if owner == "" {
		return PermissionError{fmt.Errorf("%w. Close the programs that use it", err)}
	}
	return PermissionError{fmt.Errorf("%w: %s belongs to %s, with the mode %v. Ask its owner to do this for you, or to give you access",
		err, path, owner, info.Mode())}
}
