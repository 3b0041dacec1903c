package discover

import (
	"encoding/json"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// Release returns the installation's version with its patch number, such as "12.4.1". If nothing states
// the patch number, it returns the Version alone, such as "12.4".
func (in *Installation) Release() string { return in.release(in.read.Clone()) }

// release implements Release. The patch number must come from the installer's records. The headers state none, and
// the third number of a library's name is a build number, as in libcudart.so.12.4.127.
func (in *Installation) release(d *disk.Disk) string {
	for _, stated := range in.statedReleases(d) {
		v, _ := version.Parse(stated)
		if v == in.Version && version.PatchOf(stated) != version.UnknownPatch {
			return stated
		}
	}
	return in.Version.String()
}

// statedReleases returns the releases that the installation's installer recorded. They may be stale or malformed.
func (in *Installation) statedReleases(d *disk.Disk) []string {
	if stored, ok := in.inStore(); ok {
		return []string{stored.Release}
	}
	if in.dirs.Records == "" {
		return []string{releaseInVersionFile(d, in.Root)}
	}
	// conda's and pip's metapackages are named after the release:
	// cuda-toolkit-12.4.1-h7428d3b_0.json, cuda_toolkit-13.0.2.dist-info.
	var releases []string
	for _, record := range d.Children(in.dirs.Records, disk.HasPrefix("cuda-toolkit-", "cuda_toolkit-")) {
		rest := strings.TrimSuffix(d.Base(record), ".dist-info")[len("cuda-toolkit-"):]
		release, _, _ := strings.Cut(rest, "-")
		releases = append(releases, release)
	}
	return releases
}

// releaseInVersionFile reads the version.json that NVIDIA's installers write, or returns "". Its entry for the whole
// toolkit is `"cuda" : { "name" : "CUDA SDK", "version" : "12.4.1" }`, among others for each component.
func releaseInVersionFile(d *disk.Disk, root string) string {
	const maxLines = 2048 // Far more than a real file has: it takes four lines for each component.
	lines, _ := d.Machine.Lines(d.Join(root, "version.json"), maxLines, func(string) bool { return true })
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line.Text)
	}
	var file struct {
		CUDA struct {
			Version string `json:"version"`
		} `json:"cuda"`
	}
	if json.Unmarshal([]byte(text.String()), &file) != nil {
		return ""
	}
	return file.CUDA.Version
}
