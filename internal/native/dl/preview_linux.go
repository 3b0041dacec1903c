//go:build !nodlopen && (amd64 || arm64)

package dl

import (
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/ldcache"
)

// Preview returns the file that the loader would try for a bare name, or "" if it finds none. The path is
// relative if it comes from a relative or empty entry of the search path. Preview opens no FIFO and loads nothing.
func Preview(name string) string {
	if file := loadedFile(name); file != "" {
		return file
	}
	files := candidates(name)
	if len(files) == 0 {
		return ""
	}
	// Only the loader knows which builds suit this processor. So name one that must not be loaded, if there
	// is one, and else the last, which suits the most processors.
	for _, file := range files[:len(files)-1] {
		if !filepath.IsAbs(file) || checkFile(file) != nil {
			return file
		}
	}
	return files[len(files)-1]
}

func loadedFile(soname string) string {
	for _, object := range Objects() {
		if object.Soname == soname {
			return object.File
		}
	}
	return ""
}

// candidates returns the files that the loader may take for a bare name, in its order: builds for particular
// processors, up to the first ordinary file.
func candidates(name string) (files []string) {
	consider := func(file string) bool {
		usable := !loaderSkips(checkFile(file))
		if usable {
			files = append(files, file)
		}
		return usable
	}
	search := func(dir string) bool {
		for _, variant := range variants(dir, maxVariantDepth) {
			consider(variant + "/" + name)
		}
		return consider(dir + "/" + name)
	}
	own, system := searchDirs()
	if slices.ContainsFunc(own, search) {
		return files
	}
	cached, _ := ldcache.Read(ldcache.File, runtime.GOARCH, name) // The loader ignores a bad cache too.
	if !slices.ContainsFunc(cached, func(entry ldcache.Entry) bool { return entry.Name == name && consider(entry.Path) }) {
		_ = slices.ContainsFunc(system, search)
	}
	return files
}

// variantDirs are where glibc looks first, below each directory, for a build that suits the processor.
var variantDirs = [...]string{
	"glibc-hwcaps/x86-64-v4", "glibc-hwcaps/x86-64-v3", "glibc-hwcaps/x86-64-v2",
	"tls", "haswell", "xeon_phi", "avx512_1", "x86_64", "aarch64", "atomics", // Before glibc 2.37, and nested.
}

const maxVariantDepth = 4

// variants returns the variantDirs that exist below dir.
func variants(dir string, depth int) (found []string) {
	for _, variant := range variantDirs {
		if below := dir + "/" + variant; depth > 0 && unix.Access(below, unix.X_OK) == nil {
			found = append(append(found, variants(below, depth-1)...), below)
		}
	}
	return found
}

func loaderSkips(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) ||
		errors.Is(err, syscall.ENOTDIR) || errors.Is(err, binfile.ErrForeign)
}

// searchDirs returns the directories that the loader searches before its cache (RPATH,
// LD_LIBRARY_PATH as it was at start-up, RUNPATH) and after it. Only glibc tells them.
func searchDirs() (own, system []string) {
	dirs := reportedSearchDirs()
	// glibc does not mark where its own directories begin, but they come last, each once.
	split := len(dirs)
	for split > 0 && isSystemDir(dirs[split-1]) && !slices.Contains(dirs[split:], dirs[split-1]) {
		split--
	}
	return dirs[:split], dirs[split:]
}

func isSystemDir(dir string) bool {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(dir, "/usr"), "/lib")
	return ok && (rest == "" || rest == "64" || strings.HasSuffix(rest, "-linux-gnu"))
}

func reportedSearchDirs() []string {
	type searchPath struct {
		name  uintptr // Points into the same buffer.
		flags uint32
	}
	type searchInfo struct {
		size  uintptr
		count uint32
		paths [1]searchPath
	}
	handle, err := purego.Dlopen("", purego.RTLD_LAZY) // The program itself.
	if err != nil {
		return nil
	}
	program := Handle(handle)
	defer program.Close()
	var header searchInfo
	if !program.info(requestSearchInfoSize, unsafe.Pointer(&header)) {
		return nil
	}
	buffer := make([]uint64, (header.size+unsafe.Sizeof(header))/8+1)
	start := unsafe.Pointer(&buffer[0])
	info := (*searchInfo)(start)
	*info = header
	if !program.info(requestSearchInfo, start) {
		return nil
	}
	dirs := make([]string, info.count)
	for i, path := range unsafe.Slice(&info.paths[0], info.count) {
		dirs[i] = unix.BytePtrToString((*byte)(unsafe.Add(start, path.name-uintptr(start))))
	}
	return dirs
}
