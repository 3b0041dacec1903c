package install

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// The receipts in testdata/format1 were written by the first release, for the mirror and the conda of these tests.
// They must work in every later release, and are never edited.

// oldToolkit lays out a toolkit as the first release left it. content gives a file's text, or "-> " and a link's target.
func oldToolkit(f *fixture, release string, source store.Source, content func(name string) string) string {
	text, err := os.ReadFile("testdata/format1/" + string(source) + ".json")
	require.NoError(f.t, err)
	var receipt struct {
		Parts []struct{ Files []string }
		Links []string
	}
	require.NoError(f.t, json.Unmarshal(text, &receipt))
	dir := fmt.Sprintf("%s/toolkits/%s-%s-linux-%s", f.Store.Dir, release, source, runtime.GOARCH)
	files := receipt.Links
	for _, part := range receipt.Parts {
		files = append(files, part.Files...)
	}
	for _, name := range files {
		file := filepath.Join(dir, name)
		if target, isLink := strings.CutPrefix(content(name), "-> "); isLink {
			require.NoError(f.t, errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.Symlink(target, file)))
		} else {
			testenv.WriteFile(f.t, file, content(name), 0o644)
		}
	}
	// All the archives were unpacked at once, an hour ago.
	for archive, part := range receipt.Parts {
		headStart := time.Duration(archive) * time.Microsecond // Equal times would not prove that the archives overlapped.
		for i, name := range part.Files {
			setTime(f.t, filepath.Join(dir, name), time.Duration(len(part.Files)-i)*time.Millisecond-headStart)
		}
	}
	testenv.WriteFile(f.t, dir+"/cuda-env.json", string(text), 0o644)
	testenv.WriteFile(f.t, f.Store.Dir+"/store-format", "1\n", 0o644)
	return dir
}

var anHourAgo = time.Now().Add(-time.Hour)

// setTime sets a file's time to anHourAgo plus an offset.
func setTime(t *testing.T, file string, offset time.Duration) {
	require.NoError(t, os.Chtimes(file, time.Time{}, anHourAgo.Add(offset)))
}

func oldNVIDIAToolkit(f *fixture) string {
	return oldToolkit(f, "12.4.1", store.NVIDIA, func(name string) string {
		switch top, _, _ := strings.Cut(name, "/"); top {
		case "include":
			return "12.4.1"
		case "licenses":
			return "terms of " + path.Base(path.Dir(name))
		case "lib64":
			return "-> lib"
		}
		return "-> ../../" + path.Base(name)
	})
}

func editLater(t *testing.T, file string) {
	testenv.WriteFile(t, file, "mine", 0o644)
	require.NoError(t, os.Chtimes(file, time.Time{}, time.Now().Add(time.Second)))
}

func TestStoreOfFormat1(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "12.4.1")
	dir := oldNVIDIAToolkit(f)
	before := contents(t, f.Store.Dir)
	assert.Empty(t, f.install("12.4").Downloads)
	assert.Equal(t, before, contents(t, f.Store.Dir), "a toolkit that has everything is not touched")

	editLater(t, dir+"/include/cuda_cccl.h")
	require.NoError(t, os.Truncate(dir+"/include/cuda_nvcc.h", 0))
	plan := f.install("12.4", "cublas")
	assert.Equal(t, []string{"cuda_nvcc", "libcublas"}, names(plan))
	assert.Equal(t, []string{"include/cuda_cccl.h"}, plan.Changed)
	assert.Equal(t, []string{"include/cuda_cccl.h"}, f.uninstall("12.4").Kept)

	f.address = "file:///no-mirror" // The times of a single installation are evidence enough.
	editLater(t, oldNVIDIAToolkit(f)+"/include/cuda_nvcc.h")
	removal := f.uninstall("12.4")
	require.NoError(t, removal.Unverified)
	assert.Equal(t, []string{"include/cuda_nvcc.h"}, removal.Kept)
}

func TestAnEditThatIsOlderThanAReceiptOfFormat1IsKept(t *testing.T) {
	t.Parallel()
	const header = "include/cuda_nvcc.h"
	site := newFixture(t, "12.4.1").address
	for history, setTimes := range map[string]func(dir string){
		"a script edited it just before cuda_cccl was added": func(dir string) {
			setTime(t, dir+"/"+header, 3*time.Millisecond)
			setTime(t, dir+"/include/cuda_cccl.h", 4*time.Millisecond)
			setTime(t, dir+"/licenses/cuda_cccl/LICENSE", 4*time.Millisecond)
		},
		"an old file was moved there": func(dir string) { setTime(t, dir+"/"+header, -time.Minute) },
		"the toolkit was copied": func(dir string) {
			setTime(t, dir+"/"+header, 2*time.Millisecond)
			setTime(t, dir+"/targets", 0)
		},
	} {
		for _, then := range []string{"uninstall", "add, then uninstall", "add, then uninstall offline", "uninstall offline"} {
			f := fixtureAt(t, t.TempDir(), site)
			dir := oldNVIDIAToolkit(f)
			testenv.WriteFile(t, dir+"/"+header, "mine", 0o644)
			setTimes(dir)
			if strings.HasPrefix(then, "add") {
				f.install("12.4", "cublas")
			}
			isOffline := strings.HasSuffix(then, "offline")
			if isOffline {
				f.address = "file:///no-mirror"
			}
			removal := f.uninstall("12.4")
			assert.Equal(t, "mine", contents(t, dir)[header], "%s; %s", history, then)
			assert.Nil(t, f.visible())
			if isOffline {
				assert.Error(t, removal.Unverified)
			} else {
				assert.Equal(t, Removal{Toolkit: removal.Toolkit, Kept: []string{header}}, removal, "%s; %s", history, then)
			}
		}
	}
}

func TestCtimesTellAPauseFromAReplacedFileInFormat1(t *testing.T) {
	t.Parallel()
	const header = "include/cuda_nvcc.h"
	f := newFixture(t)
	f.address = "file:///no-mirror"
	dir := oldNVIDIAToolkit(f)
	setTime(t, dir+"/"+header, 3*time.Millisecond)
	setTime(t, dir+"/licenses/cuda_nvcc/LICENSE", -5*time.Second)
	assert.Empty(t, f.uninstall("12.4").Kept, "the download stalled")

	// A script wrote its own header just before it installed, and then ran "cp -p".
	oldNVIDIAToolkit(f)
	time.Sleep(20 * time.Millisecond) // The kernel's clock for files has ticks of up to 10 ms.
	testenv.WriteFile(t, dir+"/"+header, "mine", 0o644)
	setTime(t, dir+"/"+header, -100*time.Millisecond)
	assert.Contains(t, f.uninstall("12.4").Kept, header)
}

func TestCondaToolkitOfFormat1(t *testing.T) {
	useFakeConda(t)
	const header = "include/cuda-cccl.h"
	oldCondaToolkit := func(f *fixture) string {
		dir := oldToolkit(f, "12.4", store.CondaForge, func(name string) string {
			if part, isRecord := parseRecordFile(name); isRecord {
				const record = `{"files": [%[1]q], "paths_data": {"paths": [{"_path": %[1]q, "sha256_in_prefix": "%[2]x"}]}}`
				return fmt.Sprintf(record, "include/"+part.Name+".h", sha256.Sum256([]byte("old")))
			}
			return "old"
		})
		testenv.WriteFile(t, dir+"/"+header, "own", 0o644)
		setTime(t, dir+"/"+header, 0) // Only conda's checksum shows this edit.
		return dir
	}
	f := newFixture(t)
	dir := oldCondaToolkit(f)
	assert.Empty(t, f.installFromConda("12.4").Downloads)
	require.NoError(t, os.Remove(dir+"/include/cuda-cudart.h"))
	plan := f.installFromConda("12.4", "cublas")
	assert.Equal(t, []string{"cuda-cudart", "libcublas"}, names(plan))
	assert.Equal(t, []string{header}, plan.Changed)
	assert.Equal(t, []string{header}, f.uninstall("12.4").Kept)

	t.Setenv("PATH", "") // The records are evidence enough.
	testenv.WriteFile(t, oldCondaToolkit(f)+"/conda-meta/zlib-1.3-0.json", "{}", 0o644)
	removal := f.uninstall("12.4")
	require.NoError(t, removal.Unverified)
	assert.Equal(t, []string{store.CondaHistory, "conda-meta/zlib-1.3-0.json", header}, removal.Kept)
}

// These are the states in which a kill could leave the first release.
func TestInterruptedChangeOfFormat1(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"moved away", "being changed", "finished"} {
		f := newFixture(t, "12.4.1")
		dir := oldNVIDIAToolkit(f)
		testenv.WriteFile(t, dir+"/mine", "mine", 0o644)
		want := f.visible()
		if state == "moved away" {
			require.NoError(t, os.Rename(dir, dir+store.PreviousSuffix))
		} else {
			testenv.Run(t, exec.Command("cp", "-al", dir, dir+store.PreviousSuffix))
			testenv.WriteFile(t, dir+"/saved since", "new", 0o644)
			want["saved since"] = "new"
		}
		if state == "being changed" {
			require.NoError(t, errors.Join(os.Remove(dir+"/cuda-env.json"), os.Remove(dir+"/include/cuda_nvcc.h")))
		}
		testenv.WriteFile(t, f.Store.ToolkitsDir()+"/.work/ABCDEF/archive-libcublas/file", "", 0o644)
		assert.Contains(t, f.visible(), "include/cuda_nvcc.h", state)
		plan := f.install("12.4")
		assert.Equal(t, dir, plan.Toolkit.Dir, state)
		assert.Empty(t, plan.Downloads, state)
		assert.Equal(t, want, f.visible(), state)
		f.requireNoLeftovers()
	}
}

func TestStoreOfALaterFormatIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "12.4.1")
	oldNVIDIAToolkit(f)
	testenv.WriteFile(t, f.Store.Dir+"/store-format", "2\n", 0o644)
	testenv.WriteFile(t, f.Store.ToolkitsDir()+"/.work/file", "", 0o644)
	before := contents(t, f.Store.Dir)
	f.Store.Setting = "the option Dir"
	_, err := f.Install(t.Context(), resolve.Order{})
	require.ErrorIs(t, err, store.ErrFormat)
	assert.ErrorContains(t, err, "set the option Dir to")
	_, err = f.Uninstall(t.Context(), "12.4", "")
	require.ErrorIs(t, err, store.ErrFormat)
	assert.Equal(t, before, contents(t, f.Store.Dir))
}
