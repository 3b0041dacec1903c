package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
	"github.com/cudaenv/cudaenv/internal/testing/mirror"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// killVariable tells a child process what to do, and when to die.
const killVariable = "CUDAENV_TEST_KILL"

// operation is a call of the installer. If KillAt is positive, the process dies at that step.
type operation struct {
	Store, Mirror        string
	Order                resolve.Order
	Uninstall, Reinstall bool
	KillAt               int32
}

// killingContext kills the process when it has been asked a number of times whether it is cancelled.
// The installer asks before each file that it adds or removes.
type killingContext struct {
	context.Context
	left *atomic.Int32
}

func (c killingContext) Err() error {
	if c.left.Add(-1) == 0 {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	return nil
}

func (o operation) run(t *testing.T) error {
	f, ctx := fixtureAt(t, o.Store, o.Mirror), killingContext{context.Background(), new(atomic.Int32)}
	ctx.left.Store(o.KillAt)
	f.Reinstall = o.Reinstall
	var err error
	if o.Uninstall {
		_, err = f.Uninstall(ctx, "12.4", "")
	} else {
		_, err = f.Install(ctx, o.Order)
	}
	return err
}

// runInChild reports whether the child was killed before it had finished.
func (o operation) runInChild(t *testing.T) bool {
	text, err := json.Marshal(o)
	require.NoError(t, err)
	child := exec.Command(os.Args[0], "-test.run=^TestKillAtEveryStep$")
	child.Env = append(os.Environ(), killVariable+"="+string(text))
	output, err := child.CombinedOutput()
	if err != nil {
		require.ErrorContains(t, err, "killed", string(output))
	}
	return err != nil
}

// Whenever the process dies, the search finds no component that cannot work, and the next run leaves no trace of the kill.
func TestKillAtEveryStep(t *testing.T) {
	if text := os.Getenv(killVariable); text != "" {
		var o operation
		require.NoError(t, json.Unmarshal([]byte(text), &o))
		_ = o.run(t) // The parent judges the store.
		return
	}
	t.Parallel()
	f := newFixture(t, "12.4.1")
	f.mirror.Add("12.4.1", "libcublas", mirror.File("lib/libcublas.so.12", "a"), mirror.File("lib/libcublasLt.so.12", "b"))
	f.mirror.Add("12.4.1", "libcusolver", mirror.File("include/cusolver_common.h", "c"), mirror.File("lib/libcusolver.so.11", "d"))
	inOrder := []string{"lib/libcublasLt.so.12", "lib/libcublas.so.12", "lib/libcusolver.so.11", "include/cusolver_common.h"}
	f.install("12.4", "cusparse")
	old := withoutReceipt(f.visible())
	partial := 0
	for o := (operation{Store: f.Store.Dir, Mirror: f.address, Order: request("12.4", "cusolver"), KillAt: 1}); o.runInChild(t); o.KillAt++ {
		seen := f.visible()
		for i, name := range inOrder[1:] {
			require.False(t, seen[name] != "" && seen[inOrder[i]] == "", "%s came before %s", name, inOrder[i])
		}
		if seen[inOrder[0]] != "" && seen[inOrder[3]] == "" {
			partial++
		}
		assert.Empty(t, f.install("12.4", "cusparse").Downloads)
		require.Equal(t, old, withoutReceipt(f.visible()))
		f.requireNoLeftovers()
	}
	assert.GreaterOrEqual(t, partial, 3, "the kills reached each step")

	require.True(t, operation{Store: f.Store.Dir, Uninstall: true, KillAt: 8}.runInChild(t))
	assert.Nil(t, f.visible())
	_, err := f.Uninstall(t.Context(), "12.4", "")
	require.ErrorIs(t, err, errNotInstalled)
	f.requireNoLeftovers()
}

// history applies random events to one toolkit, and remembers what the user has put there.
type history struct {
	*fixture
	random *rand.Rand
	source store.Source
	dir    string
	files  map[string]string      // The user's files, edits included.
	dirs   map[string]fs.FileInfo // The user's directories.
	events []string
}

func pick[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

// ours returns a regular file in the toolkit that is not the user's, or "".
func (h *history) ours() string {
	names := slices.DeleteFunc(tree.Remaining(h.dir, -1), func(name string) bool {
		_, isUsers := h.files[name]
		return isUsers || !strings.HasPrefix(name, "include/")
	})
	return pick(h, append(names, "")...)
}

func (h *history) save(name string) {
	h.files[name] = fmt.Sprint("the user's work, version ", len(h.events))
	testenv.WriteFile(h.t, filepath.Join(h.dir, name), h.files[name], 0o644)
}

func (h *history) step() {
	o := operation{Store: h.Store.Dir, Mirror: h.address, Order: request("12.4", pick(h, "nvcc", "nvrtc", "cublas", "cusolver"))}
	o.Order.Source = h.source
	event, file := pick(h, "install", "install", "install", "kill", "kill", "uninstall", "reinstall", "add", "mkdir", "edit", "delete", "empty", "receipt"), h.ours()
	h.events = append(h.events, event)
	switch {
	case event == "install":
		h.checkInstall(o)
	case event == "reinstall":
		replaceable := h.replaceable()
		o.Reinstall = true
		h.checkInstall(o)
		present := contents(h.t, h.dir)
		maps.DeleteFunc(h.files, func(name, content string) bool { return replaceable(name) && present[name] != content })
	case event == "uninstall":
		o.Uninstall = true
		if err := o.run(h.t); !errors.Is(err, errNotInstalled) {
			require.NoError(h.t, err, h.events)
		}
		require.Nil(h.t, h.visible(), h.events)
	case event == "kill":
		o.Uninstall, o.KillAt = pick(h, false, false, true), 1+h.random.Int32N(pick[int32](h, 12, 60))
		o.runInChild(h.t)
	case event == "add": // cuBLAS has a file of the last name.
		h.save(pick(h, "notes", "include/mine.h", "lib/mine/k.cu", "licenses/libcublas/mine", "conda-meta/pinned", "include/libcublas.h"))
	case event == "mkdir":
		name := pick(h, "empty", "include/empty")
		require.NoError(h.t, os.MkdirAll(filepath.Join(h.dir, name), 0o711))
		h.dirs[name], _ = os.Stat(filepath.Join(h.dir, name))
	case event == "receipt" && h.Store.HasReceipt(h.dir):
		testenv.WriteFile(h.t, filepath.Join(h.dir, store.ReceiptFile), pick(h, "", "\x00\x00", `{"parts": [`, "{}"), 0o644)
	case file == "":
	case event == "edit":
		h.save(file)
	case event == "delete":
		require.NoError(h.t, os.Remove(filepath.Join(h.dir, file)))
	case event == "empty":
		require.NoError(h.t, os.Truncate(filepath.Join(h.dir, file), 0))
	}
	present := contents(h.t, h.dir)
	for name, content := range h.files {
		require.Equal(h.t, content, present[name], "%s after %v", name, h.events)
	}
	for name, before := range h.dirs {
		after, err := os.Stat(filepath.Join(h.dir, name))
		require.NoError(h.t, err, h.events)
		require.True(h.t, os.SameFile(before, after) && before.Mode() == after.Mode(), "%s after %v", name, h.events)
	}
}

// replaceable returns a test for the files that Reinstall is meant to replace.
func (h *history) replaceable() func(name string) bool {
	h.tidy(h.t.Context())
	t, err := tree.Open(h.dir)
	require.NoError(h.t, err)
	return func(name string) bool {
		isListed := slices.ContainsFunc(t.Parts, func(p tree.Part) bool { return slices.Contains(p.Files, name) })
		return isListed || !t.HasReceipt && path.Dir(name) == "include" && name != "include/mine.h"
	}
}

// checkInstall requires that an installation either names a file of the user's that is in its way, or leaves a whole toolkit.
func (h *history) checkInstall(o operation) {
	if err := o.run(h.t); err != nil {
		file, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "nothing was installed: "+h.dir+"/"), " is in the way")
		require.Contains(h.t, h.files, file, h.events)
		return
	}
	h.requireNoLeftovers()
	present := contents(h.t, h.dir)
	catalog := h.catalog(store.Toolkit{Release: "12.4", Source: h.source})
	for _, part := range catalog.Needed(o.Order.Require, nil) {
		require.NotEmpty(h.t, present["include/"+part+".h"], "%s after %v", part, h.events)
	}
	plan, err := h.Plan(h.t.Context(), o.Order)
	require.NoError(h.t, err)
	require.Empty(h.t, plan.Downloads, h.events)
}

func TestNoFileOfTheUsersIsEverChanged(t *testing.T) {
	useFakeConda(t)
	site := newFixture(t, "12.4.1").mirror
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &history{fixture: fixtureAt(t, t.TempDir(), site.URL()), random: rand.New(rand.NewPCG(seed, 0))}
			h.files, h.dirs = map[string]string{}, map[string]fs.FileInfo{}
			h.source, h.dir = store.NVIDIA, h.Store.Toolkit("12.4.1", store.NVIDIA).Dir
			if seed%2 == 1 {
				h.source, h.dir = store.CondaForge, h.Store.Toolkit("12.4", store.CondaForge).Dir
			}
			for range 50 {
				h.step()
			}
		})
	}
}
