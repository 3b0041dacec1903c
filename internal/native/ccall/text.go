package ccall

import (
	"bytes"
	"fmt"
	"strings"
	"unsafe"
)

// CString returns a copy of text that ends in NUL. It refuses text that C would cut short.
func CString(text string) (*byte, error) {
	if at := strings.IndexByte(text, 0); at >= 0 {
		return nil, fmt.Errorf("the text that starts %.40q has a NUL byte at offset %d", text, at)
	}
	terminated := make([]byte, len(text)+1)
	copy(terminated, text)
	return &terminated[0], nil
}

// CStrings returns an array of C strings. Pass it as unsafe.SliceData(array), which is nil for no texts.
func CStrings(texts []string) ([]*byte, error) {
	var array []*byte
	for _, text := range texts {
		terminated, err := CString(text)
		if err != nil {
			return nil, err
		}
		array = append(array, terminated)
	}
	return array, nil
}

// GoString copies the C string that starts at text. A null pointer gives "".
func GoString(text *byte) string {
	if text == nil {
		return ""
	}
	length := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(text), length)) != 0 {
		length++
	}
	return string(unsafe.Slice(text, length))
}

// BufferString returns what C wrote into buffer: the text before the first NUL.
func BufferString(buffer []byte) string {
	text, _, _ := bytes.Cut(buffer, []byte{0})
	return string(text)
}

// Pointer turns an address that C returned into a pointer. It must not lie in Go's memory.
func Pointer(address uintptr) unsafe.Pointer {
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}
