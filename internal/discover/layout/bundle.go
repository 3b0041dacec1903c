package layout

import (
	"github.com/cudaenv/cudaenv/internal/base/bundlefile"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// matchBundle recognizes the directory that "cuda-env bundle" fills. It also matches an unfinished or damaged bundle,
// and sets Problem. Otherwise another layout would take those files for a toolkit.
func matchBundle(d *disk.Disk, dir, _ string) []Dirs {
	if !d.Has(dir, bundlefile.Marker) && !d.Has(dir, bundlefile.Unfinished) {
		return nil
	}
	dirs := Dirs{Root: dir, Layout: Bundle}
	record, err := readBundle(d, d.Join(dir, bundlefile.Marker))
	switch {
	case disk.IsAbsent(err):
		dirs.Problem = "is a bundle that was not finished"
	case err != nil:
		dirs.Problem = "is a bundle whose file " + bundlefile.Marker + " cannot be used: " + disk.Reason(err)
	default:
		dirs.Bundle = &record
		dirs.Include = d.Below(dir, "include")
		dirs.Libdevice = d.Below(dir, "nvvm/libdevice")
		dirs.Lib = []string{d.Join(d.Dir(dir), record.Libraries)}
		if !d.Windows {
			// On Linux the libraries are always in lib. Unlike record.Libraries, this stays right if dir is renamed.
			dirs.Lib = d.Below(dir, "lib")
		}
	}
	return []Dirs{dirs}
}

func readBundle(d *disk.Disk, marker string) (bundlefile.Record, error) {
	const maxLines = 100
	lines, err := d.Machine.Lines(marker, maxLines, bundlefile.IsDescription)
	if err != nil {
		return bundlefile.Record{}, err
	}
	var texts []string
	for _, line := range lines {
		texts = append(texts, line.Text)
	}
	return bundlefile.Parse(texts)
}
