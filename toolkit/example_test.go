package toolkit_test

import (
	"fmt"
	"os"
	"os/exec"

	"github.com/cudaenv/cudaenv/fakefs"
	"github.com/cudaenv/cudaenv/toolkit"
)

func ExampleIncludePaths() {
	dirs, err := toolkit.IncludePaths()
	if err != nil {
		fmt.Println(err) // It lists what was tried, and what to do.
		return
	}
	for _, dir := range dirs {
		fmt.Println("-I" + dir)
	}
}

func ExampleFinder() {
	machine, err := fakefs.ReadFile("../testdata/fakefs/hpc_sdk_launcher.txt")
	if err != nil {
		fmt.Println(err)
		return
	}
	// Leave out Host to search this machine.
	found, err := toolkit.Finder{Version: "<12", Require: []toolkit.Component{toolkit.CuBLAS}, Host: machine}.Find()
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(found.Version, found.Layout)
	fmt.Println(found.Library("cublas"))
	// Output:
	// 11.8 hpc-sdk
	// /opt/nvidia/hpc_sdk/Linux_x86_64/25.7/math_libs/11.8/lib64/libcublas.so.11 <nil>
}

func ExampleToolkit_Environ() {
	found, err := toolkit.Finder{Require: []toolkit.Component{toolkit.NVCC}}.Find()
	if err != nil {
		fmt.Println(err)
		return
	}
	build := exec.Command("make")
	if build.Env, err = found.Environ(os.Environ()); err == nil {
		err = build.Run()
	}
	fmt.Println(err)
}
