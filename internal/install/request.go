package install

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/store"
)

// Request says what to install.
type Request struct {
	Version string // A release ("12.4.1") or a range. Empty means any.
	// Require holds components, or the names of entries in NVIDIA's manifest. Empty means nvcc and NVRTC.
	Require []component.Name
	// Source, if empty, is NVIDIA for a download, while an installed toolkit of either source counts.
	Source    store.Source
	Hardware  compat.Hardware // What the toolkit must suit, as far as it is known.
	Framework version.Version // If known: take this major, and the nearest minor.
}

// CheckHardware returns an error if we know releases of the requested version, and none of them suits the hardware.
func (r Request) CheckHardware() error {
	s, err := r.parse()
	if err != nil {
		return err
	}
	known := redist.KnownReleases(redist.CUDA)
	if _, err := s.rank(known); err == nil {
		return nil
	}
	// The error names the version as it was asked for, because the source may lack the releases that we know.
	known = slices.DeleteFunc(known, func(release string) bool { return !s.allows(release) })
	oldest := compat.Toolkit{Version: minorOf(known[len(known)-1])}
	return fmt.Errorf("no release of %s suits the driver or GPUs. The oldest is %s, and %w", s, oldest.Version, oldest.Check(s.Hardware, compat.GPUOnlyPTX))
}

// spec is a request that has been parsed.
type spec struct {
	Request
	versions
	components []component.Name
	entries    []string // The names in Require that are not components.
}

// versions is a range, and the one release in it if the user named that.
type versions struct {
	text    string
	within  version.Range
	release string
}

func invalid(format string, args ...any) error {
	return &discover.Error{Message: fmt.Sprintf(format, args...), Causes: []error{discover.ErrInvalid}}
}

func parseVersions(text string) (versions, error) {
	within, err := version.ParseRange(text)
	if err != nil {
		return versions{}, invalid("%v", err)
	}
	v := versions{text: version.Normalize(text), within: within}
	if numbers, _ := version.Numbers(strings.TrimLeft(v.text, "=v ")); len(numbers) == 3 {
		v.release = fmt.Sprintf("%d.%d.%d", numbers[0], numbers[1], numbers[2])
	}
	return v, nil
}

// contains ignores the patch number for a release that has none, like conda-forge's.
func (v versions) contains(release string) bool {
	return v.within.Contains(minorOf(release)) && (v.release == "" || v.release == release || strings.Count(release, ".") < 2)
}

func (r Request) parse() (s spec, err error) {
	s.Request = r
	if s.versions, err = parseVersions(r.Version); err != nil {
		return s, err
	}
	if len(r.Require) == 0 {
		s.components = []component.Name{component.NVCC, component.NVRTC.Dev()}
	}
	for _, name := range r.Require {
		parsed, err := component.Parse([]component.Name{name})
		switch entry := strings.ToLower(version.Trim(string(name))); {
		case err == nil:
			s.components = append(s.components, parsed...)
		case r.Source == store.CondaForge || !redist.IsEntryName(entry):
			return s, invalid("%v", err)
		default:
			s.entries = append(s.entries, entry)
		}
	}
	return s, nil
}

// String describes the versions that are wanted.
func (s spec) String() string {
	if s.text == "" && s.Framework.Known() {
		return fmt.Sprintf("CUDA %d", s.Framework.Major)
	}
	return strings.TrimSpace("CUDA " + s.text)
}

func minorOf(release string) version.Version {
	v, _ := version.Parse(release)
	return v
}

// allows reports whether a release has the requested version, and the framework's major.
func (s spec) allows(release string) bool {
	return s.contains(release) && (!s.Framework.Known() || minorOf(release).Major == s.Framework.Major)
}

// rank returns the releases that fit, the best first. They must come newest first.
// If the hardware alone rules them all out, the error says why.
func (s spec) rank(releases []string) (ranked []string, err error) {
	releases = slices.DeleteFunc(slices.Clone(releases), func(release string) bool { return !s.allows(release) })
	minors := make([]version.Version, len(releases))
	for i, release := range releases {
		minors[i] = minorOf(release)
	}
	for len(releases) > 0 {
		best, err := compat.BestRelease(minors, s.Hardware)
		if err != nil && len(ranked) == 0 {
			return nil, err
		} else if err != nil {
			break
		}
		at := slices.Index(minors, best)
		ranked = append(ranked, releases[at])
		releases, minors = slices.Delete(releases, at, at+1), slices.Delete(minors, at, at+1)
	}
	if s.Framework.Exact() {
		distance := func(release string) int {
			ahead := minorOf(release).Minor - s.Framework.Minor
			return max(ahead, -ahead)
		}
		slices.SortStableFunc(ranked, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	}
	return ranked, nil
}

// partsFunc returns the archives or packages that give a component in one release of one source.
type partsFunc func(component.Name) []string

// missingParts returns what a toolkit lacks of the components, their dependencies, and the least that makes it complete.
// A dependency with no parts does not exist in this release, like nvJitLink in CUDA 11.
func (s spec) missingParts(partsOf partsFunc, installed []string) (missing []string) {
	lacks := func(part string) bool { return !slices.Contains(installed, part) && !slices.Contains(missing, part) }
	add := func(components ...component.Name) {
		for _, name := range component.WithNeeds(components...) {
			for _, part := range partsOf(name) {
				if lacks(part) {
					missing = append(missing, part)
				}
			}
		}
	}
	add(s.components...)
	add(component.CUDART, component.Headers, component.CRT, component.CCCL)
	// A complete toolkit has one of the two compilers. Before CUDA 13, nvcc comes with the crt headers.
	if slices.ContainsFunc(partsOf(component.NVCC), lacks) {
		add(component.NVRTC)
	}
	return missing
}

// unavailable returns a component that a release does not have, if there is one.
func (s spec) unavailable(partsOf partsFunc) (component.Name, bool) {
	at := slices.IndexFunc(s.components, func(name component.Name) bool { return len(partsOf(name)) == 0 })
	if at < 0 {
		return "", false
	}
	return s.components[at], true
}
