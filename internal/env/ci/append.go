package ci

import (
	"errors"
	"io/fs"
	"os"
)

type addition struct{ file, text string }

// appendAll appends each text to its file, or changes no file at all. After a failure, such as a full disk, it
// truncates each file to its old size, because the CI service would act on half a line or half a setup.
func appendAll(additions ...addition) error {
	if len(additions) == 0 {
		return nil
	}
	first := additions[0]
	file, err := os.OpenFile(first.file, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	before, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	if first.text != "" && lacksFinalNewline(file, before) {
		first.text = "\n" + first.text
	}
	_, err = file.WriteString(first.text)
	err = errors.Join(err, file.Close()) // NFS may report a full disk only on Close.
	if err == nil {
		err = appendAll(additions[1:]...)
	}
	if err != nil && before.Mode().IsRegular() {
		return errors.Join(err, os.Truncate(first.file, before.Size()))
	}
	return err
}

func lacksFinalNewline(file *os.File, info fs.FileInfo) bool {
	if info.Size() == 0 {
		return false
	}
	var last [1]byte
	_, err := file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}
