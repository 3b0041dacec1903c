package install

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// unregisteredMarker keeps a prefix out of the user's list of environments, ~/.conda/environments.txt. micromamba has no
// setting for that (https://github.com/mamba-org/mamba/issues/2783). But it does not register a path that contains
// this text, which conda-build uses for temporary environments.
const unregisteredMarker = "skeleton_"

// stagingPrefix returns a new path beside a toolkit's directory, in which conda can create an environment.
//
// Its name has the same length as the toolkit's name. conda writes the prefix into text files and programs, and with
// equal lengths relocate can replace one name by the other without moving any other byte.
func stagingPrefix(toolkitDir string) string {
	length := len(filepath.Base(toolkitDir))
	randomText := strings.Repeat(strings.ToLower(rand.Text()), length)
	name := workPrefix + "-" + unregisteredMarker + randomText
	return filepath.Join(filepath.Dir(toolkitDir), name[:length])
}

// relocate replaces a name by another of the same length, in a file's content or a link's target.
func relocate(path, from, to string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Readlink(path)
		if err != nil || !strings.Contains(target, from) {
			return err
		}
		return errors.Join(os.Remove(path), os.Symlink(strings.ReplaceAll(target, from, to), path))
	}
	offsets, err := findInFile(path, []byte(from))
	if err != nil || len(offsets) == 0 {
		return err
	}
	if err := os.Chmod(path, info.Mode()|0o200); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	for _, offset := range offsets {
		if _, err := file.WriteAt([]byte(to), offset); err != nil {
			return errors.Join(err, file.Close())
		}
	}
	return file.Close()
}

// findInFile returns the offsets of a text in a file, which may be too large to read at once.
func findInFile(path string, text []byte) (offsets []int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const step = 64 << 10
	// Consecutive reads overlap by len(text)-1 bytes, so a match that crosses the end of a step is still found.
	buffer := make([]byte, step+len(text)-1)
	for start := int64(0); ; start += step {
		n, err := file.ReadAt(buffer, start)
		for at := 0; ; at += len(text) {
			found := bytes.Index(buffer[at:n], text)
			if found < 0 {
				break
			}
			at += found
			offsets = append(offsets, start+int64(at))
		}
		if errors.Is(err, io.EOF) {
			return offsets, nil
		}
		if err != nil {
			return nil, err
		}
	}
}
