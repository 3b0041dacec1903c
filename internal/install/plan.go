package install

import (
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/store"
)

// Plan is what an installation adds to one toolkit and its host compiler.
type Plan struct {
	Toolkit   store.Toolkit
	Downloads []Download // None if the store has everything.

	// Repairs is set if the toolkit has lost files, or its receipt.
	Repairs bool
	// Changed are the toolkit's files that the user has changed, and that stay as they are. The names are relative, with slashes.
	Changed []string

	// Compiler is the directory of the g++ that the plan installs or repairs, if any.
	Compiler string

	// changes are the directories to change, in order. The host compiler comes before the toolkit, so that no other
	// process finds a new toolkit whose compiler is still missing.
	changes []change
}

func planOf(toolkit change, compiler ...change) Plan {
	plan := Plan{Toolkit: toolkit.toolkit, Changed: toolkit.changed}
	for _, c := range append(compiler, toolkit) {
		if c.isEmpty() {
			continue
		}
		plan.changes = append(plan.changes, c)
		plan.Repairs = plan.Repairs || c.needsRepair()
		if c.toolkit != toolkit.toolkit {
			plan.Compiler = c.toolkit.Dir
		}
		for _, part := range c.fetch {
			plan.Downloads = append(plan.Downloads, Download{part.Name, part.Version, part.Size, part.SHA256, c.from.address(part)})
		}
	}
	return plan
}

// AddsFiles is false if the store has all the files already.
func (p Plan) AddsFiles() bool {
	return p.Repairs || slices.ContainsFunc(p.changes, func(c change) bool { return len(c.fetch)+len(c.shared) > 0 })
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

// Summary returns the number and size of the downloads, such as "4 archives, 81.3 MB".
func (p Plan) Summary() string {
	noun := "archive"
	if p.Toolkit.Source == store.CondaForge || p.Compiler != "" {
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

// Licence returns one line that tells the user which licences apply to the downloads.
func (p Plan) Licence() string {
	line := "By downloading, you accept NVIDIA's licence, the CUDA Toolkit EULA: https://docs.nvidia.com/cuda/eula/"
	if p.Toolkit.Source == store.NVIDIA {
		line += " (each archive's own terms go into licenses/)"
	}
	if p.Compiler != "" {
		line += ". conda-forge's g++ is under the GPL"
	}
	return line
}

// What returns a text such as "CUDA 12.4.1 from nvidia". It also names the host compiler if the plan installs one.
func (p Plan) What() string {
	what := fmt.Sprintf("CUDA %s from %s", p.Toolkit.Release, p.Toolkit.Source)
	switch {
	case p.Compiler == "":
		return what
	case len(p.changes) == 1:
		return "conda-forge's g++ for " + what
	}
	return what + ", with conda-forge's g++"
}
