package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/install/unpack"
	"github.com/cudaenv/cudaenv/internal/store"
)

// Limits on one archive. NVIDIA's have up to some thousand files, and unpack to less than 15 times their size.
const (
	maxEntries   = 200_000
	maxExpansion = 100
	freeBytes    = 256 << 20 // Allowed on top of that.
	maxPkgConfig = 64 << 10
)

// addArchives builds the toolkit's next state beside it, from its present files and the archives, and swaps that in.
func (n nvidia) addArchives(ctx context.Context, u update, toolkit store.Toolkit, archives []redist.Archive) error {
	if err := n.unpackAll(ctx, u, archives, minorOf(toolkit.Release).Major); err != nil {
		return err
	}
	stage := u.work("stage")
	next, err := carryOver(toolkit.Dir, stage, archives)
	if err != nil {
		return err
	}
	ours := next.files()
	for _, archive := range archives {
		// If two archives have a file, the first keeps it.
		files, err := linkTree(u.work(unpackedName(archive)), stage, func(name string) bool { return !ours[name] })
		if link, ok := errors.AsType[*os.LinkError](err); ok && errors.Is(err, fs.ErrExist) {
			name, _ := filepath.Rel(stage, link.New)
			return fmt.Errorf("%s is in the way of a file of %s: move it away, and try again", filepath.Join(toolkit.Dir, name), archive.Name)
		} else if err != nil {
			return fmt.Errorf("%s: %w", archive.Name, err)
		}
		for _, name := range files {
			ours[name] = true
		}
		next.Parts = append(next.Parts, part{Name: archive.Name, Version: archive.Version, SHA256: archive.SHA256, Files: files})
	}
	if next.Links, err = addLinks(stage, redist.Links(n.Platform)); err != nil {
		return err
	}
	if err := next.write(stage); err != nil {
		return err
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return u.replace(toolkit.Dir, stage)
}

func addLinks(stage string, links []redist.Link) (names []string, err error) {
	made := map[string]bool{".": true}
	for _, link := range links {
		if err := makeRealDir(stage, path.Dir(link.Name), made); err != nil {
			return nil, err
		}
		if err := os.Symlink(link.Target, filepath.Join(stage, link.Name)); err != nil {
			return nil, err
		}
		names = append(names, link.Name)
	}
	return names, nil
}

// carryOver links a toolkit's files into stage, the user's own included, except for those of the
// archives that are installed again. It returns the receipt of the rest.
func carryOver(dir, stage string, archives []redist.Archive) (kept receipt, err error) {
	if !exists(dir) {
		return kept, os.Mkdir(stage, 0o777)
	}
	old, err := readReceipt(dir)
	if err != nil {
		return kept, err
	}
	replaced := receipt{Links: old.Links}
	for _, p := range old.Parts {
		if slices.ContainsFunc(archives, func(a redist.Archive) bool { return a.Name == p.Name }) {
			replaced.Parts = append(replaced.Parts, p)
		} else {
			kept.Parts = append(kept.Parts, p)
		}
	}
	dropped := replaced.files()
	_, err = linkTree(dir, stage, func(name string) bool { return !dropped[name] })
	return kept, err
}

func unpackedName(archive redist.Archive) string { return "archive-" + archive.Name }

// unpackAll downloads and unpacks the archives side by side, each into a directory of its own.
func (n nvidia) unpackAll(ctx context.Context, u update, archives []redist.Archive, major int) error {
	var total int64
	for _, archive := range archives {
		total += archive.Size
	}
	advance, finish := n.Report.Progress(total)
	defer finish()
	group, ctx := errgroup.WithContext(ctx)
	// xz is the bottleneck, and one archive uses one core. So start the largest first, and do not make it share.
	group.SetLimit(min(max(runtime.GOMAXPROCS(0), 2), 4))
	for _, archive := range slices.SortedFunc(slices.Values(archives), func(a, b redist.Archive) int { return cmp.Compare(b.Size, a.Size) }) {
		group.Go(func() error { return n.unpack(ctx, archive, u.work(unpackedName(archive)), major, advance) })
	}
	return group.Wait()
}

func (n nvidia) unpack(ctx context.Context, archive redist.Archive, dir string, major int, advance func(int)) error {
	extract := unpack.TarXZ
	if archive.IsZip() {
		extract = unpack.Zip
	}
	options := unpack.Options{
		Place:    func(name string) string { return archive.Place(name, major) },
		MaxBytes: freeBytes + maxExpansion*archive.Size, MaxEntries: maxEntries,
	}
	consume := func(data io.Reader) error {
		if err := extract(data, dir, options); err != nil {
			return fmt.Errorf("cannot unpack %s: %w", path.Base(archive.Path), err)
		}
		return nil
	}
	if err := n.site.Stream(ctx, archive.File, advance, consume, unpack.ErrBadArchive); err != nil {
		return err
	}
	return relocatePkgConfig(dir)
}

func relocatePkgConfig(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	names, _ := fs.Glob(root.FS(), redist.PkgConfigDir+"/*.pc") // The pattern is valid.
	for _, name := range names {
		if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxPkgConfig {
			continue
		}
		text, err := root.ReadFile(name)
		if err == nil {
			err = root.WriteFile(name, []byte(redist.RelocatePkgConfig(string(text))), 0o666)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
