package binfile

import (
	"errors"
	"io"
	"io/fs"
	"syscall"
)

// descriptor avoids the system calls with which package os tries to poll a file. They were a quarter of a search's calls.
type descriptor int

func openRegular(path string) (File, error) {
	for {
		// O_NONBLOCK covers a file that has become a FIFO since it was looked at.
		fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
		if err == nil {
			return descriptor(fd), nil
		} else if !errors.Is(err, syscall.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

func (d descriptor) ReadAt(data []byte, offset int64) (read int, err error) {
	for read < len(data) {
		n, err := syscall.Pread(int(d), data[read:], offset+int64(read))
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return read, err
		case n == 0:
			return read, io.EOF
		default:
			read += n
		}
	}
	return read, nil
}

func (d descriptor) Close() error { return syscall.Close(int(d)) }

// Map maps the first size bytes of a file from Open into memory, read-only, if the system can.
// Reading them faults if the file shrinks.
func Map(file File, size int64) (data []byte, unmap func(), ok bool) {
	fd, ok := file.(descriptor)
	if ok {
		if data, err := syscall.Mmap(int(fd), 0, int(size), syscall.PROT_READ, syscall.MAP_PRIVATE); err == nil {
			return data, func() { _ = syscall.Munmap(data) }, true
		}
	}
	return nil, nil, false
}
