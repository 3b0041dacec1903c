package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/cudaenv/cudaenv/internal/store"
)

// addition is the plan for one call of Add: the next receipt, and the files to put in place.
type addition struct {
	tree      *Tree
	reinstall bool
	listed    map[string]bool // The files of the present receipt.
	compared  map[string]bool // The files for which a staged copy has shown what the content should be.

	next  Receipt
	moves []move
}

// move puts one staged file in its place.
type move struct {
	name     string // The destination, relative to the toolkit.
	from     string // The path of the staged file.
	mark     mark
	replaces bool // Whether the destination exists, and may be overwritten.
}

// Add puts staged parts into the tree, and restores the lost files of those that it has already. A file that the user
// has changed is kept, unless reinstall is set. If Add fails or is cancelled, it takes the new files out again.
func (t *Tree) Add(ctx context.Context, staged []Staged, reinstall bool) error {
	a, err := t.planAddition(staged, reinstall)
	if err != nil {
		return err
	}
	if err := a.checkDirectories(); err != nil {
		return err
	}
	err = a.apply(ctx)
	if err != nil {
		err = errors.Join(ExplainPermission(err), Recover(context.WithoutCancel(ctx), t.Dir))
	}
	return err
}

// Adopt adds staged parts to the receipt, but puts none of their files in place. It prepares for Remove when the
// receipt is damaged or has unverified files: the staged files show which of the present ones are ours.
func (t *Tree) Adopt(ctx context.Context, staged []Staged) error {
	a, err := t.planAddition(staged, false)
	if err != nil {
		return err
	}
	a.moves = nil
	return ExplainPermission(a.apply(ctx))
}

func (t *Tree) planAddition(staged []Staged, reinstall bool) (*addition, error) {
	a := &addition{tree: t, reinstall: reinstall, listed: setOf(t.files()), compared: map[string]bool{}}
	a.next = Receipt{Parts: slices.Clone(t.Parts), Borrowed: slices.Clone(t.Borrowed), Marks: t.allMarks()}
	owners := map[string]string{}
	for _, part := range t.Parts {
		for _, name := range part.Files {
			owners[name] = part.Name
		}
	}
	extras := slices.Clone(t.Extras)
	for _, s := range staged {
		var files []string
		for i, name := range s.files {
			if owner, isOwned := owners[name]; isOwned && owner != s.part.Name {
				continue // If two parts have a file of the same name, install only that of the first.
			}
			owners[name] = s.part.Name
			lists, err := a.planFile(s, i)
			if err != nil {
				return nil, err
			}
			if lists {
				files = append(files, name)
			}
		}
		if s.part.Name == "" {
			extras = append(extras, files...)
		} else {
			a.next.setPart(Part{s.part, files})
		}
	}
	slices.Sort(extras)
	a.next.Extras = slices.DeleteFunc(slices.Compact(extras), func(name string) bool { return owners[name] != "" })
	a.next.Unverified = slices.DeleteFunc(slices.Clone(t.Unverified), func(name string) bool { return a.compared[name] })
	sortForPlacing(a.moves)
	return a, nil
}

// allMarks returns a mark for every listed file. If the receipt has none for a file, the mark describes the file's
// present content, or is the zero mark if the user has changed the file.
func (t *Tree) allMarks() map[string]mark {
	marks := map[string]mark{}
	maps.Copy(marks, t.Marks)
	for _, name := range t.files() {
		if _, isMarked := marks[name]; isMarked {
			continue
		}
		marks[name] = mark{}
		info, err := os.Lstat(t.path(name))
		isOriginal := err == nil && t.stateOf(name) == intact && !t.differsFromRecord(name, info)
		if !isOriginal {
			continue
		}
		if present, err := markOf(t.path(name), info); err == nil {
			marks[name] = present
		}
	}
	return marks
}

// setPart adds a part, or replaces the one of that name.
func (r *Receipt) setPart(part Part) {
	at := slices.IndexFunc(r.Parts, func(p Part) bool { return p.Name == part.Name })
	if at < 0 {
		r.Parts = append(r.Parts, part)
	} else {
		r.Parts[at] = part
	}
}

// planFile decides what happens to the i-th file of a staged part, and reports whether the next receipt lists it.
func (a *addition) planFile(s Staged, i int) (lists bool, err error) {
	name, staged := s.files[i], s.marks[i]
	destination := a.tree.path(name)
	a.compared[name] = true
	place := func(replaces bool) (bool, error) {
		a.moves = append(a.moves, move{name, filepath.Join(s.dir, name), staged, replaces})
		a.next.Marks[name] = staged
		a.next.Borrowed = slices.DeleteFunc(a.next.Borrowed, func(borrowed string) bool { return borrowed == name })
		return true, nil
	}
	info, err := os.Lstat(destination)
	if isAbsent(err) {
		return place(false)
	}
	if err != nil {
		return false, ExplainPermission(err)
	}
	// If the receipt is lost, assume that we installed every file whose name is in a staged part.
	isOurs := a.listed[name] || !a.tree.HasReceipt
	isExtra := s.part.Name == ""
	// --reinstall does not reset the extra conda-meta/history, to which conda appends the user's commands.
	isResettable := !isExtra || staged.kind == markLink
	isBorrowed := slices.Contains(a.tree.Borrowed, name)
	mayReinstall := a.reinstall && isResettable && !isBorrowed && !info.IsDir()
	switch {
	case staged.matches(destination, info):
		if isOurs && mayReinstall && lostExecuteBit(info, filepath.Join(s.dir, name)) {
			return place(true)
		}
		if !isOurs {
			a.next.Borrowed = append(a.next.Borrowed, name)
		}
		if staged.kind == markFile {
			staged.modified = info.ModTime().UnixNano()
		}
		a.next.Marks[name] = staged
	case !isOurs && isExtra:
		return false, nil
	case !isOurs:
		return false, inTheWay(destination, "a file of "+s.part.Name)
	case isEmptyFile(info) || mayReinstall || isTruncatedBinary(destination, info):
		return place(true)
	case !a.isKnownOriginal(name, s.part):
		a.next.Marks[name] = staged // The file stays, and Check reports it as changed.
	}
	return true, nil
}

// isKnownOriginal reports whether a file is as we installed it, although its staged copy has other content.
// That is normal for conda's records, which differ from run to run.
func (a *addition) isKnownOriginal(name string, part store.Part) bool {
	_, isMarked := a.tree.Marks[name]
	isJudgedByTime := !isMarked && part.Path != "" // The archive's content is better evidence than a file's time.
	return a.listed[name] && !isJudgedByTime && !a.tree.unverified[name] && a.tree.stateOf(name) == intact
}

func lostExecuteBit(installed fs.FileInfo, stagedPath string) bool {
	staged, err := os.Lstat(stagedPath)
	return err == nil && staged.Mode()&0o100 > installed.Mode()&0o100
}

func inTheWay(path, what string) error {
	return fmt.Errorf("%s is in the way of %s: move it away, and try again", path, what)
}

// directories returns all the directories that contain some files, children before parents. For "a/b/c" it returns
// "a/b", "a" and ".".
func directories(files []string) []string {
	found := map[string]bool{}
	for _, name := range files {
		for dir := path.Dir(name); dir != "." && !found[dir]; dir = path.Dir(dir) {
			found[dir] = true
		}
	}
	dirs := slices.Sorted(maps.Keys(found))
	slices.Reverse(dirs)
	return append(dirs, ".")
}

func (a *addition) directories() []string {
	names := make([]string, len(a.moves))
	for i, m := range a.moves {
		names[i] = m.name
	}
	return directories(names)
}

// checkDirectories fails unless every directory that gets a file can be written, or can be made.
func (a *addition) checkDirectories() error {
	ours := setOf(a.next.files())
	getsEntry := map[string]bool{".": true}
	for _, m := range a.moves {
		getsEntry[path.Dir(m.name)] = true
	}
	for _, dir := range a.directories() {
		// Refuse to write through a link that came from an archive, because it could lead out of the toolkit. A link
		// that the user has made is allowed: lib may have been moved to a larger disk.
		if ours[dir] {
			return fmt.Errorf("%q must be a directory of the toolkit, but an archive has it as a link or a file", dir)
		}
		full := a.tree.path(dir)
		if _, err := os.Lstat(full); isAbsent(err) {
			getsEntry[path.Dir(dir)] = true
			continue
		}
		if info, err := os.Stat(full); err != nil || !info.IsDir() {
			return inTheWay(full, "a directory of the toolkit")
		}
		if getsEntry[dir] {
			if err := CheckWritable(full); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *addition) apply(ctx context.Context) error {
	t := a.tree
	if err := os.MkdirAll(t.Dir, 0o777); err != nil {
		return err
	}
	top, err := os.Stat(t.Dir)
	if err != nil {
		return err
	}
	if err := t.writePending(a.next, top); err != nil {
		return err
	}
	dirs := a.directories()
	for i, dir := range slices.Backward(dirs) {
		dirs[i] = t.path(dir)
		err := os.Mkdir(dirs[i], 0o777)
		if err == nil {
			store.Inherit(dirs[i], top)
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	for _, m := range a.moves {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := m.place(t.path(m.name), top); err != nil {
			return err
		}
	}
	if err := flushDirs(append(dirs, filepath.Dir(t.Dir))); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return t.commit()
}

// commit makes the pending receipt the toolkit's own.
func (t *Tree) commit() error {
	if err := robustio.Rename(t.path(pendingFile), t.path(store.ReceiptFile)); err != nil {
		return err
	}
	return flushDir(t.Dir)
}
