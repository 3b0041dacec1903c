package tree

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/cudaenv/cudaenv/internal/store"
)

// minLinkedSize is the size from which Share makes a hard link instead of a copy. Small files are copied, because
// people edit headers and scripts, and an edit must not change another toolkit. Large files are libraries, which take
// most of the space.
const minLinkedSize = 1 << 20

// CanShare reports whether the tree has a part, with every file known to be as it was installed.
func (t *Tree) CanShare(part store.Part) bool {
	at := slices.IndexFunc(t.Parts, func(p Part) bool { return p.Part == part })
	isDoubtful := func(name string) bool { return t.Marks[name].kind == "" || t.stateOf(name) != intact }
	return at >= 0 && !slices.ContainsFunc(t.Parts[at].Files, isDoubtful)
}

// Share stages one of the tree's parts in an empty directory, so that another toolkit need not download it.
func (t *Tree) Share(ctx context.Context, part store.Part, dir string) (Staged, error) {
	at := slices.IndexFunc(t.Parts, func(p Part) bool { return p.Part == part })
	files := t.Parts[at].Files
	for _, name := range files {
		from := t.path(name)
		to := filepath.Join(dir, name)
		installed := t.Marks[name]
		if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
			return Staged{}, err
		}
		if installed.size >= minLinkedSize && os.Link(from, to) == nil {
			continue
		}
		if err := (move{from: from, mark: installed}).copyTo(to); err != nil {
			return Staged{}, err
		}
	}
	return Stage(ctx, part, dir, files)
}
