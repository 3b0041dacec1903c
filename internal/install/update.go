package install

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/rogpeppe/go-internal/robustio"

	"github.com/cudaenv/cudaenv/internal/store"
)

// update is a change to the store's toolkits, made under its lock. A toolkit's path never changes,
// because build trees record it. If the process dies at any point, the search sees each toolkit's
// old or new state, and the next update cleans up.
type update struct {
	store store.Store
	lock  *flock.Flock
	id    string // Names its directory in .work, so that a leftover which is still in use is not in its way.
}

func newUpdate(s store.Store) update {
	return update{s, flock.New(filepath.Join(s.ToolkitsDir(), ".lock"), flock.SetPermissions(0o666)), rand.Text()[:6]}
}

// work returns a path for unfinished files. It is beside the toolkits, so renames stay in one file system.
func (u update) work(name string) string { return filepath.Join(u.allWork(), u.id, name) }

func (u update) allWork() string { return filepath.Join(u.store.ToolkitsDir(), ".work") }

// beginUpdate waits for the lock, and cleans up after any update that was interrupted.
func (in *Installer) beginUpdate(ctx context.Context) (update, error) {
	u := newUpdate(in.Store)
	if err := in.Store.Create(); err != nil {
		return u, err
	}
	err := os.MkdirAll(in.Store.ToolkitsDir(), 0o777)
	locked := false
	if err == nil {
		locked, err = u.lock.TryLock()
	}
	if err == nil && !locked {
		in.Report.Status("Waiting for another cuda-env to finish changing the store")
		_, err = u.lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	if ctx.Err() != nil {
		return u, errors.Join(context.Cause(ctx), u.lock.Unlock())
	} else if err != nil {
		return u, fmt.Errorf("cannot lock the store: %w: set %s to a writable directory", err, store.HomeVariable)
	}
	if err = u.cleanUp(); err == nil {
		err = os.MkdirAll(u.work(""), 0o777)
	}
	if err != nil {
		return u, errors.Join(err, u.lock.Unlock())
	}
	return u, nil
}

// end undoes whatever is unfinished, and releases the lock. If that fails, the next update tries again.
func (u update) end() {
	_ = u.cleanUp()
	_ = u.lock.Unlock()
}

// tidy cleans up after an interrupted update, unless another one is running or the store is read-only.
func (in *Installer) tidy() {
	if u := newUpdate(in.Store); exists(u.allWork()) && in.Store.CheckFormat() == nil {
		if locked, _ := u.lock.TryLock(); locked {
			u.end()
		}
	}
}

// cleanUp recovers each toolkit that has a previous state, and then removes the work directory.
func (u update) cleanUp() error {
	entries, err := os.ReadDir(u.store.ToolkitsDir())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, isPrevious := strings.CutSuffix(entry.Name(), store.PreviousSuffix)
		if toolkit, ours := u.store.ParseName(name); ours && isPrevious {
			if err := u.recoverToolkit(toolkit.Dir); err != nil {
				return fmt.Errorf("cannot clean up after an interrupted installation: %w", err)
			}
		}
	}
	removeTree(u.allWork())
	return nil
}

// recoverToolkit keeps the new state of a toolkit if that is finished, and else restores the previous one.
func (u update) recoverToolkit(dir string) error {
	previous := dir + store.PreviousSuffix
	if u.store.HasReceipt(dir) {
		return u.discard(previous)
	}
	if err := u.discard(dir); err != nil {
		return err
	}
	if err := robustio.Rename(previous, dir); err != nil {
		return err
	}
	_ = os.Remove(dir) // This succeeds only if it is empty, as after a failed first installation.
	return nil
}

// discard moves a directory into .work in one step. cleanUp deletes it.
func (u update) discard(dir string) error {
	if !exists(dir) {
		return nil
	}
	if err := os.MkdirAll(u.work(""), 0o777); err != nil {
		return err
	}
	trash, err := os.MkdirTemp(u.work(""), "old")
	if err != nil {
		return err
	}
	return robustio.Rename(dir, filepath.Join(trash, "toolkit"))
}

// replace makes the finished tree stage the new content of dir.
func (u update) replace(dir, stage string) error {
	info, err := os.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return robustio.Rename(stage, dir)
	} else if err != nil {
		return err
	}
	if err := os.Chmod(stage, info.Mode()); err != nil {
		return err
	}
	if exchange(stage, dir) {
		return nil
	}
	return u.replaceInSteps(dir, stage)
}

// replaceInSteps is for Windows and NFS, which cannot exchange two directories.
// Between the steps, the search finds the previous state.
func (u update) replaceInSteps(dir, stage string) error {
	if err := robustio.Rename(dir, dir+store.PreviousSuffix); err != nil {
		return fmt.Errorf("%w: close the programs that use this toolkit, and try again", err)
	}
	if err := robustio.Rename(stage, dir); err != nil {
		return err
	}
	return u.discard(dir + store.PreviousSuffix)
}

// detach hides dir, so that it can be changed in place, and leaves a copy for the search to find.
// Writing a receipt into dir commits the change. Until then, the end of the update undoes it.
func (u update) detach(dir string) error {
	snapshot := u.work("snapshot")
	if err := os.Mkdir(snapshot, 0o777); err != nil {
		return err
	}
	if exists(dir) {
		if _, err := linkTree(dir, snapshot, func(string) bool { return true }); err != nil {
			return err
		}
	}
	if err := robustio.Rename(snapshot, dir+store.PreviousSuffix); err != nil {
		return err
	}
	if err := os.Remove(filepath.Join(dir, store.ReceiptFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
