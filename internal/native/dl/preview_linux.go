//go:build !nodlopen && (amd64 || arm64)

package dl

import (
	"path/filepath"
	"runtime"
	"slices"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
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
	// All files but the last are builds for particular processors, as in glibc-hwcaps/x86-64-v3, and we cannot tell whether
	// the loader would choose one. If one of them is unsafe to load, return it, so that the caller refuses the name.
	// Otherwise return the last file, which suits the most processors.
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

// candidates returns the files that the loader may take for a bare name, in the loader's order. The list ends at the
// first file that suits every processor. Any files before it are builds for particular processors (see search.TunedDirs).
func candidates(name string) []string {
	canEnter := func(dir string) bool { return unix.Access(dir, unix.X_OK) == nil }
	own, system := searchDirs()
	lists := search.Glibc{
		LibraryPath: search.Dirs(own...),
		Cached: func(name string) []string {
			entries, _ := ldcache.Read(ldcache.File, runtime.GOARCH, name) // The loader ignores a bad cache too.
			return ldcache.PathsOf(entries, name)
		},
		System:    search.Dirs(system...),
		TunedDirs: func(dir string) []string { return search.TunedDirs(dir, canEnter) },
	}
	var files []string
	for candidate := range lists.Candidates(name) {
		if search.PassesOver(checkFile(candidate.Path)) {
			continue
		}
		files = append(files, candidate.Path)
		if !candidate.Tuned {
			break
		}
	}
	return files
}

// searchDirs returns the directories that the loader searches. own has those that come before ld.so.cache: RPATH,
// LD_LIBRARY_PATH as it was at start-up, and RUNPATH. system has the default directories, such as /usr/lib, which come
// after the cache. Both are empty with a C library other than glibc, because only glibc reports its search path.
func searchDirs() (own, system []string) {
	dirs := reportedSearchDirs()
	// glibc does not mark where its own directories begin, but they come last, each once.
	split := len(dirs)
	for split > 0 && search.IsSystemDir(dirs[split-1]) && !slices.Contains(dirs[split:], dirs[split-1]) {
		split--
	}
	return dirs[:split], dirs[split:]
}

// reportedSearchDirs asks dlinfo(3) with RTLD_DI_SERINFO. It returns nil for another C library than glibc.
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
