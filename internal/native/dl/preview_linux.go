//go:build !nodlopen && (amd64 || arm64)

package dl

import (
	"errors"
	"io/fs"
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

// Preview returns the file that the loader would try for a bare name, or "" if that cannot
// be told without loading it. It opens no FIFO and runs no foreign code.
func Preview(name string) string {
	for _, object := range Objects() {
		if object.Soname == name {
			return object.File
		}
	}
	own, system := searchDirs()
	files := make([]string, 0, len(own)+len(system)+1)
	for _, dir := range own {
		files = append(files, damagedVariants(dir, name, maxVariantDepth)...)
		files = append(files, dir+"/"+name)
	}
	cached, _ := ldcache.Read(ldcache.File, runtime.GOARCH, name) // The loader, too, does without a bad cache.
	for _, entry := range cached {
		if entry.Name == name {
			files = append(files, entry.Path)
		}
	}
	for _, dir := range system {
		files = append(files, dir+"/"+name)
	}
	for _, file := range files {
		if !loaderPassesOver(checkFile(file)) {
			return file
		}
	}
	return ""
}

// variantDirs are where glibc looks first, below each directory, for a build that suits the processor.
var variantDirs = [...]string{
	"glibc-hwcaps/x86-64-v4", "glibc-hwcaps/x86-64-v3", "glibc-hwcaps/x86-64-v2",
	"tls", "haswell", "xeon_phi", "avx512_1", "x86_64", "aarch64", "atomics", // Before glibc 2.37, and nested.
}

const maxVariantDepth = 4

// damagedVariants leaves out the good ones: only the loader knows which of those it would take.
func damagedVariants(dir, name string, depth int) []string {
	var files []string
	for _, variant := range variantDirs {
		below := dir + "/" + variant
		if depth == 0 || unix.Access(below, unix.X_OK) != nil {
			continue
		}
		files = append(files, damagedVariants(below, name, depth-1)...)
		if checkFile(below+"/"+name) != nil {
			files = append(files, below+"/"+name)
		}
	}
	return files
}

func loaderPassesOver(err error) bool {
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
