package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/store"
)

// ErrNotInstalled is matched by the error for a version that the store does not have.
var ErrNotInstalled = errors.New("is not in the store")

// Uninstall removes the one toolkit that fits a version, and a source unless that is empty.
// Files in it that we did not install stay where they are, and are returned.
func (in *Installer) Uninstall(ctx context.Context, text string, source store.Source) (removed store.Toolkit, kept []string, err error) {
	wanted, err := parseVersions(text)
	if err != nil {
		return removed, nil, err
	} else if wanted.text == "" {
		return removed, nil, invalid("the version is empty")
	}
	in.tidy()
	if _, err := in.only(wanted, source); err != nil { // Do not create a store only to say that it is empty.
		return removed, nil, err
	}
	u, err := in.beginUpdate(ctx)
	if err != nil {
		return removed, nil, err
	}
	defer u.end()
	if removed, err = in.only(wanted, source); err != nil {
		return removed, nil, err
	}
	r, err := readReceipt(removed.Dir)
	if err != nil {
		return removed, nil, err
	}
	ours := r.files()
	if kept, err = linkTree(removed.Dir, u.work("kept"), func(name string) bool { return !ours[name] }); err != nil {
		return removed, nil, err
	}
	if len(kept) == 0 {
		return removed, nil, u.discard(removed.Dir)
	}
	return removed, kept, u.replace(removed.Dir, u.work("kept"))
}

func (in *Installer) only(wanted versions, source store.Source) (store.Toolkit, error) {
	installed, err := in.Store.Installed()
	if err != nil {
		return store.Toolkit{}, err
	}
	matches := slices.DeleteFunc(slices.Clone(installed), func(t store.Toolkit) bool {
		return !wanted.contains(t.Release) || wanted.release != "" && wanted.release != t.Release || source != "" && t.Source != source
	})
	switch len(matches) {
	case 0:
		return store.Toolkit{}, fmt.Errorf("CUDA %s %w %s, which has %s. Only a toolkit that cuda-env installed can be uninstalled",
			wanted.text, ErrNotInstalled, in.Store.Dir, describe(installed))
	case 1:
		return matches[0], nil
	}
	return store.Toolkit{}, invalid("%s matches %s: name one by its full release number, or with --from", wanted.text, describe(matches))
}

func describe(toolkits []store.Toolkit) string {
	if len(toolkits) == 0 {
		return "no toolkit"
	}
	names := make([]string, len(toolkits))
	for i, toolkit := range toolkits {
		names[i] = fmt.Sprintf("%s from %s", toolkit.Release, toolkit.Source)
	}
	return strings.Join(names, ", ")
}
