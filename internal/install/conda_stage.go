package install

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/store"
)

// stage lets conda install the packages into a temporary environment. conda must never work in the toolkit's own
// directory, because it would overwrite the user's files there.
func (c conda) stage(ctx context.Context, u *update, toolkit store.Toolkit, parts []store.Part) ([]tree.Staged, error) {
	prefix := stagingPrefix(toolkit.Dir)
	if err := tree.CheckWritable(u.store.ToolkitsDir()); err != nil {
		return nil, err
	}
	args := []string{"--no-deps"}
	for _, part := range parts {
		args = append(args, exactSpec(part))
	}
	// By default conda makes hard links to the files in its cache. A user's edit would then change the cache too, and
	// --reinstall would install the edited file again.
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
	// Of conda-meta, keep only the records. Files such as "history" and "created_at" describe the temporary
	// environment.
	files = slices.DeleteFunc(files, func(file string) bool {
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

// verify checks that conda has installed each wanted package, with the wanted SHA-256. It relies on the checksum in the
// package's record, which conda has compared with its download.
func (c conda) verify(wanted []store.Part, installed []tree.Part) error {
	for _, part := range wanted {
		at := slices.IndexFunc(installed, func(p tree.Part) bool { return p.Record() == part.Record() })
		if at < 0 {
			return fmt.Errorf("%s did not install %s", c.name(), exactSpec(part))
		}
		got := installed[at].SHA256
		if part.SHA256 != "" && !strings.EqualFold(got, part.SHA256) {
			return fmt.Errorf("the package %s %w: its SHA-256 checksum is %.64q instead of %s", exactSpec(part), fetch.ErrMismatch, got, part.SHA256)
		}
	}
	return nil
}

// reuseRecords copies a toolkit's existing conda records over the staged ones in prefix, if the toolkit's receipt is
// lost. Two runs of conda never write exactly the same record. Without this step, each existing record would differ
// from its staged copy, and be reported as a file that the user has changed.
func reuseRecords(toolkitDir, prefix string, parts []tree.Part) error {
	t, err := tree.Open(toolkitDir)
	if err != nil || t.HasReceipt {
		return err
	}
	for _, part := range parts {
		old, err := readRecord(toolkitDir, part.Part)
		if err != nil || old.SHA256 != part.SHA256 {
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
