package provide

import (
	"fmt"
	"sync"

	"github.com/cudaenv/cudaenv/internal/install"
)

// Plan is what [Toolkit] is about to download.
type Plan struct {
	Release   string // The CUDA release, such as "12.9.1".
	Dir       string // The directory that the toolkit will be in.
	Size      int64  // The sum of the downloads, in bytes. Unpacked, they take more space.
	Downloads []Download
	Licence   string // A sentence that names the licence which the user accepts by downloading, with its address.
}

// Download is one archive.
type Download struct {
	Name    string // Such as "cuda_nvrtc".
	Version string // The archive's own version, such as "12.9.86".
	Size    int64  // In bytes.
}

// String gives "CUDA 12.9.1 (81.3 MB)".
func (p Plan) String() string {
	return fmt.Sprintf("CUDA %s (%s)", p.Release, install.FormatSize(p.Size))
}

func newPlan(plan install.Plan) Plan {
	public := Plan{Release: plan.Toolkit.Release, Dir: plan.Toolkit.Dir, Size: plan.Size(), Licence: plan.Licence()}
	for _, download := range plan.Downloads {
		public.Downloads = append(public.Downloads, Download{Name: download.Name, Version: download.Version, Size: download.Size})
	}
	return public
}

// reporter is an install.Reporter that passes on only the number of bytes.
type reporter func(done, total int64)

func (reporter) Status(string) {}

func (report reporter) Progress(total int64) (advance func(bytes int), finish func()) {
	var mutex sync.Mutex // Archives are downloaded side by side.
	var done int64
	advance = func(bytes int) {
		mutex.Lock()
		defer mutex.Unlock()
		done += int64(bytes)
		report(done, total)
	}
	return advance, func() {}
}
