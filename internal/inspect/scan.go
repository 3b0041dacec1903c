package inspect

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// collect reads the compiled files at a path into c.units, and returns the kind of the whole.
func (c *checker) collect(path string) object.Kind {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		c.cannotRead(path, err)
	case info.IsDir():
		c.collection = true
		c.collectDirectory(path)
		return Directory
	case isWheel(path):
		c.collection = true
		c.collectWheel(path)
		return Wheel
	default:
		file, err := c.read(path)
		if file != nil {
			c.add(path, file, installedOwner(path))
			return file.Kind
		}
		if err == nil {
			err = explainOther(path)
		}
		c.cannotRead(path, err)
	}
	return Other
}

func (c *checker) add(path string, file *object.File, owner *owner) {
	u := &unit{path: path, file: file, owner: owner}
	c.units = append(c.units, u)
	owner.units = append(owner.units, u)
	if file.Kind == object.Library {
		for _, name := range slices.Compact([]string{filepath.Base(path), file.Soname}) {
			c.siblings[strings.ToLower(name)] = append(c.siblings[strings.ToLower(name)], u)
		}
	}
}

func (c *checker) cannotRead(path string, err error) {
	if err == nil || c.collection && errors.Is(err, fs.ErrNotExist) { // A build may remove files while we read.
		return
	}
	finding := Finding{ID: Damaged, Status: Failure, File: path, Summary: withoutPath(err)}
	if errors.Is(err, object.ErrDamaged) {
		finding.Fix = "download, install or build it again"
		owner := installedOwner(path)
		inPackage := filepath.ToSlash(strings.TrimPrefix(ldso.Absolute(path), owner.dir))
		if c.collection && owner.site != "" && strings.Contains(inPackage, "/tests/") {
			// A file in a package's tests directory may be damaged on purpose, as input for those tests.
			finding.Status = Warning
		}
	}
	c.problems = append(c.problems, finding)
}

func withoutPath(err error) string {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return "cannot be read: " + pathError.Err.Error()
	}
	return err.Error()
}

// read returns neither a file nor an error for a file that is not compiled code.
func (c *checker) read(path string) (*object.File, error) {
	file, err := c.loader.Read(path)
	if errors.Is(err, object.ErrUnknownFormat) {
		return nil, nil
	}
	return file, err
}

// explainOther returns an error for a file that the user named and that may well hold CUDA code, although we cannot read it.
func explainOther(path string) error {
	head := readStart(path, 512)
	// The magic numbers of zip, gzip, xz, zstd, bzip2 and RPM. A tar file has "ustar" in its first header.
	for _, magic := range []string{"PK\x03\x04", "\x1f\x8b", "\xfd7zXZ", "\x28\xb5\x2f\xfd", "BZh", "\xed\xab\xee\xdb"} {
		if bytes.HasPrefix(head, []byte(magic)) || bytes.Contains(head, []byte("\x00ustar")) {
			return errors.New("is a package or a compressed file, and only wheels are opened: unpack it, and inspect the directory")
		}
	}
	switch {
	case len(head) == 0:
		return fmt.Errorf("%w: it is empty", object.ErrDamaged)
	case object.NamedAsBinary(path):
		return errors.New("is named like a compiled file, but is not one")
	}
	return nil
}

// readStart returns the first bytes of a regular file, or none if it cannot be read.
func readStart(path string, limit int64) []byte {
	file, size, err := binfile.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data := make([]byte, min(size, limit))
	n, _ := file.ReadAt(data, 0)
	return data[:n]
}

func (c *checker) collectDirectory(dir string) {
	paths, err := needs.Files(dir, c.cannotRead)
	if err != nil {
		c.cannotRead(dir, err)
		return
	}
	inParallel(paths, func(path string) {
		if !isWheel(path) {
			// Read in parallel now. The loader caches the result, which the loop below then takes in a stable order.
			_, _ = c.loader.Read(path)
		}
	})
	owners, added := map[string]*owner{}, map[*object.File]bool{}
	for _, path := range paths {
		if isWheel(path) {
			c.collectWheel(path)
			continue
		}
		file, err := c.read(path)
		if file == nil || err != nil || added[file] {
			c.cannotRead(path, err)
			continue
		}
		owner := installedOwner(path)
		if owners[owner.dir] == nil {
			owners[owner.dir] = owner
		}
		added[file] = true
		c.add(path, file, owners[owner.dir])
	}
}
