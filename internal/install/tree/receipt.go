// Package tree adds files to a toolkit's directory, checks them and removes them.
//
// Users keep files of their own in that directory, edit ours, and mount other directories inside it. So this package
// creates, changes and removes only the files that a receipt lists, and never renames or re-creates a directory.
//
// The receipt, cuda-env.json, lists each installed archive or conda package (a "part") with its files. It also has a
// "mark" for each file: its size, CRC and time, by which we notice the user's edits.
//
// A change has three steps:
//
//  1. The next receipt is written as pendingFile.
//  2. The new files, which were unpacked and flushed elsewhere, are put in place one by one.
//  3. pendingFile is renamed to store.ReceiptFile.
//
// If the process dies before step 3, Recover removes the files that only pendingFile lists. Removing a toolkit uses the
// same mechanism: it renames the receipt to pendingFile, and then recovers.
//
// The caller must hold the store's lock for Add, Remove and Recover.
package tree

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cudaenv/cudaenv/internal/store"
)

// pendingFile is the receipt of a change that is not finished.
const pendingFile = "cuda-env.pending"

// Receipt is the content of store.ReceiptFile. It is part of the store's format: add keys, but change none.
// Every file name in it is relative to the toolkit, and uses slashes.
type Receipt struct {
	// Checksums repeats the SHA-256 of each part. It is the first key, so that store.Holds can find the checksums at
	// the start of the file, without parsing megabytes of file names.
	Checksums []string `json:"checksums,omitempty"`
	Parts     []Part   `json:"parts"`
	// Extras are the files that belong to no archive or package, such as the link lib64.
	Extras []string `json:"links,omitempty"`
	// Borrowed are files of a part that the user had already copied there, with the same content, when we installed
	// that part. We restore such a file if it gets lost. But it is the user's, so we never remove it.
	Borrowed []string `json:"borrowed,omitempty"`
	// Unverified are files from a receipt without marks that the user may have edited: see unmarked.go.
	// They are never removed. A file leaves this list when it has been compared with a new download.
	Unverified []string `json:"unverified,omitempty"`
	// Marks describe each file as we installed it. Receipts from the first version of cuda-env have none.
	Marks map[string]mark `json:"marks,omitempty"`
}

// Part is an installed archive or conda package.
type Part struct {
	store.Part
	Files []string `json:"files"`
}

// Tree is a toolkit's directory, with its receipt as it was when Open read it.
type Tree struct {
	Dir string
	Receipt
	// HasReceipt is false if the receipt is missing or damaged. Receipt is then empty.
	HasReceipt bool

	written    time.Time               // The modification time of the receipt.
	unverified map[string]bool         // Receipt.Unverified as a set.
	recorded   map[string]recordedFile // conda's own data for each file, if the receipt has no marks.
}

// Open reads the receipt of a directory. Neither needs to exist.
func Open(dir string) (*Tree, error) { return open(dir, store.ReceiptFile) }

func open(dir, receiptName string) (*Tree, error) {
	t := &Tree{Dir: dir}
	file := t.path(receiptName)
	info, err := os.Stat(file)
	if isAbsent(err) {
		return t, nil
	}
	if err != nil {
		return nil, ExplainPermission(err)
	}
	if !info.Mode().IsRegular() {
		return nil, inTheWay(file, "the receipt")
	}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) { // Another process has just removed the toolkit.
		return t, nil
	}
	if err != nil {
		return nil, ExplainPermission(err)
	}
	var receipt Receipt
	if json.Unmarshal(data, &receipt) == nil && receipt.isValid() {
		t.Receipt, t.HasReceipt, t.written = receipt, true, info.ModTime()
	}
	if t.HasReceipt && len(t.Marks) == 0 {
		t.judgeUnmarked()
	}
	t.unverified = setOf(t.Unverified)
	return t, nil
}

// isValid is false for JSON that lists nothing, such as "{}", and for a file name that leads out of the toolkit.
func (r *Receipt) isValid() bool {
	leadsOut := func(name string) bool { return !filepath.IsLocal(name) }
	hasNoName := func(p Part) bool { return p.Name == "" }
	return len(r.Parts) > 0 && !slices.ContainsFunc(r.Parts, hasNoName) && !slices.ContainsFunc(r.files(), leadsOut)
}

// files returns every file that the receipt lists.
func (r *Receipt) files() []string {
	files := slices.Clone(r.Extras)
	for _, part := range r.Parts {
		files = append(files, part.Files...)
	}
	return files
}

func (t *Tree) path(name string) string { return filepath.Join(t.Dir, filepath.FromSlash(name)) }

// writePending records a change before it starts, and waits until the record is on the disk.
func (t *Tree) writePending(next Receipt, dirInfo fs.FileInfo) error {
	for _, part := range next.Parts {
		next.Checksums = append(next.Checksums, part.SHA256)
	}
	data, err := json.MarshalIndent(next, "", " ")
	if err != nil {
		return err
	}
	file, err := os.OpenFile(t.path(pendingFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	store.Inherit(file.Name(), dirInfo)
	_, err = file.Write(append(data, '\n'))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return flushDir(t.Dir)
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
