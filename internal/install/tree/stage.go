package tree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/cudaenv/cudaenv/internal/store"
)

// flushersAtOnce is how many files are flushed side by side. A journalling file system serves all the
// waiting flushes with one commit, so thousands of headers cost little more than a few.
const flushersAtOnce = 64

// Staged is the verified content of one part, in a directory outside the toolkit.
type Staged struct {
	part  store.Part
	dir   string
	files []string
	marks []mark // marks[i] describes files[i].
}

// Stage prepares some files of dir for Add: it computes their marks, and flushes them to the disk. If part is the zero
// Part, the files will be listed in Receipt.Extras.
func Stage(ctx context.Context, part store.Part, dir string, files []string) (Staged, error) {
	staged := Staged{part: part, dir: dir, files: files, marks: make([]mark, len(files))}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(flushersAtOnce)
	for i, name := range files {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			path := filepath.Join(dir, name)
			info, err := os.Lstat(path)
			if err != nil {
				return err
			}
			staged.marks[i], err = markOf(path, info)
			if err != nil || !info.Mode().IsRegular() {
				return err
			}
			return flushFile(path)
		})
	}
	return staged, group.Wait()
}

// List returns everything below dir but directories, in sorted order, relative to dir and with slashes.
func List(dir string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

func flushFile(path string) error {
	flag := os.O_RDONLY
	if runtime.GOOS == "windows" { // FlushFileBuffers needs write access, and a package may have read-only files.
		flag = os.O_WRONLY
		if err := os.Chmod(path, 0o666); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// flushDir makes a directory's entries survive a power loss, where the system offers that.
// Windows and some network file systems do not.
func flushDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	_ = file.Sync()
	return file.Close()
}

func flushDirs(dirs []string) error {
	var group errgroup.Group
	group.SetLimit(flushersAtOnce)
	for _, dir := range dirs {
		group.Go(func() error { return flushDir(dir) })
	}
	return group.Wait()
}
