package host

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/mitchellh/go-homedir"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/native/dl"
)

// Real returns the machine that this process runs on.
func Real() Machine { return realMachine{} }

type realMachine struct{}

func (realMachine) OS() string                            { return runtime.GOOS }
func (realMachine) Arch() string                          { return runtime.GOARCH }
func (realMachine) Live() bool                            { return true }
func (realMachine) RootOnly() bool                        { return false }
func (realMachine) WrapperReader() WrapperReader          { return nil }
func (realMachine) Getenv(name string) string             { return os.Getenv(name) }
func (realMachine) Environ() []string                     { return os.Environ() }
func (realMachine) Getwd() (string, error)                { return os.Getwd() }
func (realMachine) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }
func (realMachine) Readlink(path string) (string, error)  { return os.Readlink(path) }
func (realMachine) Resolve(path string) (string, error)   { return resolve(path) }
func (realMachine) Registry() []string                    { return registeredToolkits() }

func (realMachine) Binary(path string) (binfile.Info, error) { return binfile.Inspect(path) }

func (realMachine) Mention(path string, prefixes []string) (string, error) {
	file, _, err := binfile.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return binfile.Mention(file, prefixes)
}

func (realMachine) Executable() string {
	file, err := os.Executable()
	if err != nil {
		return ""
	}
	return RealPath(realMachine{}, file)
}

func (realMachine) Home() (string, error) {
	// go-homedir caches its first answer forever, so use it only when the environment has none.
	if home, err := os.UserHomeDir(); err == nil {
		return home, nil
	}
	return homedir.Expand("~")
}

func (realMachine) List(dir string, keep func(name string) bool) ([]string, error) {
	file, err := openDirectory(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const batch = 1024
	var kept []string
	for seen := 0; seen <= MaxDirEntries; {
		names, err := file.Readdirnames(batch)
		seen += len(names)
		for _, name := range names {
			if keep(name) {
				kept = append(kept, name)
			}
		}
		if errors.Is(err, io.EOF) {
			slices.Sort(kept)
			return kept, nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s has more than %d entries", dir, MaxDirEntries)
}

func (realMachine) Lines(path string, limit int, keep func(line string) bool) ([]Line, error) {
	file, _, err := binfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ScanLines(file, limit, keep)
}

func (realMachine) LoaderCache(prefix string) ([]ldcache.Entry, error) {
	return ldcache.Read(ldcache.File, runtime.GOARCH, prefix)
}

func (realMachine) Loaded(keep func(name string) bool) []string {
	var files []string
	for _, object := range dl.Objects() {
		if keep(filepath.Base(object.File)) {
			if file, err := filepath.Abs(object.File); err == nil {
				files = append(files, file)
			}
		}
	}
	return files
}

// Probe first predicts the file from the loader's search path, without loading it. So a stub or a damaged file there
// is returned, for the caller to refuse, and its code never runs. Probe loads the library only if the prediction
// finds no file.
func (realMachine) Probe(name string) string {
	file := dl.Preview(name)
	if file == "" {
		handle, err := dl.OpenUnseen(name)
		if err != nil {
			return ""
		}
		defer handle.Close()
		if file, err = handle.File(); err != nil {
			return ""
		}
	}
	// A relative result depends on the working directory, which may hold untrusted files.
	if !filepath.IsAbs(file) {
		return ""
	}
	return file
}
