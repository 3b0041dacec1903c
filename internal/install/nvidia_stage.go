package install

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/install/unpack"
	"github.com/cudaenv/cudaenv/internal/store"
)

// Limits on one archive. NVIDIA's have up to some thousand files, and unpack to less than 15 times their size.
const (
	maxEntries         = 200_000
	maxExpansion       = 100
	expansionAllowance = 256 << 20 // An archive may unpack to maxExpansion times its size, plus this many bytes.
	maxPkgConfig       = 64 << 10
)

// stage downloads and unpacks the archives side by side, each into a directory of its own.
func (n nvidia) stage(ctx context.Context, u *update, toolkit store.Toolkit, parts []store.Part) ([]tree.Staged, error) {
	work, err := u.workDir()
	if err != nil {
		return nil, err
	}
	var total int64
	for _, part := range parts {
		total += part.Size
	}
	advance, finish := n.report().Progress(total)
	defer finish()
	group, ctx := errgroup.WithContext(ctx)
	// Decoding xz is the bottleneck, and one archive uses one core. So run no more archives than there are cores, and
	// start with the largest, which takes longest.
	cores := make(chan struct{}, min(max(runtime.GOMAXPROCS(0), 2), 4))
	bySize := slices.SortedFunc(slices.Values(parts), func(a, b store.Part) int { return cmp.Compare(b.Size, a.Size) })
	staged := make([]tree.Staged, len(parts))
	for _, part := range bySize {
		cores <- struct{}{}
		group.Go(func() error {
			dir := filepath.Join(work, part.Name)
			err := n.unpack(ctx, part, dir, minorOf(toolkit.Release).Major, advance)
			<-cores // What follows mostly waits for the disk, so let the next archive use this core.
			if err != nil {
				return err
			}
			files, err := tree.List(dir)
			if err != nil {
				return err
			}
			staged[slices.Index(parts, part)], err = tree.Stage(ctx, part, dir, files)
			return err
		})
	}
	return staged, group.Wait()
}

func (n nvidia) unpack(ctx context.Context, part store.Part, dir string, major int, advance func(int)) error {
	product, _, _ := strings.Cut(part.Path, "/")
	archive := redist.Archive{Name: part.Name, Version: part.Version, Product: product}
	archive.File = fetch.File{Path: part.Path, Size: part.Size, SHA256: part.SHA256}
	extract := unpack.TarXZ
	if archive.IsZip() {
		extract = unpack.Zip
	}
	options := unpack.Options{
		Place:      func(name string) string { return archive.Place(name, major) },
		MaxBytes:   maxExpansion*archive.Size + expansionAllowance,
		MaxEntries: maxEntries,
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

// relocatePkgConfig rewrites the pkg-config files of an unpacked archive with redist.RelocatePkgConfig.
func relocatePkgConfig(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	names, _ := fs.Glob(root.FS(), redist.PkgConfigDir+"/*.pc") // Glob fails only for a malformed pattern.
	for _, name := range names {
		info, err := root.Lstat(name)
		if err != nil || !info.Mode().IsRegular() || info.Size() > maxPkgConfig {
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
