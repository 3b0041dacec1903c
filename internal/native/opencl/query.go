package opencl

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/ccall"
)

// These bound what a broken driver can make us allocate.
const (
	maxAnswer  = 64 << 20 // In bytes. The longest real answers are build logs.
	maxHandles = 1 << 16
)

// query asks one object for its properties through a clGet...Info function, and keeps the first failure.
type query struct {
	call string
	ask  func(name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status
	err  error
}

func (q *query) succeeds(name uint32, size uint, value unsafe.Pointer, sizeOut *uint) bool {
	if q.err != nil {
		return false
	}
	if status := q.ask(name, size, value, sizeOut); status != success {
		q.err = status.of(fmt.Sprintf("%s of property %#x", q.call, name))
	}
	return q.err == nil
}

func value[T any](q *query, name uint32) T {
	var answer T
	q.succeeds(name, uint(unsafe.Sizeof(answer)), unsafe.Pointer(&answer), nil)
	return answer
}

func list[T any](q *query, name uint32) []T {
	var size uint
	if !q.succeeds(name, 0, nil, &size) || size == 0 {
		return nil
	}
	if size > maxAnswer {
		q.err = fmt.Errorf("%s of property %#x: the driver offers %d bytes, and the limit is %d", q.call, name, size, maxAnswer)
		return nil
	}
	element := uint(unsafe.Sizeof(*new(T)))
	answer := make([]T, (size+element-1)/element)
	q.succeeds(name, size, unsafe.Pointer(&answer[0]), nil)
	return answer
}

// text trims the answer, because some drivers pad their devices' names.
func (q *query) text(name uint32) string {
	return strings.TrimSpace(ccall.BufferString(list[byte](q, name)))
}

func (q *query) flag(name uint32) bool { return value[uint32](q, name) != 0 }

// handles lists platforms or devices through ask. The parameter none is the status by which the call reports an empty list.
func handles[T any](call string, none Status, ask func(capacity uint32, found *T, count *uint32) Status) ([]T, error) {
	var count uint32
	status := ask(0, nil, &count)
	if status == none {
		return nil, nil
	}
	if status != success || count == 0 {
		return nil, status.of(call)
	}
	if count > maxHandles {
		return nil, fmt.Errorf("%s: the driver counts %d, and the limit is %d", call, count, maxHandles)
	}
	found := make([]T, count)
	if err := ask(count, &found[0], nil).of(call); err != nil {
		return nil, err
	}
	return found, nil
}
