package binfile

import "bytes"

// maxStubSize is well above libcuda's stub (70 kB in CUDA 13) and below any real CUDA library.
const maxStubSize = 256 << 10

// isStub recognizes a stub that was copied out of its directory. libcuda's is hundreds of
// functions that only return 34, CUDA_ERROR_STUB_LIBRARY; NVRTC's says what it is.
func isStub(content []byte) bool {
	const (
		return34AMD64 = "\xb8\x22\x00\x00\x00\xc3"
		return34ARM64 = "\x40\x04\x80\x52\xc0\x03\x5f\xd6"
		manyFunctions = 100
	)
	return bytes.Count(content, []byte(return34AMD64)) >= manyFunctions ||
		bytes.Count(content, []byte(return34ARM64)) >= manyFunctions ||
		bytes.Contains(content, []byte("using the stub version of"))
}
