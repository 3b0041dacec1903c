package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cudaenv/cudaenv/internal/store"
)

// CheckWritable returns an error that names the owner if a directory exists and we may not add files to it.
func CheckWritable(dir string) error {
	if err := checkAccess(dir); err != nil && !isAbsent(err) {
		return ExplainPermission(&fs.PathError{Op: "cannot write to", Path: dir, Err: err})
	}
	return nil
}

// ExplainPermission adds the owner of the file at fault to a permission error. It returns other errors unchanged.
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
		return fmt.Errorf("%w. Close the programs that use it, or set %s to a directory of your own", err, store.HomeVariable)
	}
	return fmt.Errorf("%w: %s belongs to %s, with the mode %v. Have its owner run this command or give you access, or set %s to a directory of your own",
		err, path, owner, info.Mode(), store.HomeVariable)
}
