package disk

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"syscall"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
)

// ErrStub is the fault of a library that NVIDIA ships only to link against.
var ErrStub = errors.New("the file is a stub, which is only for linking")

var errNotExecutable = errors.New("the file is not executable")

// Exists reports whether a path leads to something.
func (d *Disk) Exists(path string) bool {
	_, err := d.Stat(path)
	return err == nil
}

// IsDir reports whether a path leads to a directory.
func (d *Disk) IsDir(path string) bool {
	info, err := d.Stat(path)
	return err == nil && info.IsDir()
}

// IsShared reports whether every user may add files to dir, and if so, whether dir also has the sticky bit. A directory
// with both, such as /tmp, is shared on purpose. One that is writable without the sticky bit is more often so by accident,
// as on WSL's Windows drives or after "chmod -R 777" in a container image.
func (d *Disk) IsShared(dir string) (writable, sticky bool) {
	if d.Windows { // On Windows, package os reports the mode 0777 for every directory.
		return false, false
	}
	info, err := d.Stat(dir)
	writable = err == nil && info.Mode()&0o002 != 0
	return writable, writable && info.Mode()&fs.ModeSticky != 0
}

// CheckFile fails unless path is a regular file that is not empty.
func (d *Disk) CheckFile(path string) error {
	info, err := d.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return binfile.ErrNotRegular
	case info.Size() == 0:
		return binfile.ErrEmpty
	}
	return nil
}

// CheckProgram is CheckFile for a file that must be executable too.
func (d *Disk) CheckProgram(path string) error {
	if err := d.CheckFile(path); err != nil {
		return err
	}
	if info, _ := d.Stat(path); !d.Windows && info.Mode()&0o111 == 0 {
		return errNotExecutable
	}
	return nil
}

// CheckLoadable fails for a file that the loader cannot use, and for a stub.
func (d *Disk) CheckLoadable(path string) error {
	info, err := d.Binary(path)
	switch {
	case err != nil:
		return err
	case info.Stub:
		return ErrStub
	}
	return info.Check(d.Machine.OS(), d.Machine.Arch())
}

// CheckLibrary is CheckLoadable, but accepts a file in a format that we do not know.
func (d *Disk) CheckLibrary(path string) error {
	if err := d.CheckLoadable(path); !errors.Is(err, binfile.ErrNotBinary) {
		return err
	}
	return nil
}

// IsAbsent reports whether an error means that there is no such file.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// Absent is the Reason for a file that is not there.
const Absent = "does not exist"

// Reason describes an error in the same words on every system, such as "permission denied". A search of a machine's
// snapshot then prints the same messages as a search of the machine itself.
func Reason(err error) string {
	var pathError *fs.PathError
	switch {
	case err == nil:
		return ""
	case IsAbsent(err):
		return Absent
	case errors.Is(err, fs.ErrPermission):
		return "permission denied"
	case errors.Is(err, syscall.ELOOP):
		return "too many links"
	case errors.As(err, &pathError):
		return pathError.Err.Error()
	}
	return err.Error()
}

// definedNumber reads "#define MACRO 12090", and returns -1 for any other line.
func definedNumber(line, macro string) int {
	if line[0] != '#' || !strings.Contains(line, macro) {
		return -1
	}
	fields := strings.Fields(line[1:])
	if len(fields) < 3 || fields[0] != "define" || fields[1] != macro {
		return -1
	}
	number, err := strconv.Atoi(fields[2])
	if err != nil || number < 0 {
		return -1
	}
	return number
}
