package ci

import (
	"errors"
	"os"
)

type addition struct{ file, text string }

// appendAll opens every file before it writes to any, so that a bad name leaves no half of a setup.
func appendAll(additions ...addition) (err error) {
	files := make([]*os.File, len(additions))
	for i, a := range additions {
		if files[i], err = os.OpenFile(a.file, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, files[i].Close()) }()
	}
	for i, a := range additions {
		if a.text != "" && lacksFinalNewline(files[i]) {
			a.text = "\n" + a.text
		}
		if _, err := files[i].WriteString(a.text); err != nil {
			return err
		}
	}
	return nil
}

func lacksFinalNewline(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}
