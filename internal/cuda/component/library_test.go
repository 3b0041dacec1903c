package component

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
)

func TestLibraryNames(t *testing.T) {
	for _, c := range []struct {
		file, stem, release string
		majors              []int
	}{
		{"libcudart.so", "cudart", "", []int{11, 12, 13}},
		{"libcudart.so.11.0", "cudart", "11", []int{11}},
		{"libcudart.so.11.8.89", "cudart", "11.8", []int{11}},
		{"libcudart.so.10.2", "cudart", "10.2", nil},
		{"libnvrtc.so.11.2", "nvrtc", "11", []int{11}},
		{"libnvrtc.alt.so.12", "nvrtc.alt", "", []int{11, 12, 13}},
		{"libnvrtc-builtins.so.12.10", "nvrtc-builtins", "12.10", []int{12}},
		{"libcublasLt.so.13", "cublaslt", "", []int{13}},
		{"libcufft.so.11", "cufft", "", []int{12}},
		{"libcusparse.so.12", "cusparse", "", []int{12, 13}},
		{"libcusolver.so.11", "cusolver", "", []int{11, 12}},
		{"CUDART64_110.DLL", "cudart", "11", []int{11}},
		{"cudart64_12.dll", "cudart", "12", []int{12}},
		{"cudart64_92.dll", "cudart", "9.2", nil},
		{"nvrtc64_112_0.dll", "nvrtc", "11", []int{11}},
		{"nvrtc64_120_0.alt.dll", "nvrtc64_120_0.alt", "", []int{11, 12, 13}},
		{"nvrtc-builtins64_1210.dll", "nvrtc-builtins", "12.10", []int{12}},
		{"nvJitLink_130_0.dll", "nvjitlink", "", []int{13}},
		{"cupti64_2025.3.1.dll", "cupti", "", []int{11, 12, 13}},
		{"cudnn_ops64_9.dll", "cudnn_ops", "", []int{11, 12, 13}},
	} {
		name, ok := cudalib.Parse(c.file)
		require.True(t, ok, c.file)
		var majors []int
		for major := 11; major <= 13; major++ {
			if Fits(name, major) {
				majors = append(majors, major)
			}
		}
		assert.Equal(t, []any{c.stem, c.release, c.majors}, []any{name.Stem, name.Release().String(), majors}, c.file)
	}
	for _, file := range []string{"libcudart_static.a", "libcudart.so.12.bak", "libcudart.so12", "cudart.so", ".dll"} {
		_, ok := cudalib.Parse(file)
		assert.False(t, ok, file)
	}
}

func FuzzLibraryName(f *testing.F) {
	f.Add("libcudart.so.12.4.127")
	f.Add("nvrtc64_1_0.dll")
	f.Fuzz(func(t *testing.T, file string) {
		if name, ok := cudalib.Parse(file); ok && name.Release().Known() {
			require.True(t, Fits(name, name.Release().Major))
		}
	})
}
