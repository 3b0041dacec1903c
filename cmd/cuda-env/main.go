// Command cuda-env finds one whole, verified CUDA installation, and sets up a shell, a build or a CI job for it.
package main

import (
	"os"

	"github.com/cudaenv/cudaenv/internal/cli"
)

func main() { os.Exit(cli.Main()) }
