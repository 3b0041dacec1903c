package install

import (
	"fmt"

	"github.com/cudaenv/cudaenv/internal/store"
)

// Plan is what an installation adds to one toolkit.
type Plan struct {
	Toolkit   store.Toolkit
	Downloads []Download // None if the store has everything.

	// Repairs is set if the toolkit has lost files, or its receipt.
	Repairs bool
	// Changed are the toolkit's files that the user has changed, and that stay as they are. The names are relative, with slashes.
	Changed []string

	change change
}

// Download is one of NVIDIA's archives, or a conda package.
type Download struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Size    int64  `json:"size"`
	SHA256  string `json:"sha256"`
	URL     string `json:"url"` // Empty for a conda package.
}

// Size is the number of bytes to download.
func (p Plan) Size() (total int64) {
	for _, download := range p.Downloads {
		total += download.Size
	}
	return total
}

// Summary gives "4 archives, 81.3 MB".
func (p Plan) Summary() string {
	noun := "archive"
	if p.Toolkit.Source == store.CondaForge {
		noun = "package"
	}
	if len(p.Downloads) != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s, %s", len(p.Downloads), noun, FormatSize(p.Size()))
}

// FormatSize gives a number of bytes in decimal units.
func FormatSize(bytes int64) string {
	if bytes < 1e6 {
		return fmt.Sprintf("%.1f kB", float64(bytes)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

// Licence is one line that names the terms of the downloads.
func (p Plan) Licence() string {
	line := "By downloading, you accept NVIDIA's licence, the CUDA Toolkit EULA: https://docs.nvidia.com/cuda/eula/"
	if p.Toolkit.Source == store.NVIDIA {
		line += " (each archive's own terms go into licenses/)"
	}
	return line
}
