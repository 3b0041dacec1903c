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

// Remove deletes the listed files that the user has not changed, the receipt, and the directories that this empties.
// It writes nothing, so it works on a full disk. The search stops seeing the toolkit before its first file goes.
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
		_ = os.Remove(pending.path(name) + partialSuffix) // Usually there is none.
	}
	if _, err := os.Lstat(current.path(store.ReceiptFile)); err == nil && !current.HasReceipt && pending.HasReceipt {
		// The change was to replace a damaged receipt. Keep the new one: Check finds the files that are still lost.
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
	isLinked := map[string]bool{} // Whether the way to a directory passes a link that the user has made.
	for _, dir := range slices.Backward(dirs[:len(dirs)-1]) {
		info, err := os.Lstat(t.path(dir))
		isLinked[dir] = isLinked[path.Dir(dir)] || err == nil && !info.IsDir()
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

// mayRemove reports whether a listed file holds nothing of the user's. Unlike Check, it always compares the content.
func (t *Tree) mayRemove(name string, isLinked bool) bool {
	info, err := os.Lstat(t.path(name))
	if err != nil {
		return false
	}
	installed, isMarked := t.Marks[name]
	switch {
	case isLinked && !installed.looksUntouched(info):
		// The link may lead into another toolkit of the same release, whose files differ from ours only in their times.
		return false
	case isEmptyFile(info):
		return true
	case t.unverified[name]:
		return false
	case isMarked:
		return installed.matches(t.path(name), info)
	}
	condition := t.stateOf(name)
	return condition == lost || condition == intact && !t.differsFromRecord(name, info)
}

// removeIfEmpty removes an empty directory, but neither a link to one nor a mount point.
func removeIfEmpty(dir string) {
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		_ = os.Remove(dir)
	}
}

// Discard deletes a directory of unfinished files as far as it can: Windows and NFS keep a file while a program uses it.
// Unlike os.RemoveAll it stays out of mount points, for which rmdir(2) gives EBUSY, and it works under Wine.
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
