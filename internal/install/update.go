package install

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/store"
)

// workPrefix starts the name of each temporary directory in which parts are unpacked. These directories are beside the
// toolkits, so that files can be linked into place. Their names are random, so a directory that another user has left
// behind, and that we cannot delete, does not block us.
const workPrefix = ".work"

// update is one installation or removal in progress. It holds the file lock toolkits/.lock, so only one runs at a time.
type update struct {
	store store.Store
	lock  *flock.Flock
}

// tryLock returns false if another process or goroutine has the lock.
func (u *update) tryLock() (bool, error) {
	file := filepath.Join(u.store.ToolkitsDir(), ".lock")
	if created, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
		_ = created.Close()
		if dir, err := os.Stat(u.store.ToolkitsDir()); err == nil {
			store.Inherit(file, dir)
		}
	}
	// NFS gives an exclusive lock only on a file that is open for writing: see flock(2).
	u.lock = flock.New(file, flock.SetFlag(os.O_RDWR|os.O_CREATE))
	locked, err := u.lock.TryLock()
	// The file belongs to another user. Open it read-only, which is enough for a lock on a local file system.
	if errors.Is(err, fs.ErrPermission) {
		u.lock = flock.New(file)
		return u.lock.TryLock()
	}
	return locked, err
}

// beginUpdate waits for the lock, and cleans up after any update that was interrupted.
func (in *Installer) beginUpdate(ctx context.Context) (*update, error) {
	if err := in.Store.Create(in.Store.ToolkitsDir()); err != nil {
		return nil, tree.ExplainPermission(err)
	}
	u := &update{store: in.Store}
	locked, err := u.tryLock()
	if err == nil && !locked {
		in.report().Status("Waiting for another program to finish changing the store")
		_, err = u.lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	if ctx.Err() != nil {
		return nil, errors.Join(context.Cause(ctx), u.lock.Unlock())
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("cannot lock the store: %w", tree.ExplainPermission(err))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot lock the store: %w: set %s to a writable directory", err, in.Store.Setting)
	}
	u.cleanUp(ctx)
	return u, nil
}

// end removes the unfinished files, and releases the lock.
func (u *update) end() {
	for _, name := range leftovers(u.store) {
		if strings.HasPrefix(name, workPrefix) {
			tree.Discard(filepath.Join(u.store.ToolkitsDir(), name))
		}
	}
	_ = u.lock.Unlock()
}

// tidy cleans up after an interrupted update, unless another one is running or the store is read-only.
func (in *Installer) tidy(ctx context.Context) {
	if len(leftovers(in.Store)) == 0 || in.Store.CheckFormat() != nil {
		return
	}
	u := &update{store: in.Store}
	if locked, _ := u.tryLock(); locked {
		u.cleanUp(ctx)
		_ = u.lock.Unlock()
	}
}

// leftovers returns the entries of the toolkits' directory that belong to an unfinished update.
func leftovers(home store.Store) (names []string) {
	entries, _ := os.ReadDir(home.ToolkitsDir())
	for _, entry := range entries {
		name, isPrevious := strings.CutSuffix(entry.Name(), store.PreviousSuffix)
		toolkit, isToolkit := home.ParseName(name)
		isUnfinishedToolkit := isToolkit && (isPrevious || tree.IsInterrupted(toolkit.Dir))
		if isUnfinishedToolkit || strings.HasPrefix(name, workPrefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// cleanUp ignores failures: a toolkit that another user has left unfinished must not keep us from changing ours.
func (u *update) cleanUp(ctx context.Context) {
	names := leftovers(u.store)
	slices.Reverse(names) // NAME.previous must be merged before NAME is recovered.
	for _, name := range names {
		path := filepath.Join(u.store.ToolkitsDir(), name)
		dir, isPrevious := strings.CutSuffix(path, store.PreviousSuffix)
		switch {
		case strings.HasPrefix(name, workPrefix):
			tree.Discard(path)
		case isPrevious:
			_ = tree.MergePrevious(dir)
		default:
			_ = tree.Recover(ctx, dir)
		}
	}
}

// prepare checks, before any download, that we can change a toolkit. cleanUp ignores its own failures, so prepare also
// returns an error if an interrupted change to this toolkit cannot be undone.
func (u *update) prepare(ctx context.Context, toolkit store.Toolkit) error {
	dir := strings.TrimSuffix(toolkit.Dir, store.PreviousSuffix)
	if err := tree.CheckWritable(dir); err != nil {
		return err
	}
	if dir != toolkit.Dir {
		return fmt.Errorf("an interrupted installation has left %s, and it cannot be moved back to %s", toolkit.Dir, dir)
	}
	if err := tree.Recover(ctx, dir); err != nil {
		return fmt.Errorf("cannot clean up after an interrupted change: %w", err)
	}
	return nil
}

// workDir makes a new directory for unfinished files.
func (u *update) workDir() (string, error) {
	dir := filepath.Join(u.store.ToolkitsDir(), workPrefix+"-"+rand.Text()[:8])
	return dir, tree.ExplainPermission(os.Mkdir(dir, 0o777))
}
