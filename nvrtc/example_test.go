package nvrtc_test

import (
	"fmt"

	"github.com/cudaenv/cudaenv/nvrtc"
)

// This needs a toolkit, but no GPU. See examples/jit for a program that also runs its kernel.
func Example() {
	compiler, err := nvrtc.Open()
	if err != nil {
		fmt.Println(err)
		return
	}
	defer func() { _ = compiler.Close() }()
	program, err := compiler.Compile(`
		#include <cuda_fp16.h>
		template <typename T> __global__ void twice(T *x) { x[threadIdx.x] += x[threadIdx.x]; }`,
		nvrtc.Options{Architecture: "sm_80", Names: []string{"twice<__half>"}})
	if err != nil {
		fmt.Println(err) // With the compiler's log.
		return
	}
	fmt.Println(program.LoweredNames["twice<__half>"]) // _Z5twiceI6__halfEvPT_
}
