package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/cudaenv/cudaenv/internal/store"
)

// Remove uninstalls a toolkit. It deletes the listed files that the user has not changed, the receipt, and the
// directories that become empty.
//
// It writes no data, so it works on a full disk. It first renames the receipt, so that no other process chooses a
// toolkit that is half removed.
func Remove(ctx context.Context, toolkitDir string) error {
	t, err := Open(toolkitDir)
	if err != nil {
		return err
	}
	for _, dir := range directories(t.files()) {
		if err := CheckWritable(t.path(dir)); err != nil {
			return err
		}
	}
	if err := robustio.Rename(t.path(store.ReceiptFile), t.path(pendingFile)); err != nil {
		return ExplainPermission(err)
	}
	if err := flushDir(t.Dir); err != nil {
		return err
	}
	if err := Recover(ctx, t.Dir); err != nil {
		return fmt.Errorf("%w. The toolkit no longer counts as installed, and the next install or uninstall removes the rest of its files", err)
	}
	return nil
}

// IsInterrupted reports whether a change to dir is under way, or was left unfinished.
func IsInterrupted(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, pendingFile))
	return err == nil
}

// Recover undoes an unfinished Add, or finishes an unfinished Remove. If there is neither, it does nothing.
func Recover(ctx context.Context, dir string) error {
	if !IsInterrupted(dir) {
		return nil
	}
	pending, err := open(dir, pendingFile)
	if err != nil {
		return err
	}
	current, err := Open(dir)
	if err != nil {
		return err
	}
	for _, name := range pending.files() {
		_ = os.Remove(pending.path(name) + partialSuffix) // A kill during move.place may have left this copy.
	}
	_, err = os.Lstat(current.path(store.ReceiptFile))
	receiptIsDamaged := err == nil && !current.HasReceipt
	if receiptIsDamaged && pending.HasReceipt {
		// The interrupted change was repairing a damaged receipt, so there is no old state to go back to. Keep the
		// pending receipt. Check will find any of its files that are still lost.
		return ExplainPermission(current.commit())
	}
	stays := setOf(slices.Concat(current.files(), pending.Borrowed))
	files := slices.DeleteFunc(pending.files(), func(name string) bool { return stays[name] })
	if err := pending.removeFiles(ctx, files); err != nil {
		return ExplainPermission(err)
	}
	if err := os.Remove(pending.path(pendingFile)); err != nil {
		return ExplainPermission(err)
	}
	removeIfEmpty(dir)
	return nil
}

// removeFiles removes listed files in the opposite order to that of placing them, and then their empty directories.
func (t *Tree) removeFiles(ctx context.Context, files []string) error {
	dirs := directories(files)
	isLinked := map[string]bool{} // Whether a directory, or one of its parents, is a link that the user has made.
	for _, dir := range slices.Backward(dirs[:len(dirs)-1]) {
		info, err := os.Lstat(t.path(dir))
		isLink := err == nil && !info.IsDir()
		isLinked[dir] = isLink || isLinked[path.Dir(dir)]
	}
	moves := make([]move, len(files))
	for i, name := range files {
		moves[i] = move{name: name, mark: t.Marks[name]}
	}
	sortForPlacing(moves)
	for _, m := range slices.Backward(moves) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !t.mayRemove(m.name, isLinked[path.Dir(m.name)]) {
			continue
		}
		if err := os.Remove(t.path(m.name)); err != nil && !isAbsent(err) {
			return err
		}
	}
	for _, dir := range dirs {
		if dir != "." && !isLinked[dir] {
			removeIfEmpty(t.path(dir))
		}
	}
	return nil
}

// mayRemove reports whether a listed file can be deleted without losing any of the user's work. Unlike Check, it
// compares the content even if the time is unchanged. isLinked says that the path passes through a link of the user's.
func (t *Tree) mayRemove(name string, isLinked bool) bool {
	info, err := os.Lstat(t.path(name))
	if err != nil {
		return false
	}
	installed, isMarked := t.Marks[name]
	switch {
	case isLinked && !installed.looksUntouched(info):
		// The user's link may lead into another installation of the same release. Its files have the same content as
		// ours, so only the time shows that we did not install this one.
		return false
	case isEmptyFile(info):
		return true
	case t.unverified[name]:
		return false
	case isMarked:
		return installed.matches(t.path(name), info)
	}
	condition := t.stateOf(name)
	if condition == intact {
		return !t.differsFromRecord(name, info)
	}
	return condition == lost
}

// removeIfEmpty removes an empty directory, but neither a link to one nor a mount point.
func removeIfEmpty(dir string) {
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		_ = os.Remove(dir)
	}
}

// Discard deletes a temporary directory with its content. It ignores errors, because Windows and NFS cannot delete a
// file that a program has open.
//
// It does not use os.RemoveAll, which would empty a directory that is mounted inside path, and which fails under Wine.
// A mount point is recognized by the error EBUSY from rmdir(2).
func Discard(path string) {
	err := os.Remove(path)
	if err == nil || errors.Is(err, syscall.EBUSY) || errors.Is(err, fs.ErrNotExist) {
		return
	}
	if info, err := os.Lstat(path); err != nil || !info.IsDir() {
		return
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		Discard(filepath.Join(path, entry.Name()))
	}
	_ = os.Remove(path)
}

// Remaining returns up to limit files below dir, relative to it. After Remove, these are the user's.
func Remaining(dir string, limit int) (names []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		if len(names) == limit {
			return fs.SkipAll
		}
		return nil
	})
	return names
}
