package discover

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// cudaMajor returns the CUDA major that a library was built for, or 0. It tries the cheapest evidence first.
func cudaMajor(d *disk.Disk, row *component.Row, library string, record record) int {
	dir := d.Dir(d.Real(library))
	if major := majorInPath(d, dir); major > 0 {
		return major
	}
	// If packages for two majors are recorded, such as nvidia-cudnn-cu11 and nvidia-cudnn-cu12, the later one has
	// overwritten the files of the earlier. The records do not say which came later, so they cannot be used.
	if len(record.majors) == 1 {
		return record.majors[0]
	}
	if major := majorInContents(d, row, library); major > 0 {
		return major
	}
	// An unpacked archive has a name like cudnn-linux-x86_64-8.9.7.29_cuda12-archive.
	prefix, _ := splitLibraryDir(d, dir)
	archive := d.Base(prefix)
	if strings.Contains(strings.ToLower(archive), string(row.Name)) {
		return majorInName(nameFields(archive))
	}
	return 0
}

// releaseMajor returns the CUDA major of a name like "12" or "12.8", or 0. A number
// below 10 does not count, because a directory like "9.1" is named after cuDNN's own version.
func releaseMajor(name string) int {
	numbers, ok := version.Numbers(name)
	if ok && len(numbers) <= 2 && 10 <= numbers[0] && numbers[0] < 100 {
		return numbers[0]
	}
	return 0
}

// majorInPath returns the CUDA major in the path of a library directory, or 0. It knows the forms lib/12, bin\12.8,
// nvidia/cu13/lib and comm_libs/12.4/nccl/lib.
func majorInPath(d *disk.Disk, dir string) int {
	prefix, build := splitLibraryDir(d, dir)
	names := build
	if name, ok := strings.CutPrefix(d.Fold(d.Base(prefix)), "cu"); ok {
		names = append(names, name)
	}
	if release := d.Dir(prefix); d.Named(d.Dir(release), "comm_libs") {
		names = append(names, d.Base(release))
	}
	for _, name := range names {
		if major := releaseMajor(name); major > 0 {
			return major
		}
	}
	return 0
}

// mentions are strings to look for in an add-on's library. The number after such a string is the CUDA major that the
// add-on was built for. Most are the names of libraries that it opens, as in "libcublasLt.so.13". "+cuda" is from
// NCCL's version string, as in "2.28.9+cuda13.0".
var mentions = []string{
	"+cuda", "libcublasLt.so.", "libcublas.so.", "libcudart.so.", "libnvrtc.so.", "cublasLt64_", "cublas64_", "cudart64_", "nvrtc64_",
}

// majorInContents returns the CUDA major that follows one of mentions in an add-on's libraries, or 0.
func majorInContents(d *disk.Disk, row *component.Row, library string) int {
	var files []string
	for _, stem := range row.AddOn.Evidence {
		for _, file := range cudafile.Libraries(d, d.Dir(library), stem) {
			if sameSeries(d, file, library) {
				files = append(files, file)
				break
			}
		}
	}
	for _, file := range disk.Unique(append(files, library)) {
		text := d.Mention(file, mentions)
		for _, prefix := range mentions {
			if number, ok := strings.CutPrefix(text, prefix); ok {
				return releaseMajor(number[:min(2, len(number))]) // DLLs write 12.0 as 120.
			}
		}
	}
	return 0
}

// record is what a package manager recorded about the package that a library came from.
type record struct {
	version string // The add-on's own version, or "".
	majors  []int  // The CUDA majors of the matching packages. There are several if one has overwritten another.
}

// readRecords finds the package that a library came from. It reads the names of the records of pip, conda and dpkg,
// such as nvidia_cudnn_cu12-9.1.0.70.dist-info, libcudnn-9.10.2.21-hf7e9902_0.json and libcudnn9-cuda-12. numbers is
// the version in the library's file name after links are resolved.
func readRecords(d *disk.Disk, row *component.Row, library string, numbers []int) record {
	var found record
	dir := recordsDir(d, row, d.Dir(d.Real(library)))
	if dir == "" {
		return found
	}
	isRecord := func(name string) bool { return isRecordOf(row, strings.Join(nameFields(name), "-")) }
	isVersion := func(field string) bool {
		numbers, _ := version.Numbers(field)
		return len(numbers) > 2
	}
	for _, path := range d.Children(dir, isRecord) {
		name := nameFields(strings.TrimSuffix(d.Base(path), ".dist-info"))
		release := ""
		if at := slices.IndexFunc(name, isVersion); at >= 0 {
			release = name[at]
		}
		// cuDNN 8 and 9 can be installed side by side, each for another CUDA, so skip the records of another series.
		// dpkg's records have no version, but the package's name ends in the series, as libcudnn9 does.
		numberInName := strings.TrimLeftFunc(name[0], unicode.IsLetter)
		series, _, _ := strings.Cut(cmp.Or(release, numberInName), ".")
		if series != "" && len(numbers) > 0 && numbers[0] > 0 && series != strconv.Itoa(numbers[0]) {
			continue
		}
		major := majorInName(name)
		if major == 0 && strings.HasSuffix(path, ".json") {
			major = condaDependency(d, path)
		}
		if major > 0 && !slices.Contains(found.majors, major) {
			found.majors = append(found.majors, major)
		}
		found.version = cmp.Or(release, found.version)
	}
	return found
}

func nameFields(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' || r == '+' })
}

// isRecordOf reports whether a record's name, with "_" written as "-", is that of one of an add-on's packages. The
// package's name must be followed by a version or by "-cu", so that cudnn-frontend is not taken for cudnn.
func isRecordOf(row *component.Row, name string) bool {
	return slices.ContainsFunc(row.AddOn.Records, func(prefix string) bool {
		rest, ok := strings.CutPrefix(name, prefix)
		rest = strings.TrimLeft(rest, "0123456789")
		versionFollows := len(rest) > 1 && rest[0] == '-' && '0' <= rest[1] && rest[1] <= '9'
		return ok && (versionFollows || strings.HasPrefix(rest, "-cu"))
	})
}

// dpkgRecords has a subdirectory that is named after each installed Debian package, such as libcudnn9-cuda-12.
const dpkgRecords = "/usr/share/doc"

// recordsDir returns the directory in which the manager that installed a library keeps its records, or "".
func recordsDir(d *disk.Disk, row *component.Row, dir string) string {
	prefix, _ := splitLibraryDir(d, dir)
	for _, wheel := range []string{dir, prefix} {
		for _, pattern := range wheelDirs(row) {
			if site, ok := trimWheelDir(d, wheel, pattern); ok {
				return site
			}
		}
	}
	switch {
	case prefix == "":
		return ""
	case prefix == "/usr":
		return dpkgRecords
	case d.Named(prefix, "library"):
		prefix = d.Dir(prefix)
	case d.Named(d.Dir(prefix), "targets"):
		prefix = d.Dir(d.Dir(prefix))
	}
	return d.Join(prefix, "conda-meta")
}

// trimWheelDir removes a pattern such as "nvidia/cu{major}" from the end of dir, which leaves site-packages.
func trimWheelDir(d *disk.Disk, dir, pattern string) (site string, ok bool) {
	for _, element := range slices.Backward(strings.Split(pattern, "/")) {
		name := d.Fold(d.Base(dir))
		start, varies := strings.CutSuffix(element, "{major}")
		matches := name == element || varies && strings.HasPrefix(name, start)
		if dir == "" || !matches {
			return "", false
		}
		dir = d.Dir(dir)
	}
	return dir, true
}

// majorInName returns the CUDA major in the fields of a name, or 0. It may be written as "cu12", as "cuda12", or as
// the two fields "cuda" and "12".
func majorInName(fields []string) int {
	for i, field := range fields {
		number, ok := strings.CutPrefix(field, "cu")
		number = strings.TrimPrefix(number, "da")
		if field == "cuda" && i+1 < len(fields) {
			number = fields[i+1]
		}
		if major := releaseMajor(number); ok && major > 0 {
			return major
		}
	}
	return 0
}

// condaDependency returns the CUDA major that a conda package depends on, or 0. The package's record has a line such
// as `"cuda-version >=12,<13.0a0"`.
func condaDependency(d *disk.Disk, record string) int {
	lines, _ := d.Machine.Lines(record, 1, disk.HasPrefix(`"cuda-version `, `"cudatoolkit `))
	for _, line := range lines {
		numbers := strings.FieldsFunc(line.Text, func(r rune) bool { return r < '0' || r > '9' })
		// A dependency such as "cuda-version >=11" allows several majors, so it does not tell which one is meant.
		isOpen := strings.Contains(line.Text, ">") && !strings.Contains(line.Text, "<")
		if len(numbers) > 0 && !isOpen {
			major, _ := strconv.Atoi(numbers[0])
			return releaseMajor(strconv.Itoa(major))
		}
	}
	return 0
}
