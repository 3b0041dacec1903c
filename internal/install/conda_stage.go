package install

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/store"
)

// stage lets conda install the packages into an environment of their own. conda never touches the toolkit itself,
// because it overwrites whatever is in its way.
func (c conda) stage(ctx context.Context, u *update, toolkit store.Toolkit, parts []store.Part) ([]tree.Staged, error) {
	prefix := stagingPrefix(toolkit.Dir)
	if err := tree.CheckWritable(u.store.ToolkitsDir()); err != nil {
		return nil, err
	}
	args := []string{"--no-deps"}
	for _, part := range parts {
		args = append(args, exactSpec(part))
	}
	// By default conda links files from its cache. A user's edit would then change the cache, and --reinstall would bring it back.
	environ := []string{
		"CONDA_ALWAYS_COPY=true", "MAMBA_ALWAYS_COPY=true", "CONDA_ALWAYS_SOFTLINK=false", "MAMBA_ALWAYS_SOFTLINK=false",
		"CONDA_REGISTER_ENVS=false",
	}
	if _, err := c.create(ctx, prefix, toolkit.Release, environ, args); err != nil {
		return nil, err
	}
	files, err := tree.List(prefix)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(file string) bool { // Such as the history, and the time of creation.
		_, isRecord := parseRecordFile(file)
		return strings.HasPrefix(file, store.CondaMeta+"/") && !isRecord
	})
	for _, file := range files {
		if err := relocate(filepath.Join(prefix, file), filepath.Base(prefix), filepath.Base(toolkit.Dir)); err != nil {
			return nil, err
		}
	}
	installed, rest := groupByPackage(prefix, files)
	if err := c.verify(parts, installed); err != nil {
		return nil, err
	}
	if err := reuseRecords(toolkit.Dir, prefix, installed); err != nil {
		return nil, err
	}
	var staged []tree.Staged
	for _, part := range append(installed, tree.Part{Files: rest}) {
		s, err := tree.Stage(ctx, part.Part, prefix, part.Files)
		if err != nil {
			return nil, err
		}
		staged = append(staged, s)
	}
	return staged, nil
}

// verify checks that conda has installed the wanted files. conda itself has compared them with the checksums in its records.
func (c conda) verify(wanted []store.Part, installed []tree.Part) error {
	for _, part := range wanted {
		at := slices.IndexFunc(installed, func(p tree.Part) bool { return p.Record() == part.Record() })
		if at < 0 {
			return fmt.Errorf("%s did not install %s", c.name(), exactSpec(part))
		}
		if got := installed[at].SHA256; part.SHA256 != "" && !strings.EqualFold(got, part.SHA256) {
			return fmt.Errorf("the package %s %w: its SHA-256 checksum is %.64q instead of %s", exactSpec(part), fetch.ErrMismatch, got, part.SHA256)
		}
	}
	return nil
}

// reuseRecords matters when a toolkit's receipt is lost. Two runs of conda never write quite the same record, so the
// toolkit's sound records would look like edits of the user's. This copies them over the staged ones.
func reuseRecords(toolkitDir, prefix string, parts []tree.Part) error {
	if t, err := tree.Open(toolkitDir); err != nil || t.HasReceipt {
		return err
	}
	for _, part := range parts {
		if old, err := readRecord(toolkitDir, part.Part); err != nil || old.SHA256 != part.SHA256 {
			continue
		}
		data, err := os.ReadFile(filepath.Join(toolkitDir, part.Record()))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(prefix, part.Record()), data, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// unregisteredMarker keeps a prefix out of the user's list of environments, ~/.conda/environments.txt. micromamba has no
// setting for that (https://github.com/mamba-org/mamba/issues/2783). But it does not register a path that contains
// this text, which conda-build uses for temporary environments.
const unregisteredMarker = "skeleton_"

// stagingPrefix returns a new path beside a toolkit's directory, in which conda can create an environment.
//
// Its name has the same length as the toolkit's name. conda writes the prefix into text files and programs, and with
// equal lengths relocate can replace one name by the other without moving any other byte.
func stagingPrefix(toolkitDir string) string {
	length := len(filepath.Base(toolkitDir))
	randomText := strings.Repeat(strings.ToLower(rand.Text()), length)
	name := workPrefix + "-" + unregisteredMarker + randomText
	return filepath.Join(filepath.Dir(toolkitDir), name[:length])
}

// relocate replaces a name by another of the same length, in a file's content or a link's target.
func relocate(path, from, to string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Readlink(path)
		if err != nil || !strings.Contains(target, from) {
			return err
		}
		return errors.Join(os.Remove(path), os.Symlink(strings.ReplaceAll(target, from, to), path))
	}
	offsets, err := findInFile(path, []byte(from))
	if err != nil || len(offsets) == 0 {
		return err
	}
	if err := os.Chmod(path, info.Mode()|0o200); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	for _, offset := range offsets {
		if _, err := file.WriteAt([]byte(to), offset); err != nil {
			return errors.Join(err, file.Close())
		}
	}
	return file.Close()
}

// findInFile returns the offsets of a text in a file, which may be too large to read at once.
func findInFile(path string, text []byte) (offsets []int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const step = 64 << 10
	buffer := make([]byte, step+len(text)-1) // The pieces overlap, so a match that starts in one lies wholly in it.
	for start := int64(0); ; start += step {
		n, err := file.ReadAt(buffer, start)
		for at := 0; ; at += len(text) {
			found := bytes.Index(buffer[at:n], text)
			if found < 0 {
				break
			}
			at += found
			offsets = append(offsets, start+int64(at))
		}
		if errors.Is(err, io.EOF) {
			return offsets, nil
		}
		if err != nil {
			return nil, err
		}
	}
}
