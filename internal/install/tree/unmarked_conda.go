package tree

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/cudaenv/cudaenv/internal/store"
)

// recordedFile is an entry of "paths_data" in a package's record, conda-meta/NAME-VERSION-BUILD.json.
// The keys are those of the class PathDataV1 in conda's conda/models/records.py. mamba writes the same ones.
type recordedFile struct {
	Path string `json:"_path"`
	Type string `json:"path_type"` // "softlink" for a symbolic link.
	// SHA256 is the checksum of the file in the package. SHA256InPrefix is that of the installed file. They differ if
	// conda has written the prefix into the file.
	SHA256         string `json:"sha256"`
	SHA256InPrefix string `json:"sha256_in_prefix"`

	installed time.Time // The modification time of the record, which conda writes after the package's files.
}

// readCondaRecords returns what conda has recorded about the listed files, by their names.
// unrecorded are the listed files for which conda has no checksum.
func (t *Tree) readCondaRecords() (recorded map[string]recordedFile, unrecorded []string) {
	recorded = map[string]recordedFile{}
	listed := setOf(t.files())
	entries, _ := os.ReadDir(t.path(store.CondaMeta))
	for _, entry := range entries {
		record := store.CondaMeta + "/" + entry.Name()
		if path.Ext(record) != ".json" {
			continue
		}
		if !listed[record] {
			// The user has added this package, so the history has the user's commands. An empty entry matches no file.
			recorded[store.CondaHistory] = recordedFile{}
			continue
		}
		for _, file := range filesInRecord(t.path(record)) {
			recorded[filepath.ToSlash(file.Path)] = file
		}
	}
	for _, name := range t.files() {
		_, isRecorded := recorded[name]
		isBookkeeping := path.Dir(name) == store.CondaMeta // Only conda writes its records.
		if !isRecorded && !isBookkeeping {
			unrecorded = append(unrecorded, name)
		}
	}
	return recorded, unrecorded
}

// filesInRecord returns the links in a record, and the files that have a checksum. A damaged record gives none.
func filesInRecord(recordPath string) (files []recordedFile) {
	info, statErr := os.Stat(recordPath)
	data, readErr := os.ReadFile(recordPath)
	var record struct {
		PathsData struct{ Paths []recordedFile } `json:"paths_data"`
	}
	if statErr != nil || readErr != nil || json.Unmarshal(data, &record) != nil {
		return nil
	}
	for _, file := range record.PathsData.Paths {
		if file.isLink() || file.SHA256 != "" || file.SHA256InPrefix != "" {
			file.installed = info.ModTime()
			files = append(files, file)
		}
	}
	return files
}

func (r recordedFile) isLink() bool { return r.Type == "softlink" }

// matches reports whether the file at path is the one that conda installed. A file that cannot be read does not match.
func (r recordedFile) matches(path string, info fs.FileInfo) bool {
	if info.Mode().Type() == fs.ModeSymlink {
		// A record does not have a link's target. But the only way to change a link is to make a new one, with a new time.
		return !info.ModTime().After(r.installed)
	}
	if !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return false
	}
	checksum := hex.EncodeToString(hash.Sum(nil))
	return strings.EqualFold(checksum, r.SHA256InPrefix) || strings.EqualFold(checksum, r.SHA256)
}
