// Package redist reads NVIDIA's manifests of redistributable archives, and says where each archive's files belong.
package redist

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/install/fetch"
)

// Limits, well above real use: manifests have up to 60 KB, and archives up to 2 GB.
const (
	maxManifestSize = 4 << 20
	maxArchiveSize  = 16 << 30
)

// ErrBadManifest is matched by the error for a manifest that cannot be used.
var ErrBadManifest = errors.New("bad manifest")

// Manifest lists the archives of one release of a product.
type Manifest struct {
	Product, Release string
	entries          map[string]map[string]json.RawMessage
}

// Archive is one entry of a manifest, for one platform.
type Archive struct {
	Name    string // The entry's key, such as "cuda_nvcc".
	Version string
	Product string
	fetch.File
	// HasVariants is set if the entry has an archive for each CUDA major.
	HasVariants bool
}

// IsZip reports whether the archive is a .zip, and not a .tar.xz.
func (a Archive) IsZip() bool { return strings.HasSuffix(a.Path, ".zip") }

// ParseManifest reads a manifest. An entry is checked only when it is used, so a new kind of entry does no harm.
func ParseManifest(product, release string, data []byte) (*Manifest, error) {
	m := &Manifest{Product: product, Release: release, entries: map[string]map[string]json.RawMessage{}}
	var top map[string]json.RawMessage
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &top); err != nil {
		return nil, m.bad("it is not a JSON object: %w", err)
	}
	for name, value := range top {
		var entry map[string]json.RawMessage
		if json.Unmarshal(value, &entry) == nil && IsEntryName(name) {
			m.entries[name] = entry
		}
	}
	return m, nil
}

func manifestPath(product, release string) string {
	return product + "/redist/redistrib_" + release + ".json"
}

func (m *Manifest) bad(format string, args ...any) error {
	return fmt.Errorf("%w %s: %w", ErrBadManifest, manifestPath(m.Product, m.Release), fmt.Errorf(format, args...))
}

// isPlain reports whether text is safe in a URL, in a file name and on a terminal.
func isPlain(text string) bool {
	return text != "" && len(text) < 512 && !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_-+~./", r)
	})
}

// IsEntryName reports whether a manifest could have an entry of this name.
func IsEntryName(name string) bool {
	return isPlain(name) && len(name) <= 64 && !strings.ContainsAny(name, "/.")
}

// Has reports whether an entry exists for any platform.
func (m *Manifest) Has(name string) bool { return m.entries[name] != nil }

// Names returns the sorted keys of the entries that exist for a platform.
func (m *Manifest) Names(platform string) []string {
	names := slices.Sorted(maps.Keys(m.entries))
	return slices.DeleteFunc(names, func(name string) bool { return m.lookup(name, platform) == nil })
}

func (m *Manifest) lookup(name, platform string) json.RawMessage {
	if value := m.entries[name][platform]; value != nil || !strings.HasPrefix(platform, "linux-") {
		return value
	}
	return m.entries[name]["linux-all"]
}

// Archive returns an entry's archive for a platform and a CUDA major, if it has one.
func (m *Manifest) Archive(name, platform string, major int) (archive Archive, found bool, err error) {
	value := m.lookup(name, platform)
	if value == nil {
		return archive, false, nil
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(value, &fields); err != nil {
		return archive, false, m.bad("%s: %w", name, err)
	}
	archive = Archive{Name: name, Product: m.Product}
	for key := range fields {
		archive.HasVariants = archive.HasVariants || strings.HasPrefix(key, "cuda") // Such as "cuda12" and "cuda13".
	}
	if archive.HasVariants {
		value = fields["cuda"+strconv.Itoa(major)]
		if value == nil {
			return archive, false, nil
		}
	}
	if json.Unmarshal(m.entries[name]["version"], &archive.Version) != nil || !isPlain(archive.Version) {
		archive.Version = m.Release
	}
	if archive.File, err = parseFile(m.Product, value); err != nil {
		return archive, false, m.bad("%s: %w", name, err)
	}
	return archive, true, nil
}

func parseFile(product string, value json.RawMessage) (fetch.File, error) {
	var file struct {
		Path   string      `json:"relative_path"`
		SHA256 string      `json:"sha256"`
		Size   json.Number `json:"size"` // NVIDIA writes it as a string.
	}
	if err := json.Unmarshal(value, &file); err != nil {
		return fetch.File{}, err
	}
	size, sizeErr := file.Size.Int64()
	sum, sumErr := hex.DecodeString(file.SHA256)
	switch {
	case !fs.ValidPath(file.Path) || !isPlain(file.Path):
		return fetch.File{}, fmt.Errorf("relative_path %.200q is not a plain path below the manifest's directory", file.Path)
	case !strings.HasSuffix(file.Path, ".tar.xz") && !strings.HasSuffix(file.Path, ".zip"):
		return fetch.File{}, fmt.Errorf("%s is neither a .tar.xz nor a .zip", file.Path)
	case sumErr != nil || len(sum) != 32:
		return fetch.File{}, fmt.Errorf("sha256 %.80q is not a SHA-256 checksum", file.SHA256)
	case sizeErr != nil || size <= 0:
		return fetch.File{}, fmt.Errorf("size %.40q is not a positive number", file.Size)
	case size > maxArchiveSize:
		return fetch.File{}, fmt.Errorf("the archive %w: its size is %d bytes, and the limit is %d", fetch.ErrTooLarge, size, int64(maxArchiveSize))
	}
	return fetch.File{Path: path.Join(product, "redist", file.Path), Size: size, SHA256: hex.EncodeToString(sum)}, nil
}

// Platform returns the name that NVIDIA's manifests use for a GOOS and GOARCH, or "" if they have none.
//
// For linux/arm64 it returns "linux-sbsa", which is for servers, and never "linux-aarch64", which is for Jetson. A
// Jetson's toolkit must match its system image, and comes with JetPack.
func Platform(goos, goarch string) string {
	switch goos + "/" + goarch {
	case "linux/amd64":
		return "linux-x86_64"
	case "linux/arm64":
		return "linux-sbsa"
	case "linux/ppc64le":
		return "linux-ppc64le"
	case "windows/amd64":
		return "windows-x86_64"
	case "windows/arm64":
		return "windows-arm64"
	}
	return ""
}
