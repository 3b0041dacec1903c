package layout

import (
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/discover/manager"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
)

// DebianHome is where Debian and Ubuntu keep the real nvcc, behind a wrapper in /usr/bin.
const DebianHome = "/usr/lib/nvidia-cuda-toolkit"

// matchDistribution recognizes a toolkit that Debian, Ubuntu or Fedora spreads over /usr.
func matchDistribution(d *disk.Disk, dir, inside string) []Dirs {
	if dir != "/usr" || !distributionOwns("/usr/"+inside+"/", ldso.MultiarchDir(d)) {
		return nil
	}
	return []Dirs{{
		Root:      "/usr",
		Layout:    Distribution,
		Include:   []string{"/usr/include/cuda", "/usr/include"},
		Lib:       []string{ldso.MultiarchDir(d), "/usr/lib64"},
		Bin:       []string{"/usr/bin"},
		Tools:     []string{DebianHome + "/bin", "/usr/nvvm/bin", "/usr/libexec/cuda"},
		Libdevice: []string{DebianHome + "/libdevice", "/usr/share/cuda", "/usr/share/libdevice", "/usr/nvvm/libdevice"},
		AddOns:    []string{"/usr/lib/cuda"}, // Many guides for Ubuntu say to copy cuDNN into this directory.
	}}
}

// distributionOwns reports whether a distribution's CUDA packages put files into dir, which must end in "/". It is
// false for the rest of /usr, so that an empty /usr/local/cuda does not lead to Debian's toolkit.
func distributionOwns(dir, multiarch string) bool {
	isInOwnDir := disk.HasPrefix(
		"/usr/bin/", "/usr/include/", "/usr/lib64/", "/usr/nvvm/", "/usr/share/cuda/", "/usr/libexec/cuda/",
		"/usr/lib/cuda/", DebianHome+"/", multiarch+"/",
	)
	return dir == "/usr//" || dir == "/usr/lib/" || isInOwnDir(dir) && !strings.Contains(dir, "/ccache/")
}

func distributionInstaller(d *disk.Disk, _ Dirs) advice.Installer {
	if d.IsDir(DebianHome) {
		return advice.Installer{Manager: advice.Apt, Repository: advice.Distribution}
	}
	switch system := manager.System(d).Manager; {
	case system == advice.DNF:
		return advice.Installer{Manager: advice.DNF, Repository: advice.Distribution}
	case (system == advice.Apt || system == "") && d.IsDir(ldso.MultiarchDir(d)):
		// Only Debian's family keeps libraries in a directory such as /usr/lib/x86_64-linux-gnu.
		return advice.Installer{Manager: advice.Apt, Repository: advice.Distribution}
	}
	return advice.Installer{}
}
