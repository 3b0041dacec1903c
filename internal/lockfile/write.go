package lockfile

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/cudaenv/cudaenv/internal/host"
)

// Write creates or updates the lock's file on this machine, and reports whether its content has changed.
//
// The file is changed in place under a file lock, so a link stays a link, and the file keeps its owner and mode. CRLF line
// endings and a UTF-8 byte order mark stay too, so that a diff shows only the real changes.
func (l *Lock) Write() (changed bool, err error) {
	dir := filepath.Dir(l.File)
	present, readErr := Read(host.Real(), dir)
	if present != nil && readErr == nil && present.Text() == l.Text() {
		return false, nil
	}
	// A link in a cloned repository may lead to any of the user's files. Overwrite its target only if that is a lock
	// file.
	target, err := os.Readlink(l.File)
	isLockFile := present != nil && len(present.Sections) > 0
	if err == nil && !isLockFile {
		return false, fmt.Errorf("%s is a link to %s, which is not a lock file: remove the link", l.File, target)
	}
	err = lockedfile.Transform(l.File, func(old []byte) ([]byte, error) {
		const byteOrderMark = "\ufeff"
		text := l.Text()
		if bytes.Contains(old, []byte("\r\n")) {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		if bytes.HasPrefix(old, []byte(byteOrderMark)) {
			text = byteOrderMark + text
		}
		return []byte(text), nil
	})
	if err != nil {
		if present == nil && readErr == nil {
			// There was no file before, but Transform may have left an empty one, which would count as damaged.
			_ = os.Remove(l.File)
		}
		return false, fmt.Errorf("cannot write %s: %w", l.File, err)
	}
	return true, nil
}
