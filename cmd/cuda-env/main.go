// A run is too short to follow a change of its CPU limit, or for anyone to read its memory map. Both cost time at start-up.
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0

// Command cuda-env finds one whole, verified CUDA installation, and sets up a shell, a build or a CI job for it.
package main

import (
	"os"

	_ "github.com/cudaenv/cudaenv/internal/base/bigstack" // For a faster start.
	"github.com/cudaenv/cudaenv/internal/cli"
)

// downloadSite is where NVIDIA publishes its archives. It is a variable so that the linker
// can empty it in the builds that tests make.
var downloadSite = "https://developer.download.nvidia.com/compute"

func main() {
	cli.DownloadSite = downloadSite
	os.Exit(cli.Main())
}
