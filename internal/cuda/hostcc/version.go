package hostcc

import (
	"cmp"
	"context"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
)

// Major returns the major version of a gcc, or 0 if it cannot be told. It runs the compiler only if
// the files leave a doubt, and never on a recorded machine.
func (n NVCC) Major(file string) int {
	if majors := n.possibleMajors(file); len(majors) == 1 {
		return majors[0]
	}
	output, _ := n.Run(file, "-dumpversion")
	major, _ := leadingNumber(output)
	return major
}

// Run runs a compiler in nvcc's environment, and returns what it printed.
func (n NVCC) Run(file string, options ...string) (string, error) {
	if n.FilesOnly || !n.Machine.Live() || !path.IsAbs(file) {
		return "", &exec.Error{Name: file, Err: exec.ErrNotFound}
	}
	ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(n.Timeout, 2*time.Second))
	defer cancel()
	cmd := exec.CommandContext(ctx, file, options...)
	cmd.Env, cmd.WaitDelay = n.Machine.Environ(), time.Second
	output, err := cmd.Output()
	return strings.TrimSpace(string(output)), err
}

// possibleMajors returns the major versions that a gcc can have, judged by files alone.
func (n NVCC) possibleMajors(file string) []int {
	program := n.behindLauncher(file)
	if program == "" {
		return nil
	}
	prefix := path.Dir(path.Dir(program))
	if major, ok := versionSuffix(path.Base(program)); ok { // Debian's x86_64-linux-gnu-gcc-12.
		return []int{major}
	}
	// Nix has the version in the name of the prefix, as in HASH-gcc-wrapper-14.2.1.
	isNixWrapper := strings.Contains(path.Base(prefix), "-gcc-wrapper-")
	if major, ok := versionSuffix(path.Base(prefix)); ok && isNixWrapper {
		return []int{major}
	}
	if info, _ := n.Machine.Binary(program); info.Format == binfile.Script { // A wrapper script may run a gcc from anywhere.
		return nil
	}
	// gcc keeps its private files in PREFIX/lib/gcc/TARGET/VERSION.
	var majors []int
	targets, _ := n.Machine.List(prefix+"/lib/gcc", func(name string) bool { return strings.Contains(name, "linux") })
	for _, target := range targets {
		versions, _ := n.Machine.List(prefix+"/lib/gcc/"+target, func(name string) bool {
			_, isVersion := leadingNumber(name)
			return isVersion
		})
		for _, name := range versions {
			if major, _ := leadingNumber(name); !slices.Contains(majors, major) {
				majors = append(majors, major)
			}
		}
	}
	return majors
}

// behindLauncher resolves a compiler's links. A link to ccache or its like runs the next program of
// the same name on PATH. It returns "" if there is no such file.
func (n NVCC) behindLauncher(file string) string {
	if !path.IsAbs(file) {
		return ""
	}
	for i, dir := range append([]string{path.Dir(file)}, n.searchPath()...) {
		program, err := n.Machine.Resolve(path.Join(dir, path.Base(file)))
		if err != nil && i == 0 {
			break
		}
		if err == nil && !slices.Contains([]string{"ccache", "sccache", "distcc", "icecc"}, path.Base(program)) {
			return program
		}
	}
	return ""
}

// versionSuffix reads the 13 of "gcc-13" and of "gcc-13.2.0".
func versionSuffix(name string) (int, bool) {
	dash := strings.LastIndexByte(name, '-')
	if dash < 0 || strings.Trim(name[dash+1:], ".0123456789") != "" {
		return 0, false
	}
	return leadingNumber(name[dash+1:])
}
