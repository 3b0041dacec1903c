// Customer is a program that is shipped with a bundle. It prints which CUDA it got, after it has used it.
//
//	customer compile HEADER...   compiles a kernel for each header
//	customer load LIBRARY SYMBOL  loads a library, and finds a symbol in it
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/cudaenv/cudaenv/nvrtc"
	"github.com/cudaenv/cudaenv/toolkit"
)

func main() {
	found := must(toolkit.Finder{Strict: true}.Find())
	var file string
	if os.Args[1] == "compile" {
		compiler := must(nvrtc.Open())
		for _, header := range os.Args[2:] {
			source := "#include <" + header + ">\n__global__ void k(float *x) { *x = 1; }"
			must(compiler.Compile(source, nvrtc.Options{Architecture: "sm_80", NoCache: true}))
		}
		file = compiler.File()
	} else {
		library := must(found.Load(os.Args[2]))
		must(library.Symbol(os.Args[3]))
		file = library.File()
	}
	fmt.Println(found.Source, found.Version, found.Warnings, file)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
