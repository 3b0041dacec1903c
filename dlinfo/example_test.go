package dlinfo_test

import (
	"fmt"

	"github.com/cudaenv/cudaenv/dlinfo"
)

func ExampleOpen() {
	library, err := dlinfo.Open("libcuda.so.1")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer library.Close()
	_, err = library.Symbol("cuInit")
	fmt.Println(library.File(), "has cuInit:", err == nil)
}
