package bundle

import (
	"bytes"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/bundlefile"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
)

// LicenceURL is where NVIDIA publishes the licence of the CUDA Toolkit.
const LicenceURL = "https://docs.nvidia.com/cuda/eula/"

// addLicences adds the licence of each component that the bundle has files of.
func (p *plan) addLicences() {
	var done []*component.Row
	var lacking []component.Name
	for _, it := range slices.Clone(p.items) {
		if slices.Contains(done, it.row) {
			continue
		}
		done = append(done, it.row)
		licences := p.findLicences(it.row, host.RealPath(p.toolkit.Machine, it.source))
		if len(licences) == 0 {
			lacking = append(lacking, it.row.Name)
		}
		for _, file := range licences {
			p.add(item{path: path.Join(bundlefile.Dir, "licenses", it.part, filepath.Base(file)), source: file, part: "licenses"})
		}
	}
	if len(lacking) > 0 {
		p.warn("found no licence file for %s: add NVIDIA's to %s/licenses before you ship the bundle (%s)",
			component.Join(lacking), bundlefile.Dir, LicenceURL)
	}
}

// findLicences returns the licence files of the package that installed one of a component's files.
// It climbs from that file to the nearest directory in which some installer keeps them.
func (p *plan) findLicences(row *component.Row, file string) []string {
	var looseLicences []string
	for dir := filepath.Dir(file); filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
		relative, _ := filepath.Rel(dir, file)
		relative = filepath.ToSlash(relative)
		found := slices.Concat(p.storeLicences(row, dir), condaLicences(dir, relative), wheelLicences(dir, relative))
		if len(found) > 0 {
			return found
		}
		// NVIDIA's installers and archives put the licence beside their bin, include and lib directories. A licence in
		// a higher directory would belong to another project.
		top, _, _ := strings.Cut(relative, "/")
		isTop := slices.Contains([]string{"bin", "include", "lib", "lib64", "nvvm", "targets", "extras"}, top)
		if isTop && looseLicences == nil && !isGeneralPrefix(dir) {
			looseLicences = licencesIn(dir)
		}
	}
	if looseLicences != nil {
		return looseLicences
	}
	return dpkgLicences(file)
}

// isGeneralPrefix reports whether a directory holds much other software, so that a licence at its top could be anyone's.
func isGeneralPrefix(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "conda-meta"))
	return err == nil || dir == "/usr" || dir == "/usr/local"
}

// storeLicences looks where "cuda-env install" puts the licence of each of NVIDIA's archives.
func (p *plan) storeLicences(row *component.Row, dir string) (found []string) {
	for _, archive := range row.Archive.Keys.For(p.toolkit.Version) {
		found = append(found, licencesIn(filepath.Join(dir, "licenses", archive))...)
	}
	return found
}

// condaLicences looks in conda's cache of packages: an environment gets a package's files, but not its info/licenses.
func condaLicences(prefix, relative string) []string {
	for _, record := range filesIn(filepath.Join(prefix, "conda-meta"), isOfNVIDIAPackage) {
		var installed struct {
			Files []string `json:"files"`
			Cache string   `json:"extracted_package_dir"`
		}
		content, err := os.ReadFile(record)
		if err != nil || json.Unmarshal(content, &installed) != nil || installed.Cache == "" {
			continue
		}
		if slices.ContainsFunc(installed.Files, func(file string) bool { return filepath.ToSlash(file) == relative }) {
			return licencesIn(filepath.Join(installed.Cache, "info", "licenses"))
		}
	}
	return nil
}

// wheelLicences looks in the .dist-info directory whose RECORD lists the file. PEP 639 moved licences into licenses/.
func wheelLicences(site, relative string) []string {
	isRecord := func(name string) bool { return strings.HasSuffix(name, ".dist-info") && isOfNVIDIAPackage(name) }
	for _, info := range filesIn(site, isRecord) {
		if hasLine(filepath.Join(info, "RECORD"), relative+",") {
			return slices.Concat(licencesIn(info), licencesIn(filepath.Join(info, "licenses")))
		}
	}
	return nil
}

// dpkgLicences returns the copyright file of the Debian package that lists a file.
func dpkgLicences(file string) []string {
	isList := func(name string) bool { return strings.HasSuffix(name, ".list") && isOfNVIDIAPackage(name) }
	for _, list := range filesIn("/var/lib/dpkg/info", isList) {
		if hasLine(list, file+"\n") {
			name, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(list), ".list"), ":") // As in libcudart11.0:amd64.list.
			return licencesIn(filepath.Join("/usr/share/doc", name))
		}
	}
	return nil
}

// isOfNVIDIAPackage is a cheap filter, so that we need not read the record of every package on the machine.
func isOfNVIDIAPackage(name string) bool {
	return slices.ContainsFunc([]string{"cu", "nv", "npp", "ccl", "thrust", "tensorrt"}, func(part string) bool { return strings.Contains(name, part) })
}

// hasLine reports whether a file has a line that starts with prefix.
func hasLine(file, prefix string) bool {
	content, _ := os.ReadFile(file)
	return bytes.HasPrefix(content, []byte(prefix)) || bytes.Contains(content, []byte("\n"+prefix))
}

func licencesIn(dir string) []string {
	files := filesIn(dir, func(name string) bool {
		name = strings.ToLower(name)
		return strings.Contains(name, "licen") || strings.Contains(name, "eula") || name == "copyright"
	})
	var regular []string
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			regular = append(regular, file)
		}
	}
	return regular
}

// filesIn returns the paths of the entries that pass keep. A directory that cannot be listed has none.
func filesIn(dir string, keep func(name string) bool) []string {
	names, _ := host.Real().List(dir, keep)
	var files []string
	for _, name := range names {
		files = append(files, filepath.Join(dir, name))
	}
	return files
}
