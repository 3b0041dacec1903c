package toolkit_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/fakefs"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/toolkit"
)

const machinesDir = "../testdata/fakefs"

// TestMachines searches each recorded machine. Comments in its file may say what to
// ask and what is wanted: see docs/snapshot.md. Every answer must be sound in any case.
func TestMachines(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(filepath.Join(machinesDir, "*"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			t.Parallel()
			machine, err := fakefs.ReadFile(file)
			require.NoError(t, err)
			ask, want := comments(t, file, "# ask "), comments(t, file, "# want ")
			finder := toolkit.Finder{Host: machine, Root: strings.Join(ask["root"], ""), Version: strings.Join(ask["version"], ""), Strict: ask["strict"] != nil}
			for _, name := range ask["require"] {
				finder.Require = append(finder.Require, toolkit.Component(name))
			}
			checkSound(t, finder)
			if len(want) > 0 {
				checkWanted(t, finder, want)
			}
		})
	}
}

func comments(t *testing.T, file, prefix string) map[string][]string {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	values := map[string][]string{}
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), prefix); ok {
			key, value, _ := strings.Cut(rest, " ")
			values[key] = append(values[key], value)
		}
	}
	return values
}

func checkWanted(t *testing.T, finder toolkit.Finder, want map[string][]string) {
	driver, _ := finder.Driver()
	got := map[string][]string{"driver": {driver}}
	all, err := finder.All()
	if want["error"] != nil {
		require.ErrorIs(t, err, toolkit.ErrNotFound)
		for _, text := range want["error"] {
			assert.ErrorContains(t, err, text)
		}
	} else {
		require.NoError(t, err)
		describe(got, all)
		require.Len(t, all[0].Warnings, len(want["warning"]))
		for i, text := range want["warning"] {
			assert.Contains(t, all[0].Warnings[i], text)
		}
	}
	for key, values := range want {
		if key != "error" && key != "warning" {
			assert.Equal(t, values, got[key], key)
		}
	}
}

func describe(got map[string][]string, all []*toolkit.Toolkit) {
	chosen := all[0]
	var components []string
	for _, component := range chosen.Components {
		components = append(components, string(component))
	}
	for key, value := range map[string]string{
		"root": chosen.Root, "version": chosen.Version.String(), "layout": string(chosen.Layout),
		"source": chosen.Source, "nvcc": chosen.NVCC, "components": strings.Join(components, " "),
	} {
		got[key] = []string{value}
	}
	got["include"], got["lib"], got["bin"] = chosen.IncludePaths, chosen.LibraryPaths, chosen.BinPaths
	for _, found := range all {
		got["all"] = append(got["all"], found.Root)
	}
}

// checkSound checks what is promised of every answer, and returns the installations.
func checkSound(t require.TestingT, finder toolkit.Finder) []*toolkit.Toolkit {
	chosen, err := finder.Find()
	all, allErr := finder.All()
	replayed := finder
	var recordErr error
	replayed.Host, recordErr = fakefs.Record(finder)
	require.NoError(t, recordErr)
	again, againErr := replayed.All()
	if err != nil {
		require.ErrorIs(t, err, toolkit.ErrNotFound)
		require.ErrorIs(t, allErr, toolkit.ErrNotFound)
		require.ErrorIs(t, againErr, toolkit.ErrNotFound)
		return nil
	}
	require.NoError(t, allErr)
	require.Equal(t, fields(chosen), fields(all[0]), "Find and All choose alike")
	require.Len(t, again, len(all), "a snapshot holds every installation")
	machine := host.Unseal(finder.Host)
	for i, found := range all {
		if machine.Getenv("HOME") == "" || machine.Getenv("HOME") == "/home/user" { // Any other is moved.
			require.Equal(t, fields(found), fields(again[i]), "a snapshot replays alike")
		}
		checkPaths(t, machine, found)
		same, err := toolkit.Finder{Host: finder.Host, Root: found.Root}.Find()
		require.NoError(t, err)
		same.Source, same.Warnings = found.Source, found.Warnings
		require.Equal(t, fields(found), fields(same), "Root finds it again")
	}
	return all
}

func checkPaths(t require.TestingT, machine host.Machine, found *toolkit.Toolkit) {
	paths := host.Paths(machine)
	for _, dirs := range [][]string{{found.Root}, found.IncludePaths, found.LibraryPaths, found.BinPaths} {
		var seen []string
		for _, dir := range dirs {
			info, err := machine.Stat(dir)
			require.NoError(t, err)
			require.True(t, paths.IsAbs(dir) && info.IsDir(), dir)
			require.NotContains(t, []string{"stubs", "compat"}, paths.Base(dir))
			resolved, _ := machine.Resolve(dir)
			require.NotContains(t, seen, resolved)
			seen = append(seen, resolved)
		}
	}
	for _, file := range slices.DeleteFunc([]string{found.NVCC, found.Libdevice}, func(file string) bool { return file == "" }) {
		info, err := machine.Stat(file)
		require.NoError(t, err)
		require.True(t, info.Mode().IsRegular() && info.Size() > 0, file)
	}
}

// fields returns a toolkit's exported fields alone.
func fields(t *toolkit.Toolkit) toolkit.Toolkit {
	return toolkit.Toolkit{
		Root: t.Root, Version: t.Version, Layout: t.Layout, Source: t.Source,
		IncludePaths: t.IncludePaths, LibraryPaths: t.LibraryPaths, BinPaths: t.BinPaths,
		NVCC: t.NVCC, Libdevice: t.Libdevice, Components: t.Components, Warnings: t.Warnings,
	}
}
