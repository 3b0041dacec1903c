package bundle

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/cudaenv/cudaenv/internal/base/bundlefile"
)

// An update has two halves. The first copies every new file into a staging directory. It needs all the space, and
// can fail or be interrupted without harm. The second only renames and removes files. During it the marker is
// replaced by bundlefile.Unfinished, so the search ignores the bundle, and after a kill the next run knows which
// files are its own.

// change is what an update does about one item.
type change struct {
	// sum is the checksum to record in the marker. It is empty if the user had put the same file there, which we then
	// do not record as ours.
	sum       string
	staged    string // The copy to rename into place. Empty if the file that is there stays.
	wasEdited bool   // The user has edited the file that we copied, so it is kept.
}

// update makes the directory hold the plan's files, and returns how many old ones it has removed.
func (t *target) update(ctx context.Context, p *plan) (removed int, err error) {
	if len(p.items) == 0 && len(t.earlier) == 0 {
		return 0, nil
	}
	record := p.record()
	changes, err := t.stage(ctx, p.items)
	if err != nil {
		return 0, unchanged(err)
	}
	for i, c := range changes {
		if c.sum != "" {
			record.Files = append(record.Files, bundlefile.File{Path: p.items[i].path, SHA256: c.sum})
		}
		if c.wasEdited {
			p.warn("kept %s, which was changed after it was bundled: to restore it, delete it and run this again", t.path(p.items[i].path))
		}
	}
	slices.SortFunc(record.Files, func(a, b bundlefile.File) int { return strings.Compare(a.Path, b.Path) })
	obsolete, err := t.findObsolete(ctx, p)
	if err != nil {
		return 0, unchanged(err)
	}
	if err := t.stageMarkers(ctx, record); err != nil {
		return 0, unchanged(err)
	}
	if err := t.commit(p.items, changes, obsolete); err != nil {
		return 0, fmt.Errorf("the bundle is unfinished, and is not used until this command succeeds: %w", err)
	}
	return len(obsolete), nil
}

func unchanged(err error) error { return fmt.Errorf("%w; no file was changed", err) }

// stage decides about each item, and copies those that are new or outdated into the staging directory.
func (t *target) stage(ctx context.Context, items []item) ([]change, error) {
	t.clearStaging()
	if err := t.makeDir(stagingPath); err != nil {
		return nil, err
	}
	for _, it := range items {
		if !bundlefile.IsValidPath(it.path) {
			return nil, fmt.Errorf("cannot bundle %q: its name is not valid on every system", it.source)
		}
		if err := t.makeDir(path.Dir(it.path)); err != nil {
			return nil, err
		}
	}
	changes := make([]change, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16) // Most of the time for a header is the wait for its flush.
	for i, it := range items {
		group.Go(func() (err error) {
			changes[i], err = t.stageItem(ctx, it, t.path(stagingPath+"/"+strconv.Itoa(i)))
			return err
		})
	}
	return changes, group.Wait()
}

func (t *target) stageItem(ctx context.Context, it item, staged string) (change, error) {
	destination, recorded := t.path(it.path), t.sums[fold(it.path)]
	info, err := os.Lstat(destination)
	isLost := errors.Is(err, fs.ErrNotExist) || err == nil && recorded != nil && info.Mode().IsRegular() && info.Size() == 0
	if !isLost {
		present, err := checksumIfRegular(ctx, destination)
		if err != nil {
			return change{}, err
		}
		wanted, err := checksum(ctx, it.source)
		switch {
		case err != nil:
			return change{}, err
		case present == wanted && recorded == nil:
			return change{}, nil // The user had copied it already, so it stays theirs.
		case present == wanted:
			return change{sum: wanted}, nil
		case slices.Contains(recorded, present):
			// It is our copy of an older file. Replace it.
		case slices.Contains(recorded, wanted):
			return change{sum: wanted, wasEdited: true}, nil
		default:
			return change{}, fmt.Errorf("the bundle needs %s in place of %s, which is yours or was changed by you: move that away", it.source, destination)
		}
	}
	sum, err := copyFile(ctx, it.source, staged)
	if err != nil {
		return change{}, fmt.Errorf("cannot copy %s into %s: %w", it.source, t.dir, withoutStagingPath(err, staged))
	}
	return change{sum: sum, staged: staged}, nil
}

// withoutStagingPath turns "write dist/cuda/.cuda-env-staging/3: no space left on device" into its last part.
func withoutStagingPath(err error, staged string) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok && pathError.Path == staged {
		return pathError.Err
	}
	return err
}

// findObsolete returns the files that earlier runs copied, that the plan no longer has, and that the user has not
// changed.
func (t *target) findObsolete(ctx context.Context, p *plan) (obsolete []string, err error) {
	seen := map[string]bool{}
	for _, file := range t.earlier {
		key := fold(file.Path)
		if p.planned[key] || seen[key] || t.checkDir(path.Dir(file.Path)) != nil {
			continue
		}
		seen[key] = true
		present, err := checksumIfRegular(ctx, t.path(file.Path))
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case slices.Contains(t.sums[key], present):
			obsolete = append(obsolete, file.Path)
		default:
			p.warn("kept %s, which the bundle no longer needs, because it was changed after it was bundled", t.path(file.Path))
		}
	}
	return obsolete, nil
}

// stageMarkers writes the two files that commit puts in place: Unfinished, with the old files too, and the new marker.
func (t *target) stageMarkers(ctx context.Context, record bundlefile.Record) error {
	both := record
	both.Files = slices.Concat(t.earlier, record.Files)
	for name, content := range map[string][]byte{bundlefile.Marker: record.Text(), bundlefile.Unfinished: both.Text()} {
		if _, err := writeFile(ctx, t.path(stagingPath+"/"+name), bytes.NewReader(content), 0o666); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (t *target) commit(items []item, changes []change, obsolete []string) error {
	if err := os.Rename(t.path(stagingPath+"/"+bundlefile.Unfinished), t.path(unfinishedPath)); err != nil {
		return err
	}
	if err := os.Remove(t.path(markerPath)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for i, c := range changes {
		if c.staged == "" {
			continue
		}
		if err := os.Rename(c.staged, t.path(items[i].path)); err != nil {
			return err
		}
	}
	for _, file := range obsolete {
		if err := os.Remove(t.path(file)); err != nil {
			return err
		}
		t.removeEmptyParents(file)
	}
	if len(items) > 0 {
		if err := os.Rename(t.path(stagingPath+"/"+bundlefile.Marker), t.path(markerPath)); err != nil {
			return err
		}
	}
	return os.Remove(t.path(unfinishedPath))
}

// removeEmptyParents stays inside the bundle's directory. A DLL's directory is the user's.
func (t *target) removeEmptyParents(file string) {
	for dir := path.Dir(file); strings.HasPrefix(dir, bundlefile.Dir+"/"); dir = path.Dir(dir) {
		if os.Remove(t.path(dir)) != nil {
			return
		}
	}
}

// checksumIfRegular returns "" for a link, a directory or anything else that we never put into a bundle.
func checksumIfRegular(ctx context.Context, file string) (string, error) {
	info, err := os.Lstat(file)
	if err != nil || !info.Mode().IsRegular() {
		return "", err
	}
	return checksum(ctx, file)
}

func checksum(ctx context.Context, file string) (string, error) {
	in, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer in.Close()
	return copyAndSum(ctx, io.Discard, in)
}

// copyFile returns the checksum of what it copied. The copy is executable if the original is.
func copyFile(ctx context.Context, source, destination string) (string, error) {
	in, err := os.Open(source)
	if err != nil {
		return "", err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return "", err
	}
	return writeFile(ctx, destination, in, 0o666|info.Mode().Perm()&0o111)
}

// writeFile flushes the file, so that a power loss cannot leave a marker beside files that are empty.
func writeFile(ctx context.Context, file string, content io.Reader, mode fs.FileMode) (string, error) {
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return "", err
	}
	sum, err := copyAndSum(ctx, out, content)
	if err == nil {
		err = out.Sync()
	}
	return sum, errors.Join(err, out.Close())
}

// copyAndSum copies in steps, so that an interrupt need not wait for a library of several hundred megabytes.
func copyAndSum(ctx context.Context, out io.Writer, in io.Reader) (string, error) {
	const step = 16 << 20
	hash := sha256.New()
	for ctx.Err() == nil {
		_, err := io.CopyN(io.MultiWriter(out, hash), in, step)
		if errors.Is(err, io.EOF) {
			return hex.EncodeToString(hash.Sum(nil)), nil
		} else if err != nil {
			return "", err
		}
	}
	return "", ctx.Err()
}
