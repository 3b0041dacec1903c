// Command cuda-env finds one whole, verified CUDA installation, and sets up a shell, a build or a CI job for it.
package main

import (
	"os"

	"github.com/cudaenv/cudaenv/internal/cli"
)

// downloadSite is where NVIDIA publishes its archives. It is a variable so that the linker
// can empty it in the builds that tests make.
var downloadSite = "https://developer.download.nvidia.com/compute"

func main() {
	cli.DownloadSite = downloadSite
	os.Exit(cli.Main())
}
