package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cudaenv/cudaenv/internal/store"
)

// receipt is the content of store.ReceiptFile. It is part of the store's format: add keys, but change none.
type receipt struct {
	Parts []part `json:"parts"`
	// Links are those that the installer adds to the archives' files.
	Links []string `json:"links,omitempty"`
}

// part is the content of one of NVIDIA's archives, or of a whole conda prefix.
type part struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	SHA256  string `json:"sha256,omitempty"`
	// Packages are those that conda was asked for.
	Packages []string `json:"packages,omitempty"`
	// Files are the part's files and links, relative to the toolkit, with slashes.
	Files []string `json:"files"`
}

// readReceipt returns an empty receipt for a toolkit that is not installed.
func readReceipt(dir string) (receipt, error) {
	var r receipt
	file := filepath.Join(dir, store.ReceiptFile)
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("%s is damaged (%w): delete the directory that holds it, and install again", file, err)
	}
	return r, nil
}

// write replaces the receipt by a rename, because its presence marks the toolkit as finished.
func (r receipt) write(dir string) error {
	data, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	file := filepath.Join(dir, store.ReceiptFile)
	if err := os.WriteFile(file+".new", append(data, '\n'), 0o666); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// files returns the set of all that we installed, the receipt included.
func (r receipt) files() map[string]bool {
	files := map[string]bool{store.ReceiptFile: true}
	for _, link := range r.Links {
		files[link] = true
	}
	for _, p := range r.Parts {
		for _, file := range p.Files {
			files[file] = true
		}
	}
	return files
}

// check returns the archives or packages that still have all their files in dir, and those that have lost some.
func (r receipt) check(dir string) (intact, damaged []string) {
	for _, p := range r.Parts {
		names := p.Packages
		if len(names) == 0 {
			names = []string{p.Name}
		}
		if slices.ContainsFunc(p.Files, func(file string) bool { return !exists(filepath.Join(dir, file)) }) {
			damaged = append(damaged, names...)
		} else {
			intact = append(intact, names...)
		}
	}
	return intact, damaged
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
