package discover

import "strings"

// DebianHome is where Debian and Ubuntu keep the real nvcc, behind a wrapper in /usr/bin.
const DebianHome = "/usr/lib/nvidia-cuda-toolkit"

// multiarchDir is the directory of a Debian system's libraries.
func (d *disk) multiarchDir() string {
	switch d.machine.Arch() {
	case "amd64":
		return "/usr/lib/x86_64-linux-gnu"
	case "arm64":
		return "/usr/lib/aarch64-linux-gnu"
	}
	return "/usr/lib/powerpc64le-linux-gnu"
}

// distributionShapes is a toolkit that Debian, Ubuntu or Fedora spread over /usr.
func distributionShapes(d *disk, dir, inside string) []shape {
	if dir != "/usr" || !distributionOwns("/usr/"+inside+"/", d.multiarchDir()) {
		return nil
	}
	return []shape{{
		root:      "/usr",
		layout:    Distribution,
		debian:    d.isDir(d.multiarchDir()) || d.isDir(DebianHome),
		include:   []string{"/usr/include/cuda", "/usr/include"},
		lib:       []string{d.multiarchDir(), "/usr/lib64"},
		bin:       []string{"/usr/bin"},
		tools:     []string{DebianHome + "/bin", "/usr/nvvm/bin", "/usr/libexec/cuda"},
		libdevice: []string{DebianHome + "/libdevice", "/usr/share/cuda", "/usr/share/libdevice", "/usr/nvvm/libdevice"},
	}}
}

// distributionOwns keeps the rest of /usr out: an empty /usr/local/cuda must not lead to Debian's toolkit.
func distributionOwns(dir, multiarch string) bool {
	return dir == "/usr//" || dir == "/usr/lib/" || startingWith(
		"/usr/bin/", "/usr/include/", "/usr/lib64/", "/usr/nvvm/", "/usr/share/cuda/", "/usr/libexec/cuda/",
		"/usr/lib/cuda/", DebianHome+"/", multiarch+"/",
	)(dir) && !strings.Contains(dir, "/ccache/")
}
