package cu

import (
	"structs"
	"unsafe"
)

// MemoryType is a CUmemorytype.
type MemoryType uint32

// The kinds of memory in a copy.
const (
	MemoryTypeHost   MemoryType = 1
	MemoryTypeDevice MemoryType = 2
	MemoryTypeArray  MemoryType = 3
)

// Side holds the fields that a CUDA_MEMCPY2D has twice: for the source, and for the destination.
type Side struct {
	_             structs.HostLayout
	XInBytes, Y   uintptr
	MemoryType    MemoryType
	Host          unsafe.Pointer
	Device, Array Handle
	Pitch         uintptr
}

// Copy2D is a CUDA_MEMCPY2D.
type Copy2D struct {
	_                    structs.HostLayout
	Src, Dst             Side
	WidthInBytes, Height uintptr
}

// Memcpy calls cuMemcpy.
func (a *API) Memcpy(dst, src Handle, size int) error {
	f := a.bind("cuMemcpy")
	return f.check(f.Call3(uintptr(dst), uintptr(src), uintptr(size)))
}

// MemcpyHtoD calls cuMemcpyHtoD_v2.
func (a *API) MemcpyHtoD(dst Handle, src unsafe.Pointer, size int) error {
	f := a.bind("cuMemcpyHtoD_v2")
	return f.check(f.Call3(uintptr(dst), uintptr(src), uintptr(size)))
}

// MemcpyDtoH calls cuMemcpyDtoH_v2.
func (a *API) MemcpyDtoH(dst unsafe.Pointer, src Handle, size int) error {
	f := a.bind("cuMemcpyDtoH_v2")
	return f.check(f.Call3(uintptr(dst), uintptr(src), uintptr(size)))
}

// MemcpyDtoD calls cuMemcpyDtoD_v2.
func (a *API) MemcpyDtoD(dst, src Handle, size int) error {
	f := a.bind("cuMemcpyDtoD_v2")
	return f.check(f.Call3(uintptr(dst), uintptr(src), uintptr(size)))
}

// MemcpyAtoA calls cuMemcpyAtoA_v2.
func (a *API) MemcpyAtoA(dst Handle, dstOffset int, src Handle, srcOffset, size int) error {
	f := a.bind("cuMemcpyAtoA_v2")
	return f.check(f.Call5(uintptr(dst), uintptr(dstOffset), uintptr(src), uintptr(srcOffset), uintptr(size)))
}

// MemcpyAtoD calls cuMemcpyAtoD_v2.
func (a *API) MemcpyAtoD(dst, src Handle, srcOffset, size int) error {
	f := a.bind("cuMemcpyAtoD_v2")
	return f.check(f.Call4(uintptr(dst), uintptr(src), uintptr(srcOffset), uintptr(size)))
}

// MemcpyDtoA calls cuMemcpyDtoA_v2.
func (a *API) MemcpyDtoA(dst Handle, dstOffset int, src Handle, size int) error {
	f := a.bind("cuMemcpyDtoA_v2")
	return f.check(f.Call4(uintptr(dst), uintptr(dstOffset), uintptr(src), uintptr(size)))
}

// MemcpyAtoH calls cuMemcpyAtoH_v2.
func (a *API) MemcpyAtoH(dst unsafe.Pointer, src Handle, srcOffset, size int) error {
	f := a.bind("cuMemcpyAtoH_v2")
	return f.check(f.Call4(uintptr(dst), uintptr(src), uintptr(srcOffset), uintptr(size)))
}

// MemcpyHtoA calls cuMemcpyHtoA_v2.
func (a *API) MemcpyHtoA(dst Handle, dstOffset int, src unsafe.Pointer, size int) error {
	f := a.bind("cuMemcpyHtoA_v2")
	return f.check(f.Call4(uintptr(dst), uintptr(dstOffset), uintptr(src), uintptr(size)))
}

// Memcpy2D calls cuMemcpy2D_v2.
func (a *API) Memcpy2D(plan *Copy2D) error {
	f := a.bind("cuMemcpy2D_v2")
	return f.check(f.Call1(uintptr(unsafe.Pointer(plan))))
}

// Memcpy2DUnaligned calls cuMemcpy2DUnaligned_v2.
func (a *API) Memcpy2DUnaligned(plan *Copy2D) error {
	f := a.bind("cuMemcpy2DUnaligned_v2")
	return f.check(f.Call1(uintptr(unsafe.Pointer(plan))))
}

// MemcpyAsync calls cuMemcpyAsync.
func (a *API) MemcpyAsync(dst, src Handle, size int, stream Handle) error {
	f := a.bind("cuMemcpyAsync")
	return f.check(f.Call4(uintptr(dst), uintptr(src), uintptr(size), uintptr(stream)))
}

// MemcpyHtoDAsync calls cuMemcpyHtoDAsync_v2.
func (a *API) MemcpyHtoDAsync(dst Handle, src unsafe.Pointer, size int, stream Handle) error {
	f := a.bind("cuMemcpyHtoDAsync_v2")
	return f.check(f.Call4(uintptr(dst), uintptr(src), uintptr(size), uintptr(stream)))
}

// MemcpyDtoHAsync calls cuMemcpyDtoHAsync_v2.
func (a *API) MemcpyDtoHAsync(dst unsafe.Pointer, src Handle, size int, stream Handle) error {
	f := a.bind("cuMemcpyDtoHAsync_v2")
	return f.check(f.Call4(uintptr(dst), uintptr(src), uintptr(size), uintptr(stream)))
}

// MemcpyAtoHAsync calls cuMemcpyAtoHAsync_v2.
func (a *API) MemcpyAtoHAsync(dst unsafe.Pointer, src Handle, srcOffset, size int, stream Handle) error {
	f := a.bind("cuMemcpyAtoHAsync_v2")
	return f.check(f.Call5(uintptr(dst), uintptr(src), uintptr(srcOffset), uintptr(size), uintptr(stream)))
}

// MemcpyHtoAAsync calls cuMemcpyHtoAAsync_v2.
func (a *API) MemcpyHtoAAsync(dst Handle, dstOffset int, src unsafe.Pointer, size int, stream Handle) error {
	f := a.bind("cuMemcpyHtoAAsync_v2")
	return f.check(f.Call5(uintptr(dst), uintptr(dstOffset), uintptr(src), uintptr(size), uintptr(stream)))
}

// Memcpy2DAsync calls cuMemcpy2DAsync_v2.
func (a *API) Memcpy2DAsync(plan *Copy2D, stream Handle) error {
	f := a.bind("cuMemcpy2DAsync_v2")
	return f.check(f.Call2(uintptr(unsafe.Pointer(plan)), uintptr(stream)))
}
