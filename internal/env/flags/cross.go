package flags

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

// A platform is a processor that NVIDIA's Linux toolkits can build for.
type platform struct {
	goarch, processor string
	targets           []string // Its directories under targets/. Arm has one for servers and one for Jetson.
}

func platforms() []platform {
	return []platform{
		{"amd64", "x86_64", []string{"x86_64-linux"}},
		{"arm64", "aarch64", []string{"sbsa-linux", "aarch64-linux"}},
		{"ppc64le", "powerpc64le", []string{"ppc64le-linux"}},
	}
}

func (p platform) triplet() string { return search.Triplet(p.goarch) }

// A crossTarget is an installation's files for another machine than this one. The search does not verify
// these: NVIDIA's cross packages hold most libraries only as stubs, which nothing can load.
type crossTarget struct {
	platform
	reason   string // What asked for it, such as "GOARCH=arm64".
	dir      string // Under targets/. It is empty for a distribution's multiarch packages.
	includes []string
	lib      string
}

// findCrossTarget returns the target that GOARCH or the root asks for, or nil for a native build.
func (r *Request) findCrossTarget() (*crossTarget, error) {
	m := r.Machine
	if goos := m.Getenv("GOOS"); goos != "" && goos != m.OS() {
		return nil, discover.NotFound("GOOS=%s asks for a cross build, but %s has files only for %s: build on that system, or unset GOOS", goos, r.Installation, m.OS())
	}
	named, cross := r.namedTarget()
	if goarch := m.Getenv("GOARCH"); goarch != "" && goarch != m.Arch() && goarch != cross.goarch {
		named, cross = "", crossTarget{platform: platform{goarch: goarch}, reason: "GOARCH=" + goarch}
		if at := slices.IndexFunc(platforms(), func(p platform) bool { return p.goarch == goarch }); at >= 0 {
			cross.platform = platforms()[at]
		}
	} else if named == "" || cross.goarch == m.Arch() && r.isOwnTarget(named) {
		return nil, nil
	}
	if cross.processor == "" || m.OS() != "linux" {
		return nil, discover.NotFound("%s asks for a cross build, but NVIDIA has no such target on %s", cross.reason, m.OS())
	}
	if named != "" {
		cross.targets = []string{named}
	}
	return &cross, r.locate(&cross)
}

// namedTarget returns the directory under targets/ that the user's root lies in, if any.
func (r *Request) namedTarget() (name string, target crossTarget) {
	root, source := r.GivenRoot, "--root"
	if root == "" && strings.HasPrefix(r.Source, "CUDA") {
		root, source = r.Machine.Getenv(r.Source), r.Source
	}
	if root == "" {
		return "", crossTarget{}
	}
	inside, _ := host.Paths(r.Machine).Within(r.Root+"/targets", host.RealPath(r.Machine, version.Trim(root)))
	name, _, _ = strings.Cut(inside, "/")
	for _, p := range platforms() {
		if slices.Contains(p.targets, name) {
			return name, crossTarget{platform: p, reason: source + " " + root}
		}
	}
	return "", crossTarget{}
}

// isOwnTarget reports whether this machine's libraries are in that directory under targets/. The processor
// alone does not tell: on an Arm server, sbsa-linux is its own, and aarch64-linux is a cross target for Jetson.
func (r *Request) isOwnTarget(name string) bool {
	cudart, err := r.Library("cudart")
	inside, _ := host.Paths(r.Machine).Within(r.Root+"/targets", host.RealPath(r.Machine, cudart))
	return err != nil || inside == "" || strings.HasPrefix(inside, name+"/")
}

func (r *Request) locate(cross *crossTarget) error {
	if lib := "/usr/lib/" + cross.triplet(); r.Traits.SystemPaths && host.Exists(r.Machine, lib+"/libcudart.so") {
		cross.includes, cross.lib = r.IncludePaths, lib
		return nil
	}
	var present []string
	for _, name := range cross.targets {
		if dir := r.Root + "/targets/" + name; host.Exists(r.Machine, dir+"/include/cuda_runtime_api.h") {
			present = append(present, dir)
		}
	}
	switch len(present) {
	case 0:
		return discover.NotFound("%s asks for a cross build, but %s has no headers in targets/%s. %s",
			cross.reason, r.Installation, strings.Join(cross.targets, " or targets/"), r.crossAdvice(cross))
	case 2:
		return discover.NotFound("%s fits two targets of %s: give --root %s for a server, or --root %s for a Jetson",
			cross.reason, r.Installation, present[0], present[1])
	}
	cross.dir, cross.lib, cross.includes = present[0], present[0]+"/lib", []string{present[0] + "/include"}
	if cccl := cross.dir + "/include/cccl"; host.Exists(r.Machine, cccl) {
		cross.includes = append(cross.includes, cccl)
	}
	return nil
}

func (r *Request) crossAdvice(cross *crossTarget) string {
	release := cmp.Or(r.Version.String(), "X.Y")
	switch {
	case cross.goarch != "arm64":
	case r.Layout == layout.Conda:
		return "To add them, install cuda-nvcc-dev_linux-aarch64 and cuda-version=" + release + " from conda-forge into that environment"
	case r.Layout == layout.Installer:
		release = strings.ReplaceAll(release, ".", "-")
		return "NVIDIA's cross repositories have them: cuda-cross-sbsa-" + release + " for a server, or cuda-cross-aarch64-" + release + " for a Jetson"
	}
	return "Choose a toolkit that has them with --root, or build on the target machine"
}

// addCrossLibrary links a library of the cross target. It records no rpath: the program will run on another machine.
func (l *link) addCrossLibrary(name string) error {
	stem := strings.TrimPrefix(name, "lib")
	for _, dir := range []string{l.cross.lib, l.cross.lib + "/stubs"} {
		files, _ := l.Machine.List(dir, func(file string) bool {
			return file == name || strings.EqualFold(file, "lib"+stem+".so") || strings.EqualFold(file, "lib"+stem+".a")
		})
		for _, file := range slices.Backward(files) { // The names are sorted. Go backwards, to prefer libX.so to libX.a.
			file = dir + "/" + file
			if info, err := l.Machine.Binary(file); err != nil || !strings.HasSuffix(file, ".a") && info.Arch != l.cross.goarch {
				continue
			}
			if dir == l.cross.lib {
				l.addFile(file)
			} else {
				l.linkOnly = append(l.linkOnly, dir)
				l.libraries = append(l.libraries, l.option(file))
			}
			return nil
		}
	}
	return discover.NotFound("%s asks for a cross build, but %s has no library %s for %s in %s or its stubs",
		l.cross.reason, l.Installation, name, l.cross.goarch, l.cross.lib)
}
