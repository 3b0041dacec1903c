package install

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// walkFiles calls visit for everything below dir but directories, with a relative name that uses slashes.
func walkFiles(dir string, visit func(name string, entry fs.DirEntry) error) error {
	return filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name, err := filepath.Rel(dir, file)
		if err != nil {
			return err
		}
		return visit(filepath.ToSlash(name), entry)
	})
}

// removeTree deletes what it can: Windows and NFS keep a library while a program uses it.
// os.RemoveAll would do, except that it fails under Wine.
func removeTree(path string) {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			removeTree(filepath.Join(path, entry.Name()))
		}
	}
	_ = os.Remove(path)
}

// linkTree copies the files that keep accepts from one tree to another, and returns their names.
// Hard links make this quick, and keep the files' times, so builds that use them stay up to date.
// It replaces nothing, and never writes through a link.
func linkTree(from, to string, keep func(name string) bool) (names []string, err error) {
	if err := os.MkdirAll(to, 0o777); err != nil {
		return nil, err
	}
	made := map[string]bool{".": true}
	err = walkFiles(from, func(name string, entry fs.DirEntry) error {
		if !keep(name) {
			return nil
		}
		if err := makeRealDir(to, path.Dir(name), made); err != nil {
			return err
		}
		names = append(names, name)
		return duplicate(filepath.Join(from, name), filepath.Join(to, name), entry)
	})
	return names, err
}

// makeRealDir is os.MkdirAll, except that it does not accept a link in place of a directory.
func makeRealDir(top, dir string, made map[string]bool) error {
	if made[dir] {
		return nil
	}
	if err := makeRealDir(top, path.Dir(dir), made); err != nil {
		return err
	}
	err := os.Mkdir(filepath.Join(top, dir), 0o777)
	if errors.Is(err, fs.ErrExist) {
		if info, statErr := os.Lstat(filepath.Join(top, dir)); statErr != nil || !info.IsDir() {
			return fmt.Errorf("%q must be a directory of the toolkit, but it is a link or a file", dir)
		}
		err = nil
	}
	made[dir] = err == nil
	return err
}

func duplicate(from, to string, entry fs.DirEntry) error {
	if entry.Type() == fs.ModeSymlink {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	// Some file systems have no hard links.
	if err := os.Link(from, to); err == nil || errors.Is(err, fs.ErrExist) || !entry.Type().IsRegular() {
		return err
	}
	return copyFile(from, to)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
